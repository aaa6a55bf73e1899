"""How fast a flow changes beside its sampling."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats

RESOLVED_CORRELATION, DECORRELATED = 0.3, 0.1
MOST_SERIES = 32


@dataclass(frozen=True)
class Timescale:
    step: float  # the usual time between samples
    correlation: float  # from one sample to the next
    resolved: bool
    period: float  # four times the time in which the flow decorrelates, as for a sine; a step if it is not resolved


def usual_step(times: Floats) -> float:
    """The mean of the intervals that are not gaps."""
    intervals = np.diff(times)
    return float(intervals[intervals < 1.5 * np.median(intervals)].mean()) if len(intervals) else 1.0


def timescale(times: Floats, series: Floats) -> Timescale:
    """Of `series` `(sample, any)`, each column weighted by its variance."""
    step, series = usual_step(times), series[:, :MOST_SERIES] - series[:, :MOST_SERIES].mean(0, np.float64)
    energy, count = np.square(series).sum(), len(series)
    if count < 4 or not energy:
        return Timescale(step, 0, False, step)
    correlation = float(np.abs((series[1:] * series[:-1]).sum(0)).sum() / energy)
    if correlation < max(RESOLVED_CORRELATION, 3 / np.sqrt(count)):
        return Timescale(step, correlation, False, step)
    curve = np.fft.irfft(np.square(np.abs(np.fft.rfft(series, 2 * count, 0))).sum(1))[:count] / energy
    return Timescale(step, correlation, True, 4 * step * max(1, int(np.argmax(curve < DECORRELATED))))
