"""The log, and the training flow as a supposed rig would read it, both as windows `(window, lag, channel)`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model import Channel
from flumecast_offline.commissioning.finding.unknowns import Unknowns
from flumecast_offline.probes.mounting import at_speed
from flumecast_offline.probes.response import respond
from flumecast_offline.probes.shifting import shifted
from flumecast_offline.probes.signals import PRESENT, Signals

SAMPLES_AN_INPUT = 14  # of the training flow; with fewer, its covariance is mostly chance
MOST_WINDOWS = 3000  # of either side: their neighbours tell the same
MARGIN = 0.3  # flow periods before and after a window, for delays and other speeds
SAME_STEP = 1e-3  # steps: the samples around a window are evenly spaced to this


@dataclass(frozen=True)
class ChannelScaling:
    """The training flow's mean and r.m.s. of each channel, by which both sides are standardised."""

    centre: Floats
    deviation: Floats


def choose_lags(unknowns: Unknowns, log_step: float, wanted: Sequence[float], most_inputs: int) -> Floats:
    """About those `wanted`, which are in flow periods.

    They are whole steps of the log, so that its noise is not smoothed, and no finer than the training flow's.
    """
    period = unknowns.period
    if period is None:
        return PRESENT
    surroundings = unknowns.surroundings
    step = log_step * max(1, round(surroundings.step / log_step))
    lags = np.unique(np.round(np.array(wanted) * period / step)) * step
    affordable = min(most_inputs, len(surroundings.t) // SAMPLES_AN_INPUT) // len(unknowns.channels)
    return np.asarray(lags[np.unique(np.linspace(0, len(lags) - 1, max(2, affordable)).round().astype(int))])


def log_windows(log: Signals, lags: Floats, scaling: ChannelScaling) -> tuple[Floats, Floats]:
    """The times and windows at which most values are known; the others are NaN."""
    t = log.t[:: 1 + len(log.t) // MOST_WINDOWS]
    windows = (log.at(t, lags).reshape(len(t), len(lags), -1) - scaling.centre) / scaling.deviation
    is_covered = np.asarray(np.isfinite(windows).any(2)).all(1)
    return t[is_covered], windows[is_covered]


class SupposedWindows:
    """Windows of the training flow at fixed times, `t`."""

    def __init__(self, unknowns: Unknowns, lags: Floats, scaling: ChannelScaling) -> None:
        self.unknowns = unknowns
        self.lags = lags
        self.scaling = scaling
        self._surroundings = unknowns.surroundings
        rows = self._unbroken_rows(unknowns.period)
        self.rows = rows[:: 1 + len(rows) // MOST_WINDOWS]
        self.t = self._surroundings.t[self.rows]

    def _unbroken_rows(self, period: float | None) -> Ints:
        t = self._surroundings.t
        step = self._surroundings.step
        is_known = np.logical_and.reduce([np.isfinite(patch.series).all(1) for patch in self._surroundings.patches])
        if period is None:
            return np.flatnonzero(is_known)
        after = round(MARGIN * period / step)
        before = after + round(self.lags[-1] / step)
        breaks = (~is_known | (np.abs(np.diff(t, prepend=t[0] - step) / step - 1) > SAME_STEP)).cumsum()
        rows = np.arange(before, len(t) - after)
        return np.asarray(rows[breaks[rows - before] == breaks[rows + after]])

    def mean_lateness(self, vector: Floats) -> float:
        """Delays are counted from this, so that a window stays at its moment of the flow."""
        delays, lags = self.unknowns.timings(vector)
        return float(np.mean(delays + lags))

    def all(self, vector: Floats) -> Floats:
        """Of every channel."""
        windows = np.empty((len(self.rows), len(self.lags), len(self.unknowns.channels)), np.float32)
        zero_delay = self.mean_lateness(vector)
        for probe, columns in enumerate(self.unknowns.columns):
            windows[..., columns] = self.of_probe(vector, probe, zero_delay)
        return windows

    def of_probe(self, vector: Floats, probe: int, zero_delay: float) -> Floats:
        """Of one probe's channels."""
        speed = self.unknowns.speed(vector)
        channels = [at_speed(channel, speed) for channel in self.unknowns.probe(vector, probe, zero_delay)]
        columns = self.unknowns.columns[probe]
        readings = self._surroundings.patches[probe].read(self._surroundings.geometry, channels)
        standardised = (readings - self.scaling.centre[columns]) / self.scaling.deviation[columns]
        return self.earlier(standardised, channels[0], speed * self.lags)

    def earlier(self, readings: Floats, channel: Channel, lags: Floats) -> Floats:
        """`readings` `(sample, any)` as that channel's instrument answers, `lags` before each window's time."""
        surroundings = self._surroundings
        instrument = channel.instrument
        prompt = channel.model_copy(update={"instrument": instrument.model_copy(update={"delay": 0})})
        answers = respond(surroundings.t, readings, [prompt] * readings.shape[1], surroundings.step)
        # A delay that dulled the signal would seem to show in it, and hold every probe to whole steps.
        steps_late = instrument.delay / surroundings.step * (len(self.lags) > 1)
        late = shifted(np.nan_to_num(answers).astype(np.float32), steps_late - round(steps_late))
        return _between_samples(late, self.rows, -lags / surroundings.step - round(steps_late))


def _between_samples(values: Floats, rows: Ints, offsets: Floats) -> Floats:
    """`(row, offset, column)`, by cubics. A straight line would dull the signal, and pass for a lag."""
    whole = np.floor(offsets).astype(int)
    past = (offsets - whole).astype(np.float32)[:, None]
    weights = (
        -past * (past - 1) * (past - 2) / 6,
        (past + 1) * (past - 1) * (past - 2) / 2,
        -(past + 1) * past * (past - 2) / 2,
        (past + 1) * past * (past - 1) / 6,
    )
    result = np.zeros((len(offsets), len(rows), values.shape[1]), np.float32)
    for neighbour, weight in enumerate(weights, -1):
        result += weight[..., None] * values.take(whole[:, None] + neighbour + rows, 0, mode="clip")
    return result.swapaxes(0, 1)
