"""The inputs as one Gaussian: what a missing one probably is, and how well each channel agrees with the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from flumecast.arrays import Bools, Floats, Ints

CACHE_BYTES = 32 << 20
# In channel deviations. Without it a laminar flow, whose channels predict each other exactly, would tolerate nothing.
RESIDUAL_FLOOR = 0.15


@dataclass(frozen=True, slots=True)
class _Solution:
    """The inverse for one mask, of whichever is smaller: the missing inputs' precision or the others' covariance."""

    missing: Ints
    present: Ints | None
    inverse: Floats
    lost: float


def by_mask(absent: Bools) -> Iterator[tuple[Bools, list[int]]]:
    """Each distinct row of `absent`, with the numbers of the rows equal to it."""
    groups: dict[bytes, list[int]] = {}
    for row, mask in enumerate(absent):
        groups.setdefault(mask.tobytes(), []).append(row)
    return ((absent[rows[0]], rows) for rows in groups.values())


class Gaussian:
    def __init__(self, covariance: Floats, channels: int, sensitivity: Floats | None = None) -> None:
        self.covariance, self.precision, self._channels = covariance, np.linalg.inv(covariance), channels
        self._sensitivity = np.zeros_like(covariance) if sensitivity is None else sensitivity
        self._residual_maps = self._find_residual_maps()
        self._solve = lru_cache(min(4096, max(8, CACHE_BYTES // (2 * covariance.size))))(self._solve_afresh)

    def fill(self, inputs: Floats, absent: Bools) -> Floats:
        """Put conditional means into `inputs` `(frame, input)` where `absent`; return the mean square field lost."""
        lost = np.zeros(len(inputs))
        if not absent.any():
            return lost
        inputs[absent] = 0
        for mask, rows in by_mask(absent):
            solution, known = self._solve(mask.tobytes()), inputs[rows]
            if solution.present is None:
                known[:, solution.missing] = -(known @ self.precision[solution.missing].T) @ solution.inverse
            else:
                expected = known[:, solution.present] @ solution.inverse @ self.covariance[solution.present]
                known[:, solution.missing] = expected[:, solution.missing]
            inputs[rows], lost[rows] = known, solution.lost
        return lost

    def residuals(self, inputs: Floats) -> tuple[Floats, Floats]:
        """`(frame, channel)` twice: the distance of the present value from what the other channels predict, in
        standard deviations, and the mean square misfit that would go with the channel's whole window.

        One bad channel raises its neighbours' distances too, but the second figure is greatest for the culprit.
        """
        whitening, present = self._residual_maps
        own = (inputs @ whitening).reshape(len(inputs), self._channels, -1)
        return np.abs(np.vecdot(own, present)), np.vecdot(own, own) / own.shape[2]

    def surprise(self, inputs: Floats, absent: Bools) -> Floats:
        """Minus the log-likelihood of filled `inputs`, up to a constant, with heavy tails so that bursts count less."""
        freedom, present = 4, absent.shape[1] - absent.sum(1)
        distance = ((inputs @ self.precision) * inputs).sum(1)
        volume = np.empty(len(inputs))
        for mask, rows in by_mask(absent):
            solution = self._solve(mask.tobytes())
            own = -np.linalg.slogdet(solution.inverse)[1]
            volume[rows] = own + self._log_determinant if solution.present is None else own
        surprise: Floats = 0.5 * (volume + (freedom + present) * np.log1p(distance / freedom))
        return surprise

    def imputer(self, mask: Bools) -> Floats:
        """The matrix by which `fill` multiplies inputs that lack those in `mask`."""
        matrix = np.eye(len(mask))
        matrix[:, mask] -= self.precision[mask].T @ self.doubt(mask)
        return matrix

    def doubt(self, mask: Bools) -> Floats:
        """The covariance of the missing inputs, given the others."""
        return np.linalg.inv(self.precision[np.ix_(mask, mask)])

    def _solve_afresh(self, key: bytes) -> _Solution:
        mask = np.frombuffer(key, bool)
        missing, present = np.flatnonzero(mask), np.flatnonzero(~mask)
        if len(missing) <= len(present):
            inverse = np.linalg.inv(_block(self.precision, missing))
            return _Solution(missing, None, inverse, float(np.vdot(inverse, _block(self._sensitivity, missing))))
        inverse, (total, explained) = np.linalg.inv(_block(self.covariance, present)), self._explained
        return _Solution(
            missing, present, inverse, max(0.0, total - float(np.vdot(inverse, _block(explained, present))))
        )

    @cached_property
    def _explained(self) -> tuple[float, Floats]:
        return float(np.vdot(self.covariance, self._sensitivity)), self.covariance @ self._sensitivity @ self.covariance

    @cached_property
    def _log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.covariance)[1])

    def _find_residual_maps(self) -> tuple[Floats, Floats]:
        own = np.arange(len(self.precision)).reshape(-1, self._channels).T  # (channel, lag)
        factor = np.linalg.inv(np.linalg.cholesky(self.precision[own[:, :, None], own[:, None, :]]))
        whitening, present = (factor @ self.precision[own]).reshape(len(self.precision), -1).T, factor[:, :, 0]
        scale = np.sqrt(np.vecdot(present, present) + RESIDUAL_FLOOR**2)
        return np.ascontiguousarray(whitening), present / scale[:, None]


def _block(matrix: Floats, index: Ints) -> Floats:
    return matrix.take(index, 0).take(index, 1)
