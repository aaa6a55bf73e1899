"""How fast a flow changes beside its sampling."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.samples.times import usual_step

RESOLVED_CORRELATION = 0.3  # from one sample to the next; with less, history tells little
CHANCE_DEVIATIONS = 3  # n independent samples correlate by about 1 / sqrt(n), so few must correlate by more
DECORRELATED = 0.1  # the autocorrelation that counts as none
FEWEST_SAMPLES = 4
MOST_SERIES = 32  # the first ones, which for POD coefficients hold the most energy


@dataclass(frozen=True)
class Timescale:
    """Times are in the unit of those given."""

    step: float  # the usual time between samples
    correlation: float  # from one sample to the next
    resolved: bool
    period: float  # four times the time in which the flow decorrelates, as for a sine; a step if it is not resolved


def timescale(times: Floats, series: Floats) -> Timescale:
    """Of `series` `(sample, any)`, each column weighted by its variance."""
    step = usual_step(times)
    leading = series[:, :MOST_SERIES]
    fluctuations = leading - leading.mean(0, np.float64)
    energy = np.square(fluctuations).sum()
    count = len(fluctuations)
    if count < FEWEST_SAMPLES or not energy:
        return Timescale(step, correlation=0, resolved=False, period=step)
    correlation = float(np.abs((fluctuations[1:] * fluctuations[:-1]).sum(0)).sum() / energy)
    if correlation < max(RESOLVED_CORRELATION, CHANCE_DEVIATIONS / np.sqrt(count)):
        return Timescale(step, correlation, resolved=False, period=step)
    power = np.square(np.abs(np.fft.rfft(fluctuations, 2 * count, 0))).sum(1)  # padded, so that it does not wrap round
    autocorrelation = np.fft.irfft(power)[:count] / energy
    steps_to_decorrelate = max(1, int(np.argmax(autocorrelation < DECORRELATED)))
    return Timescale(step, correlation, resolved=True, period=4 * step * steps_to_decorrelate)
