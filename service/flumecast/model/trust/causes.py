"""Names the likely cause of a misfit: the one simple change that makes the samples fit again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Channel
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import read_at

UNFAMILIAR = "the samples are unlike the training flow: another condition, such as the angle of attack or speed?"
UNIT_FACTORS = {100: "cm/s for m/s", 1000: "mm/s for m/s", 0.01: "m/s for cm/s", 0.001: "m/s for mm/s"}
# Over the training speed, in steps about as fine as a flow's own variation lets them be told apart.
SPEEDS = (0.25, 0.33, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.25, 1.4, 1.6, 1.8, 2, 2.5, 3, 4)
FRAMES = 24  # examined for each candidate: a diagnosis runs beside the feed, and must take only milliseconds
SUSPECTS = 6  # channels tried for miswiring; their pairs grow as the square
SETTLED = 0.45  # of the settling time: just under the half at which the reporter looks again
STILL = 0.15  # of the training flow's r.m.s. reading: water that is not driven
LIFELESS = STILL / 3  # of the training flow's fluctuation: about the probes' own noise
MENDED = 0.9  # a cause must leave no more than this share of the distance from the training flow
# The misfit that a mended flow may keep. Both are over 1 because so few frames scatter more than a whole window.
MENDED_MISFIT = 1.3
RESCALED_MISFIT = 1.5


@dataclass(frozen=True, order=True)
class _Finding:
    distance: float  # Mahalanobis, from the training flow
    misfit: float
    liveliness: float  # the least of any channel's r.m.s. fluctuation over its training value


class _Examination:
    """A few frames of the samples, to which one change after another is tried."""

    def __init__(self, manifest: Manifest, condition: Condition, t: Floats, values: Floats) -> None:
        self._manifest = manifest
        self._condition = condition
        self._t = t
        self._values = values
        self._rows = np.unique(np.linspace(len(t) // 4, len(t) - 1, FRAMES).astype(int))
        self.readings = self.windows(speed=1)
        self._absent = np.isnan(self.readings).reshape(len(self._rows), -1)
        self.present = ~self._absent[:, : values.shape[1]]

    def windows(self, speed: float) -> Floats:
        """`(frame, lag, channel)`, with the lags of a flow `speed` times as fast."""
        memory = self._manifest.memory
        wanted = self._t[self._rows, None] - np.array(memory.lags) / speed
        return read_at(self._t, self._values, wanted, memory.bridge, self._manifest.rules)[0]

    def examine(self, readings: Floats) -> tuple[_Finding, Floats]:
        """How well these `readings` fit, and each channel's blame."""
        condition = self._condition
        inputs, _ = condition.standardise(readings.reshape(len(self._rows), -1), self._absent)
        totals = (np.array(condition.residuals(inputs)) * self.present).sum(1)
        residual, blame = totals / np.maximum(self.present.sum(0), 1)
        worst = (residual / condition.limits.disagreement).max()
        overall = residual[self.present.any(0)].mean() / condition.limits.misfit
        finding = _Finding(
            distance=float(np.vdot(inputs @ condition.gaussian.precision, inputs)),
            misfit=max(worst, overall),
            liveliness=inputs[:, : len(blame)].std(0).min(),
        )
        return finding, blame


def diagnose(manifest: Manifest, condition: Condition, t: Floats, values: Floats) -> str:
    """A phrase for the cause of the misfit in `values` `(time, sensing channel)`; "" if they are too few to tell."""
    examination = _Examination(manifest, condition, t, values)
    if not examination.present.any():
        return ""
    found, blame = examination.examine(examination.readings)
    settled = t[-1] - t[0] >= SETTLED * manifest.memory.settle

    for factor, example in UNIT_FACTORS.items():
        scaled, _ = examination.examine(examination.readings / factor)
        # Still water and too large a unit both read near zero; only the second comes to life when it is scaled.
        if scaled.misfit < min(RESCALED_MISFIT, found.misfit) and (not settled or scaled.liveliness > LIFELESS):
            return f"every value is about {factor:g} times the training flow's: other units, such as {example}?"
    received = np.ma.masked_invalid(values)
    usual = condition.inputs
    if (received**2).mean() < STILL**2 * np.mean(usual.centre**2 + usual.deviation**2):
        return "every value is near zero: still water, or probes out of the flow"
    if not settled:
        return ""
    if (received.std(0) < LIFELESS * usual.deviation).all():
        return "no value fluctuates: a steady flow, or stuck instruments"

    channels = manifest.sensing_channels
    miswirings = _miswirings(channels, examination.readings, blame)
    tried = [(examination.examine(readings)[0], cause) for cause, readings in miswirings]
    for mended, cause in sorted([*tried, *_other_speeds(channels, examination)]):
        plausible = mended.misfit < MENDED_MISFIT and mended.liveliness > min(LIFELESS, found.liveliness / 3)
        if plausible and mended.distance < MENDED * found.distance:
            return cause
    return UNFAMILIAR


def _other_speeds(channels: Sequence[Channel], examination: _Examination) -> Iterator[tuple[_Finding, str]]:
    powers = np.array([channel.speed_power for channel in channels])
    for speed in SPEEDS:
        windows = examination.windows(speed)
        finding, _ = examination.examine(np.where(np.isnan(windows), examination.readings, windows) / speed**powers)
        # Shrinking any signal shortens its distance; that much is no evidence.
        fair = replace(finding, distance=finding.distance * max(speed, 1) ** 2)
        yield fair, f"the flow seems about {speed:g} times as fast as the training flow"


def _miswirings(channels: Sequence[Channel], readings: Floats, blame: Floats) -> Iterator[tuple[str, Floats]]:
    """Each cause, with the readings as they would be without it."""
    columns = np.arange(len(channels))
    suspects = np.argsort(-blame)[:SUSPECTS].tolist()
    for suspect in suspects:
        name = channels[suspect].name
        yield f"{name} seems to have the wrong sign", readings * np.where(columns == suspect, -1, 1)
        for factor in (100, 1000):
            yield f"{name} seems {factor} times too large", readings / np.where(columns == suspect, factor, 1)
    for component in dict.fromkeys(channel.component for channel in channels):
        flipped = np.array([channel.component == component for channel in channels])
        if flipped.sum() > 1:
            yield f"every {component} channel seems to have the wrong sign", readings * np.where(flipped, -1, 1)
    for one, other in combinations(sorted(suspects), 2):
        order = np.where(columns == one, other, np.where(columns == other, one, columns))
        yield f"{channels[one].name} and {channels[other].name} seem to be swapped", readings[..., order]
