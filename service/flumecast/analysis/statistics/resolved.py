"""The mean and stresses of the reconstructed fields, worked from their coefficients: no field is decoded."""

from typing import NamedTuple

import numpy as np

from flumecast.analysis.statistics.batches import Batches, Sums
from flumecast.analysis.statistics.pairs import POINTS_A_STEP, component_pairs, stress_of
from flumecast.arrays import Floats
from flumecast.model import Estimates, Model

ONE = 0  # the weights are 1, the scale less 1, and then the coefficients
FIRST_MODE = 2


class ResolvedMoments(NamedTuple):
    """NaN where a point was never fluid. The first row is the statistic, and each further one a wobble of it."""

    mean: Floats  # (1 + wobble, component, point)
    stress: Floats  # (1 + wobble, pair, point)


class ResolvedTally:
    """A field is a weighted sum of its condition's mean and modes, so its moments follow from the weights'."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._n_weights = FIRST_MODE + model.manifest.n_modes
        self._batches: Batches[int] = Batches()  # the weights' products, by condition

    def add(self, estimates: Estimates, durations: Floats) -> None:
        """Count these frames, each by its duration."""
        weights = np.column_stack((np.ones(len(estimates)), estimates.scale - 1, estimates.coefficients))
        weights *= np.sqrt(durations)[:, None]

        def sums_of(rows: slice) -> Sums[int]:
            conditions = estimates.condition[rows]
            by_condition = {each: weights[rows][conditions == each] for each in np.unique(conditions).tolist()}
            return {condition: under.T @ under for condition, under in by_condition.items()}

        self._batches.add(durations, sums_of)

    def moments(self, with_wobbles: bool) -> ResolvedMoments:
        """Each wobble takes as long to work out as the moments themselves."""
        all_sums = [self._batches.total()]
        if with_wobbles:
            correlation = max(self._batches.correlation(self._coefficients), self._batches.correlation(self._energies))
            all_sums += self._batches.wobbles(correlation)
        starts = range(0, self._model.grid.n_points, POINTS_A_STEP)
        means, stresses = zip(*(self._at(slice(at, at + POINTS_A_STEP), all_sums) for at in starts), strict=True)
        return ResolvedMoments(np.concatenate(means, -1), np.concatenate(stresses, -1))

    def _coefficients(self, sums: Sums[int]) -> Floats:
        return np.asarray(sum(products[ONE, FIRST_MODE:] for products in sums.values()))

    def _energies(self, sums: Sums[int]) -> Floats:
        return np.asarray(sum(products.diagonal()[FIRST_MODE:] for products in sums.values()))

    def _at(self, points: slice, all_sums: list[Sums[int]]) -> ResolvedMoments:
        """A point counts only under the conditions in which it is fluid."""
        total = all_sums[0]
        shapes = {condition: self._shapes(condition, points) for condition in total}
        fluid = {condition: self._model.runtime.conditions[condition].decoder.fluid[points] for condition in total}

        def duration(sums: Sums[int]) -> Floats:
            return np.asarray(sum(sums[each][ONE, ONE] * fluid[each] for each in total))

        def first_moment(sums: Sums[int]) -> Floats:
            return np.asarray(sum(np.tensordot(sums[each][ONE], shapes[each], 1) for each in total) / fluid_time)

        def second_moment(sums: Sums[int]) -> Floats:
            return np.asarray(sum(stress_of(sums[each], shapes[each]) for each in total) / fluid_time)

        fluid_time = np.where(duration(total) > 0, duration(total), np.nan)
        mean = first_moment(total)
        for condition in total:  # from here on about that mean, so that a large one does not swamp the stresses
            shapes[condition][ONE] -= np.where(fluid[condition], mean, 0)
        left = first_moment(total)  # by rounding
        stress = second_moment(total) - [left[i] * left[j] for i, j in component_pairs(len(mean))]
        wobbles = all_sums[1:]
        return ResolvedMoments(
            np.array([mean, *map(first_moment, wobbles)], np.float32),
            np.array([stress, *(second_moment(each) - stress * duration(each) / fluid_time for each in wobbles)], "f4"),
        )

    def _shapes(self, condition: int, points: slice) -> Floats:
        """`(weight, component, point)`, zero in solids."""
        by_point = (-1, len(self._model.components), self._model.grid.n_points)
        decoder = self._model.runtime.conditions[condition].decoder
        mean = decoder.mean.reshape(by_point)[..., points]
        shapes = np.concatenate([mean, mean, decoder.modes.reshape(by_point)[..., points]])
        return np.where(decoder.fluid[points], shapes, 0)
