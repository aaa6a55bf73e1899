"""How instruments answer in time: sluggish, late, and no faster than their own rate."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast.model.instrument import Instrument
from flumecast.model.samples.times import LONGEST_USUAL_INTERVAL

SLOWER = 1.01  # an instrument's interval over the step, from which it holds its value; less is rounding


def respond(t: Floats, readings: Floats, channels: Sequence[Channel], step: float) -> Floats:
    """What the channels' instruments make of instant `readings` `(time, channel)`, which are mostly `step` apart.

    Each starts at rest, and again after a gap.
    """
    timed = [column for column, channel in enumerate(channels) if _has_timing(channel.instrument, step)]
    if not timed:
        return readings
    answers = readings.astype(np.float64)
    starts = 1 + np.flatnonzero(np.diff(t) > LONGEST_USUAL_INTERVAL * step)
    for times, stretch in zip(np.split(t, starts), np.split(answers, starts), strict=True):
        for column in timed:
            stretch[:, column] = _answer(times, stretch[:, column], channels[column].instrument, step)
    return answers


def _has_timing(instrument: Instrument, step: float) -> bool:
    return bool(instrument.lag or instrument.delay or holds(instrument, step))


def holds(instrument: Instrument, step: float) -> bool:
    """Whether it repeats its value, being slower than samples a `step` apart."""
    return instrument.rate is not None and 1 / instrument.rate > SLOWER * step


def _answer(t: Floats, values: Floats, instrument: Instrument, step: float) -> Floats:
    present = ~np.isnan(values)
    if not present.any():
        return values
    whole = values if present.all() else np.interp(t, t[present], values[present])
    if instrument.lag:
        whole = _lagged(whole, step / instrument.lag)
    taken = t
    if instrument.rate and holds(instrument, step):
        taken = t[0] + np.floor((t - t[0] + step / 100) * instrument.rate) / instrument.rate
    return np.where(present, np.interp(taken - instrument.delay, t, whole), np.nan)


def _lagged(values: Floats, steps: float) -> Floats:
    """A first-order response, exact for a signal that is straight between samples `steps` time constants apart."""
    kept = np.exp(-steps)
    newest = 1 + np.expm1(-steps) / steps
    smoothed: Floats = lfilter([newest, 1 - kept - newest], [1, -kept], values - values[0]) + values[0]
    return smoothed
