"""How far a window pulls on each unknown, by a heavy-tailed distribution for each of the flow's states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.commissioning.finding.compared_windows import CALM_WEIGHT
from flumecast_offline.commissioning.finding.states import FlowStates

POOLING = 0.03  # of each state's covariances, which are those of all states: it has few windows of its own
FEWEST_WINDOWS = 3  # of a state, to have a spread


@dataclass(frozen=True)
class WindowSlopes:
    """How windows change with each unknown. Most change one probe's inputs, so only those are kept, side by side."""

    values: Floats  # (window, column)
    inputs: Ints  # (column,): which input each is the slope of
    unknowns: Ints  # (column,): and with which unknown

    @classmethod
    def of(cls, parts: Sequence[tuple[Ints, Floats]]) -> Self:
        """From each unknown's inputs and their slopes."""
        inputs = [changed for changed, _ in parts]
        unknowns = np.repeat(np.arange(len(parts)), list(map(len, inputs)))
        return cls(np.hstack([slopes for _, slopes in parts], dtype=np.float32), np.concatenate(inputs), unknowns)

    def nudged(self, windows: Floats, rows: Ints, step: float) -> Floats:
        """`(unknown, row, input)`: those `rows` of the `windows`, after a `step` in each unknown."""
        moved = np.repeat(windows[None, rows], self.unknowns[-1] + 1, 0)
        moved[self.unknowns, :, self.inputs] += step * self.values[rows].T
        return moved


@dataclass(frozen=True)
class _StateMoments:
    number: int
    weight: float
    mean: Floats  # (input,)
    covariance: Floats  # (input, input)
    mean_slopes: Floats  # (column,)
    with_slopes: Floats  # (column, input), a covariance


class StateScores:
    """Learnt from those `rows` of noiseless `windows` `(window, input)`, to which `variance` `(input,)` is added."""

    def __init__(self, states: FlowStates, windows: Floats, slopes: WindowSlopes, rows: Ints, variance: Floats) -> None:
        self._states = states
        self._inputs = slopes.inputs
        self._moments = [
            _moments(number, shares[shares > 0], windows[rows[shares > 0]], slopes.values[rows[shares > 0]])
            for number, shares in enumerate(states.shares(windows[rows]))
            if np.count_nonzero(shares) >= FEWEST_WINDOWS
        ]
        weights = [state.weight for state in self._moments]
        covariances = _pooled([state.covariance for state in self._moments], weights)
        self._precisions = np.linalg.inv(covariances + np.diag(variance)).astype(np.float32)
        self._with_slopes = _pooled([state.with_slopes for state in self._moments], weights)
        self._usual_distances = (self._precisions * covariances).sum((1, 2))
        self._sums = np.eye(slopes.unknowns[-1] + 1, dtype=np.float32)[:, slopes.unknowns]
        self._volume_slopes = (self._precisions[:, slopes.inputs] * self._with_slopes).sum(2) @ self._sums.T

    def of(self, windows: Floats) -> Floats:
        """`(window, unknown)`: about the slopes of each window's log-likelihood."""
        all_shares = self._states.shares(windows)
        scores = np.zeros((len(windows), len(self._sums)), np.float32)
        for index, state in enumerate(self._moments):
            shares = all_shares[state.number]
            rows = np.flatnonzero(shares)
            fluctuations = (windows[rows] - state.mean).T
            pulls = self._precisions[index] @ fluctuations
            products = self._with_slopes[index] @ pulls
            products += state.mean_slopes[:, None]
            products *= pulls[self._inputs]
            distance_slopes = (self._sums @ products).T
            # Where the flow repeats itself closely, a departure shows best. Such windows count for more.
            distances = (pulls * fluctuations).sum(0) / self._usual_distances[index]
            calm = (1 + CALM_WEIGHT) / (CALM_WEIGHT + distances[:, None])
            scores[rows] += shares[rows, None] * calm * (calm * distance_slopes - self._volume_slopes[index])
        return scores


def _moments(number: int, shares: Floats, windows: Floats, slopes: Floats) -> _StateMoments:
    weights = shares / shares.sum()
    mean = weights @ windows
    weighted = (windows - mean).T * weights
    return _StateMoments(
        number=number,
        weight=float(shares.sum()),
        mean=mean,
        covariance=weighted @ (windows - mean),
        mean_slopes=weights @ slopes,
        with_slopes=(weighted @ slopes).T,
    )


def _pooled(matrices: list[Floats], weights: list[float]) -> Floats:
    return np.asarray((1 - POOLING) * np.array(matrices) + POOLING * np.average(matrices, 0, weights), np.float32)
