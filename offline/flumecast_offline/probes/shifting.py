"""Delaying samples by part of a step without dulling them, as any interpolation between neighbours would."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import fft

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast_offline.probes.mounting import Departure, departed
from flumecast_offline.probes.response import holds
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.surroundings import Surroundings

MIRRORED = 32  # samples beyond each end, so that neither rings with the other
SAME_STEP = 0.01  # of a step: samples are even to this


def shifted(values: Floats, steps: float) -> Floats:
    """Even samples `(sample, column)`, later by up to a step either way. They keep their spectrum."""
    if not steps:
        return values
    length = fft.next_fast_len(len(values) + 2 * MIRRORED, real=True)
    padded = np.pad(values, ((MIRRORED, length - len(values) - MIRRORED), (0, 0)), mode="reflect")
    spectrum = fft.rfft(padded, axis=0)
    spectrum *= np.exp(-2j * np.pi * steps * fft.rfftfreq(length))[:, None]
    return np.asarray(fft.irfft(spectrum, length, axis=0)[MIRRORED : MIRRORED + len(values)])


def sharp_signals(surroundings: Surroundings, channels: Sequence[Channel], noise: Floats | float) -> Signals:
    """As `Surroundings.signals`, but not dulled by their delays, if the samples are even and whole."""
    step = surroundings.step
    delays = np.array([channel.instrument.delay / step for channel in channels])
    parts = (delays - delays.round()) * [not holds(channel.instrument, step) for channel in channels]
    rounded = [departed(each, Departure(delay=-part * step)) for each, part in zip(channels, parts, strict=True)]
    signals = surroundings.signals(rounded, noise)
    if np.isnan(signals.values).any() or not np.allclose(np.diff(signals.t), step, rtol=SAME_STEP, atol=0):
        return surroundings.signals(channels, noise)
    columns = [shifted(signals.values[:, [column]], part) for column, part in enumerate(parts)]
    return replace(signals, values=np.hstack(columns))
