"""Faults that need no statistics, so that the shortest log shows them."""

from dataclasses import dataclass

import numpy as np

from flumecast.analysis.checking.log import SensedLog
from flumecast.analysis.checking.probes import NAMED_CHANNELS
from flumecast.arrays import Bools
from flumecast.model import Doubt, Estimates, Health, Role, Status
from flumecast.model.trust.causes import UNFAMILIAR

MOST_OUT_OF_RANGE = 0.1  # of the frames; a chaotic flow has rare spells
MOST_REJECTED = 0.1  # of a channel's values
MOST_UNUSED = 0.5  # of a channel's values, rejected or missing
FEWEST_ALARMS = 3  # unless they are most of the log: a spike or two may fall in the shortest
SILENT = 0.02  # of a channel's r.m.s. reading in training
FEWEST_SILENT_SAMPLES = 8  # fewer may be a live signal's passing through zero


@dataclass(frozen=True)
class GrossFaults:
    """A phrase each."""

    missing: list[str]  # of channels that give no signal, which nothing else explains
    rejections: list[str]  # of values that the model does not accept


def gross_faults(log: SensedLog, frames: Estimates) -> GrossFaults:
    """`frames` are what the model made of the whole log."""
    missing = []
    rejections = []
    for channel, health in zip(log.manifest.channels, frames.health.T, strict=True):
        phrase = f"{channel.name} is set aside or missing in {np.mean(health != Health.OK):.0%} of the samples"
        if np.mean(health == Health.MISSING) > MOST_UNUSED:
            missing.append(phrase)
        elif _is_often(health > Health.MISSING, MOST_REJECTED) or np.mean(health != Health.OK) > MOST_UNUSED:
            rejections.append(phrase)
    if _is_often(frames.status == Status.OUT_OF_RANGE, MOST_OUT_OF_RANGE):
        rejections = [UNFAMILIAR]

    usual = np.hypot(log.condition.inputs.centre, log.condition.inputs.deviation)
    for channel, values, size in zip(log.manifest.sensing_channels, log.fluctuating.T, usual, strict=True):
        received = values[np.isfinite(values)]
        if len(received) < FEWEST_SILENT_SAMPLES or channel.role is Role.INPUT:
            continue
        if log.duration > log.manifest.memory.stuck and not np.ptp(received):
            missing.append(f"{channel.name} is stuck")
        elif not rejections and np.abs(received).max() < SILENT * size:
            rejections.append(f"{channel.name} reads next to nothing")
    return GrossFaults(_first_few(missing), _first_few(rejections))


def stray_inputs(log: SensedLog, frames: Estimates) -> list[str]:
    """A phrase for each known input that often takes the frames out of range."""
    if not _is_often(frames.doubt == Doubt.INPUT, MOST_OUT_OF_RANGE):
        return []
    return [
        f"{channel.name} is outside its training range, {channel.describe_range()}"
        for channel, values in zip(log.manifest.sensing_channels, log.values.T, strict=True)
        if channel.range and ((values < channel.range[0]) | (values > channel.range[1])).any()
    ]


def _first_few(phrases: list[str]) -> list[str]:
    others = len(phrases) - NAMED_CHANNELS
    return [*phrases[:NAMED_CHANNELS], f"{others} more channels are not in use"] if others > 0 else phrases


def _is_often(alarms: Bools, share: float) -> bool:
    return bool(alarms.mean() > share and (alarms.sum() >= FEWEST_ALARMS or alarms.mean() > MOST_UNUSED))
