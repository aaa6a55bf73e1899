"""The two energetic modes between which the flow turns, as a travelling wave does between its sine and cosine."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from flumecast.analysis.sequence.selection import Census, Selection
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model

CANDIDATES = 6  # the most energetic modes: a slow drift or a flapping often comes before the shedding's pair
TURNS = 0.6  # of the pair's motion is rotation, where 1 is a perfect circle


@dataclass(frozen=True)
class LeadingPair:
    """Of the training flow's POD under one condition, so that its phase means the same in every run of a model."""

    condition: int
    numbers: tuple[int, int]  # of the modes, from 1
    projection: Floats  # (mode, 2), from coefficients to the pair over its r.m.s. in the interval
    centre: Floats  # (2,)

    def position(self, estimates: Estimates) -> NDArray[np.complex128]:
        """Its angle grows with time, and its mean square is 1. NaN under another condition, whose modes differ."""
        pair = estimates.coefficients @ self.projection - self.centre
        return np.where(estimates.condition == self.condition, pair @ [1, 1j] / np.sqrt(2), np.nan)

    def describe(self) -> str:
        """A phrase such as "modes 1 and 2"."""
        return f"modes {self.numbers[0]} and {self.numbers[1]}"


def leading_pair(selection: Selection) -> LeadingPair:
    """The most energetic pair that turns, or else the first two, under the interval's commonest condition."""
    model = selection.model
    if model.manifest.n_modes < 2:
        raise FlumecastError("This model has one mode, and a phase needs two. Take the phase of a probe.")
    projections: dict[int, Floats] = {}
    counts: Counter[int] = Counter()
    sums: dict[int, Floats] = {}  # the products of 1, the amplitudes and their changes
    for frames, durations in selection.trusted(Census(selection)):
        for condition in np.unique(frames.estimates.condition).tolist():
            if condition not in projections:
                projections[condition] = _to_pod(model, condition)
            under = frames.estimates.condition == condition
            amplitudes = frames.estimates.coefficients[under] @ projections[condition]
            changes = np.diff(amplitudes, axis=0, prepend=amplitudes[:1])
            terms = np.column_stack((np.ones(len(amplitudes)), amplitudes, changes))
            sums[condition] = sums.get(condition, 0) + (durations[under] * terms.T) @ terms
            counts[condition] += len(terms)
    if not counts:
        raise FlumecastError("The interval has no trusted frame.")
    ((condition, _),) = counts.most_common(1)
    moments = sums[condition] / sums[condition][0, 0]
    mean = moments[0, 1:]
    covariance = moments[1:, 1:] - np.outer(mean, mean)
    sizes = np.sqrt(np.maximum(covariance.diagonal(), np.finfo(np.float32).tiny))
    count = len(mean) // 2

    def turning(i: int, j: int) -> float:
        swept = covariance[i, count + j] - covariance[j, count + i]
        return float(swept / (sizes[i] * sizes[count + j] + sizes[j] * sizes[count + i]))

    pairs = sorted(combinations(range(count), 2), key=sum)
    first, second = next((pair for pair in pairs if abs(turning(*pair)) >= TURNS), pairs[0])
    factors = np.array([1, np.copysign(1, turning(first, second))]) / sizes[[first, second]]
    projection = projections[condition][:, [first, second]] * factors
    return LeadingPair(condition, (first + 1, second + 1), projection, mean[[first, second]] * factors)


def _to_pod(model: Model, index: int) -> Floats:
    """`(mode, candidate)`: from coefficients in any basis to those of the POD."""
    condition = model.runtime.conditions[index]
    modes = condition.decoder.modes
    overlaps, axes = np.linalg.eigh((modes @ modes.T).astype(float))
    to_orthonormal = (axes * np.sqrt(np.maximum(overlaps, 0))) @ axes.T
    _, principal = np.linalg.eigh(to_orthonormal @ condition.field.mode_covariance @ to_orthonormal)
    leading = principal[:, ::-1][:, :CANDIDATES]
    signs = np.sign(leading[np.abs(leading).argmax(0), np.arange(leading.shape[1])])
    return np.asarray(to_orthonormal @ (leading * signs))
