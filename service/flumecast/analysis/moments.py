"""Statistics of an interval, worked from its coefficients: no field is decoded."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Estimates, Geometry, Model, Status

POINTS_A_STEP = 4096  # the modes are copied as float64 for only this many points at a time


class MomentLayer(NamedTuple):
    """One statistic at every point."""

    unit: str
    values: Floats  # of the geometry's `point_shape`


class Moments:
    """A field is `weights @ [mean, *modes]`, so under each condition its moments follow from the weights'."""

    def __init__(self, model: Model) -> None:
        n_conditions = len(model.conditions)
        n_weights = 1 + model.manifest.n_modes
        self.untrusted_frames = 0  # out of range, or with no data
        self._runtime = model.runtime
        self._geometry: Geometry = model.grid
        self._counts = np.zeros(n_conditions, int)
        self._sums = np.zeros((n_conditions, n_weights))
        self._products = np.zeros((n_conditions, n_weights, n_weights))

    @property
    def frames(self) -> int:
        """How many have been added."""
        return int(self._counts.sum())

    def add(self, estimates: Estimates) -> None:
        """Count these frames, each equally."""
        all_weights = np.column_stack((estimates.scale, estimates.coefficients)).astype(np.float64)
        for condition in np.unique(estimates.condition):
            weights = all_weights[estimates.condition == condition]
            self._counts[condition] += len(weights)
            self._sums[condition] += weights.sum(0)
            self._products[condition] += weights.T @ weights
        self.untrusted_frames += int((estimates.status >= Status.OUT_OF_RANGE).sum())

    def layers(self) -> dict[str, MomentLayer]:
        """Means, r.m.s. fluctuations and Reynolds stresses, named `mean_u`, `rms_u`, `stress_uv` and so on."""
        names = self._geometry.components
        units = self._geometry.units
        shape = self._geometry.point_shape
        mean, stress = self._over_all_conditions()
        layers = {}
        for i, name in enumerate(names):
            layers[f"mean_{name}"] = MomentLayer(units[i], mean[i].reshape(shape))
        for i, name in enumerate(names):
            layers[f"rms_{name}"] = MomentLayer(units[i], np.sqrt(np.maximum(stress[i, i], 0)).reshape(shape))
        for i, j in combinations_with_replacement(range(len(names)), 2):
            unit = _product_unit(units[i], units[j])
            layers[f"stress_{names[i]}{names[j]}"] = MomentLayer(unit, stress[i, j].reshape(shape))
        return layers

    def _over_all_conditions(self) -> tuple[Floats, Floats]:
        """The mean `(component, point)` and covariance `(component, component, point)` of all frames."""
        n_components = len(self._geometry.components)
        n_points = self._geometry.n_points
        count = np.zeros(n_points)
        total = np.zeros((n_components, n_points))
        squares = np.zeros((n_components, n_components, n_points))
        for condition in np.flatnonzero(self._counts):
            frames = self._counts[condition]
            mean, covariance = self._under_condition(int(condition))
            fluid = ~np.isnan(mean).any(0)  # a point counts only under the conditions in which it is fluid
            count += frames * fluid
            total += frames * np.where(fluid, mean, 0)
            squares += frames * np.where(fluid, covariance + mean[:, None] * mean, 0)
        count[count == 0] = np.nan
        overall_mean = total / count
        return overall_mean, squares / count - overall_mean[:, None] * overall_mean

    def _under_condition(self, condition: int) -> tuple[Floats, Floats]:
        """The same, of the frames under one condition."""
        weight_mean = self._sums[condition] / self._counts[condition]
        weight_covariance = self._products[condition] / self._counts[condition] - np.outer(weight_mean, weight_mean)
        by_point = (-1, len(self._geometry.components), self._geometry.n_points)
        training_mean = self._runtime.mean(condition).reshape(by_point)
        modes = self._runtime.modes(condition).reshape(by_point)
        means = []
        covariances = []
        for start in range(0, self._geometry.n_points, POINTS_A_STEP):
            points = slice(start, start + POINTS_A_STEP)
            shapes = np.concatenate([training_mean[..., points], modes[..., points]], dtype=float)
            means.append(np.tensordot(weight_mean, shapes, 1))
            covariances.append(np.einsum("kip,kjp->ijp", shapes, np.tensordot(weight_covariance, shapes, 1)))
        return np.concatenate(means, -1), np.concatenate(covariances, -1)


def _product_unit(first: str, second: str) -> str:
    if not (first and second):
        return ""
    return f"({first})^2" if first == second else f"({first}) ({second})"
