"""Values as one Gaussian of zero mean: what the missing ones probably are, and how likely the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from flumecast.arrays import Bools, Floats, Ints

CACHE_BYTES = 32 << 20  # for the inverses of recent masks, which a flickering channel keeps bringing back
FEWEST_CACHED = 8  # masks, however large their inverses
MOST_CACHED = 4096  # masks, however small: past this their keys outweigh them


def by_mask(absent: Bools) -> Iterator[tuple[Bools, list[int]]]:
    """Each distinct row of `absent`, with the numbers of the rows equal to it."""
    groups: dict[bytes, list[int]] = {}
    for row, mask in enumerate(absent):
        groups.setdefault(mask.tobytes(), []).append(row)
    return ((absent[rows[0]], rows) for rows in groups.values())


class Gaussian:
    """`sensitivity` is the quadratic form that says what an error in the values costs; by default nothing."""

    def __init__(self, covariance: Floats, sensitivity: Floats | None = None) -> None:
        self.covariance = covariance
        self.precision = np.linalg.inv(covariance)
        if sensitivity is None:
            sensitivity = np.zeros_like(covariance)
        inverse_bytes = 2 * covariance.size  # float64, and at most half as wide
        cached = min(MOST_CACHED, max(FEWEST_CACHED, CACHE_BYTES // inverse_bytes))
        self._solve = lru_cache(cached)(_Solver(covariance, self.precision, sensitivity).solve)

    def fill(self, values: Floats, absent: Bools) -> Floats:
        """Put conditional means into `values` `(frame, value)` where `absent`. Returns each frame's expected cost."""
        cost = np.zeros(len(values))
        if not absent.any():
            return cost
        values[absent] = 0
        for mask, rows in by_mask(absent):
            solution = self._solve(mask.tobytes())
            block = values[rows]
            if solution.present is None:
                block[:, solution.missing] = -(block @ self.precision[solution.missing].T) @ solution.inverse
            else:
                expected = block[:, solution.present] @ solution.inverse @ self.covariance[solution.present]
                block[:, solution.missing] = expected[:, solution.missing]
            values[rows] = block
            cost[rows] = solution.cost
        return cost

    def surprise(self, values: Floats, absent: Bools, freedom: float) -> Floats:
        """Minus the log-likelihood of filled `values`, up to a constant, with the tails of Student's t."""
        present = absent.shape[1] - absent.sum(1)
        distance = ((values @ self.precision) * values).sum(1)
        log_volume = np.empty(len(values))
        for mask, rows in by_mask(absent):
            solution = self._solve(mask.tobytes())
            of_block = -np.linalg.slogdet(solution.inverse)[1]
            log_volume[rows] = of_block + self._log_determinant if solution.present is None else of_block
        surprise: Floats = 0.5 * (log_volume + (freedom + present) * np.log1p(distance / freedom))
        return surprise

    def imputer(self, mask: Bools) -> Floats:
        """The matrix by which `fill` multiplies values that lack those in `mask`."""
        matrix = np.eye(len(mask))
        matrix[:, mask] -= self.precision[mask].T @ self.missing_covariance(mask)
        return matrix

    def missing_covariance(self, mask: Bools) -> Floats:
        """The covariance of the values in `mask`, given the others."""
        return np.linalg.inv(self.precision[np.ix_(mask, mask)])

    @cached_property
    def _log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.covariance)[1])


@dataclass(frozen=True, slots=True)
class _Solution:
    """The inverse for one mask, of whichever is smaller: the missing values' precision or the others' covariance."""

    missing: Ints
    present: Ints | None  # None if the inverse is of the missing values' precision
    inverse: Floats
    cost: float


class _Solver:
    """Apart from `Gaussian`, so that the cache of its results ties no cycle."""

    def __init__(self, covariance: Floats, precision: Floats, sensitivity: Floats) -> None:
        self._covariance = covariance
        self._precision = precision
        self._sensitivity = sensitivity

    def solve(self, mask_bytes: bytes) -> _Solution:
        mask = np.frombuffer(mask_bytes, bool)
        missing = np.flatnonzero(mask)
        present = np.flatnonzero(~mask)
        if len(missing) <= len(present):
            inverse = np.linalg.inv(_block(self._precision, missing))
            return _Solution(missing, None, inverse, float(np.vdot(inverse, _block(self._sensitivity, missing))))
        inverse = np.linalg.inv(_block(self._covariance, present))
        saved = float(np.vdot(inverse, _block(self._saving, present)))
        return _Solution(missing, present, inverse, max(0.0, self._cost_of_all - saved))

    @cached_property
    def _cost_of_all(self) -> float:
        return float(np.vdot(self._covariance, self._sensitivity))

    @cached_property
    def _saving(self) -> Floats:
        return self._covariance @ self._sensitivity @ self._covariance


def _block(matrix: Floats, index: Ints) -> Floats:
    return matrix.take(index, 0).take(index, 1)
