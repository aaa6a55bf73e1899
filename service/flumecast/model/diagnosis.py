"""Names the likely cause of a misfit: the one simple change that makes the samples fit again."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from flumecast.model.arrays import Floats
from flumecast.model.condition import Condition
from flumecast.model.manifest import Manifest
from flumecast.model.trail import read_at

FRAMES, SUSPECTS = 24, 6
UNITS = {100: "cm/s for m/s", 1000: "mm/s for m/s", 0.01: "m/s for cm/s", 0.001: "m/s for mm/s", 10: "", 0.1: ""}
SPEEDS = (0.25, 0.33, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.2, 1.3, 1.5, 1.75, 2, 2.5, 3, 4)
MENDED = 0.3  # a cause must leave no more than this share of the excess misfit
STILL = 0.15  # of the training flow's r.m.s. reading and fluctuation


def diagnose(manifest: Manifest, condition: Condition, t: Floats, values: Floats) -> str:
    """A phrase for the cause of the misfit in `values` `(time, channel)`; "" if they fit or are too few to tell."""
    known, memory = condition.statistics, manifest.memory
    rows = np.unique(np.linspace(len(t) // 2, len(t) - 1, FRAMES).astype(int))
    readings, _ = read_at(t, values, t[rows, None] - np.array(memory.lags), memory.bridge)
    absent = np.isnan(readings).reshape(len(rows), -1)
    if absent.all():
        return ""

    def examine(candidate: Floats) -> tuple[float, Floats]:
        """The mean square distance an input, 1 for the training flow, and each channel's mean residual."""
        inputs, _ = condition.standardise(candidate.reshape(len(rows), -1), absent)
        distance = np.vdot(inputs @ condition.gaussian.precision, inputs) / (~absent).sum()
        return float(distance), condition.gaussian.residuals(inputs).mean(0)

    distance, residuals = examine(readings)
    settled = t[-1] - t[0] >= 0.45 * memory.settle
    now = np.ma.masked_invalid(values)
    small = (now**2).mean() < STILL**2 * np.mean(known.centre**2 + known.deviation**2)
    # Still water and a unit too large both read near zero; only the second comes to life when it is scaled.
    scaled = {factor: examine(readings / factor) for factor in UNITS}
    factor = min(scaled, key=lambda f: scaled[f][0])
    lively = not settled or (now.std(0) / factor / known.deviation).mean() > STILL
    if lively and scaled[factor][0] < min(3, MENDED * distance):
        return f"every value is about {factor:g} times the training flow's: other units? {UNITS[factor]}".strip()
    if small and (not settled or (now.std(0) / known.deviation).mean() < 2 * STILL):
        return "every value is near zero: still water, or probes out of the flow"
    if not settled:
        return ""
    if (now.std(0) == 0).all():
        return "every value is stuck"
    if (residuals / known.disagreement).max() < 0.7 and residuals.mean() < 0.7 * known.misfit:
        return ""
    suspects = np.argsort(-residuals / known.disagreement)[:SUSPECTS].tolist()
    remedies = [(examine(mended)[0], cause) for cause, mended in _remedies(manifest, readings, suspects)]
    for speed in SPEEDS:
        warped, _ = read_at(t, values, t[rows, None] - np.array(memory.lags) / speed, memory.bridge)
        powers = np.array([channel.speed_power for channel in manifest.channels[: manifest.n_probing]])
        warped = np.where(np.isnan(warped), readings, warped) / speed**powers
        remedies.append((examine(warped)[0], f"the flow seems about {speed:g} times as fast as the training flow"))
    remaining, cause = min(remedies)
    if remaining < 1 + MENDED * (distance - 1) and remaining < 3 and remaining < 0.8 * distance:
        return cause
    return "no change of sign, order, unit or speed explains it: another condition, such as the angle of attack?"


def _remedies(manifest: Manifest, readings: Floats, suspects: list[int]) -> Iterator[tuple[str, Floats]]:
    channels = manifest.channels[: manifest.n_probing]
    index = np.arange(len(channels))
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
