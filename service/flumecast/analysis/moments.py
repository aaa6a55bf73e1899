"""Statistics of an interval, worked from its coefficients: no field is decoded."""

from itertools import combinations_with_replacement

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Estimates, Model

_POINTS_A_STEP = 4096


class Moments:
    """A field is `weights @ [mean, *modes]`, so under each condition its moments follow from the weights'."""

    def __init__(self, model: Model) -> None:
        self._model = model
        conditions, size = len(model.conditions), model.manifest.n_modes + 1
        self.counts = np.zeros(conditions, int)
        self._sums, self._products = np.zeros((conditions, size)), np.zeros((conditions, size, size))

    def add(self, estimates: Estimates) -> None:
        weights = np.column_stack((estimates.scale, estimates.coefficients)).astype(np.float64)
        for condition in np.unique(estimates.condition):
            own = weights[estimates.condition == condition]
            self.counts[condition] += len(own)
            self._sums[condition] += own.sum(0)
            self._products[condition] += own.T @ own

    def layers(self) -> dict[str, tuple[str, Floats]]:
        """Each layer's unit and `(y, x)` values: means, r.m.s. fluctuations and Reynolds stresses."""
        grid = self._model.grid
        components, rows, columns = grid.shape
        count, total = np.zeros(rows * columns), np.zeros((components, rows * columns))
        squares = np.zeros((components, components, rows * columns))
        for condition in np.flatnonzero(self.counts):
            frames, (mean, covariance) = self.counts[condition], self._of(int(condition))
            fluid = ~np.isnan(mean).any(0)  # a point counts only under the conditions in which it is fluid
            count += frames * fluid
            total += frames * np.where(fluid, mean, 0)
            squares += frames * np.where(fluid, covariance + mean[:, None] * mean, 0)
        count[count == 0] = np.nan
        mean = total / count
        stress = squares / count - mean[:, None] * mean
        names, units = grid.components, grid.units
        layers = {f"mean_{names[i]}": (units[i], mean[i]) for i in range(components)}
        layers |= {f"rms_{names[i]}": (units[i], np.sqrt(np.maximum(stress[i, i], 0))) for i in range(components)}
        for i, j in combinations_with_replacement(range(components), 2):
            unit = f"({units[i]})^2" if units[i] == units[j] else f"({units[i]}) ({units[j]})"
            layers[f"stress_{names[i]}{names[j]}"] = unit if units[i] and units[j] else "", stress[i, j]
        return {name: (unit, values.reshape(rows, columns)) for name, (unit, values) in layers.items()}

    def _of(self, condition: int) -> tuple[Floats, Floats]:
        """The mean `(component, point)` and covariance `(component, component, point)` under one condition."""
        centre = self._sums[condition] / self.counts[condition]
        spread = self._products[condition] / self.counts[condition] - np.outer(centre, centre)
        mean, modes = self._model.runtime.mean(condition), self._model.runtime.modes(condition)
        mean, modes = mean.reshape(1, len(mean), -1), modes.reshape(len(modes), len(mean), -1)
        means, covariances = [], []
        for start in range(0, mean.shape[-1], _POINTS_A_STEP):
            shapes = np.concatenate([part[..., start : start + _POINTS_A_STEP] for part in (mean, modes)], dtype=float)
            means.append(np.tensordot(centre, shapes, 1))
            covariances.append(np.einsum("kip,kjp->ijp", shapes, np.tensordot(spread, shapes, 1)))
        return np.concatenate(means, -1), np.concatenate(covariances, -1)
