"""Names the likely cause of a misfit: the one simple change that makes the samples fit again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import read_at

FRAMES, SUSPECTS = 24, 6
UNITS = {100: "cm/s for m/s", 1000: "mm/s for m/s", 0.01: "m/s for cm/s", 0.001: "m/s for mm/s"}
SPEEDS = (0.25, 0.33, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.25, 1.4, 1.6, 1.8, 2, 2.5, 3, 4)
STILL = 0.15  # of the training flow's r.m.s. reading, or fluctuation
UNFAMILIAR = "the samples are unlike the training flow: another condition, such as the angle of attack or speed?"
MENDED = 0.9  # a cause must leave no more than this share of the distance from the training flow


@dataclass(frozen=True, order=True)
class _Finding:
    distance: float
    misfit: float
    liveliness: float  # the least of any channel's r.m.s. fluctuation over its training value


def diagnose(manifest: Manifest, condition: Condition, t: Floats, values: Floats) -> str:
    """A phrase for the cause of the misfit in `values` `(time, channel)`; "" if they are too few to tell."""
    known, memory, channels = condition.statistics, manifest.memory, manifest.n_probing
    rows = np.unique(np.linspace(len(t) // 4, len(t) - 1, FRAMES).astype(int))

    def windows(speed: float) -> Floats:
        return read_at(t, values, t[rows, None] - np.array(memory.lags) / speed, memory.bridge)[0]

    readings = windows(1)
    absent = np.isnan(readings).reshape(len(rows), -1)
    present = ~absent[:, :channels]
    if not present.any():
        return ""

    def examine(candidate: Floats) -> tuple[_Finding, Floats]:
        inputs, _ = condition.standardise(candidate.reshape(len(rows), -1), absent)
        residuals, blame = (np.array(condition.gaussian.residuals(inputs)) * present).sum(1) / np.maximum(
            present.sum(0), 1
        )
        misfit = max((residuals / known.disagreement).max(), residuals[present.any(0)].mean() / known.misfit)
        distance = float(np.vdot(inputs @ condition.gaussian.precision, inputs))
        return _Finding(distance, misfit, inputs[:, :channels].std(0).min()), blame

    (found, blame), settled = examine(readings), t[-1] - t[0] >= 0.45 * memory.settle
    now = np.ma.masked_invalid(values)
    for factor, example in UNITS.items():
        scaled, _ = examine(readings / factor)
        # Still water and too large a unit both read near zero; only the second comes to life when it is scaled.
        if scaled.misfit < min(1.5, found.misfit) and (not settled or scaled.liveliness > STILL / 3):
            return f"every value is about {factor:g} times the training flow's: other units, such as {example}?"
    if (now**2).mean() < STILL**2 * np.mean(known.centre**2 + known.deviation**2):
        return "every value is near zero: still water, or probes out of the flow"
    if not settled:
        return ""
    if (now.std(0) < STILL / 3 * known.deviation).all():
        return "no value fluctuates: a steady flow, or stuck instruments"
    tried = [(examine(mended)[0], cause) for cause, mended in _miswirings(manifest, readings, blame)]
    powers = np.array([channel.speed_power for channel in manifest.channels[:channels]])
    for speed in SPEEDS:
        warped, _ = examine(np.where(np.isnan(window := windows(speed)), readings, window) / speed**powers)
        # Shrinking any signal shortens its distance; that much is no evidence.
        fair = replace(warped, distance=warped.distance * max(speed, 1) ** 2)
        tried.append((fair, f"the flow seems about {speed:g} times as fast as the training flow"))
    for mended, cause in sorted(tried):
        plausible = mended.misfit < 1.3 and mended.liveliness > min(STILL, found.liveliness) / 3
        if plausible and mended.distance < MENDED * found.distance:
            return cause
    return UNFAMILIAR


def _miswirings(manifest: Manifest, readings: Floats, blame: Floats) -> Iterator[tuple[str, Floats]]:
    channels = manifest.channels[: manifest.n_probing]
    index, suspects = np.arange(len(channels)), np.argsort(-blame)[:SUSPECTS].tolist()
    for c in suspects:
        yield f"{channels[c].name} seems to have the wrong sign", readings * np.where(index == c, -1, 1)
        for factor in (100, 1000):
            yield f"{channels[c].name} seems {factor} times too large", readings / np.where(index == c, factor, 1)
    for component in dict.fromkeys(channel.component for channel in channels):
        flipped = np.array([channel.component == component for channel in channels])
        if flipped.sum() > 1:
            yield f"every {component} channel seems to have the wrong sign", readings * np.where(flipped, -1, 1)
    for a, b in combinations(sorted(suspects), 2):
        order = np.where(index == a, b, np.where(index == b, a, index))
        yield f"{channels[a].name} and {channels[b].name} seem to be swapped", readings[..., order]
