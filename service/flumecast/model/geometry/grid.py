"""Where a field's values lie, and how to read one between grid points."""

import numpy as np
from numpy.typing import ArrayLike

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.frozen import Frozen


class Grid(Frozen):
    """Fields are `(component, y, x)` on ascending coordinates. A unit is "" where it is unknown."""

    components: tuple[str, ...]
    x: tuple[float, ...]
    y: tuple[float, ...]
    units: tuple[str, ...]  # one a component
    length_unit: str = ""
    y_down: bool = False  # y and v grow towards the bottom of the picture

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.components), len(self.y), len(self.x)

    @property
    def size(self) -> int:
        return len(self.components) * len(self.y) * len(self.x)

    def component_index(self, name: str) -> int:
        if name not in self.components:
            raise FlumecastError(f"There is no component {name!r}; the field has {', '.join(self.components)}.")
        return self.components.index(name)

    def stencil(self, x: ArrayLike, y: ArrayLike, fluid: Bools) -> tuple[Ints, Floats]:
        """Bilinear interpolation at points: flat `(y, x)` cells and weights, both `(point, 4)`.

        Corners outside `fluid` `(y, x)` are left out; a point with none left has NaN weights.
        """
        (left, right, across), (low, high, up) = _bracket("x", self.x, x), _bracket("y", self.y, y)
        cells = np.stack([row * len(self.x) + column for row in (low, high) for column in (left, right)], -1)
        weights = np.stack([a * b for a in (1 - up, up) for b in (1 - across, across)], -1) * fluid.ravel()[cells]
        total = weights.sum(-1, keepdims=True)
        # Weightless corners repeat the heaviest, so that a solid's NaN is never multiplied in.
        cells = np.where(weights > 0, cells, np.take_along_axis(cells, weights.argmax(-1)[:, None], -1))
        return cells, weights / np.where(total > 1e-6, total, np.nan)


def _bracket(name: str, axis: tuple[float, ...], at: ArrayLike) -> tuple[Ints, Ints, Floats]:
    points = np.atleast_1d(np.asarray(at, float))
    slack = 0.01 * (axis[-1] - axis[0]) / len(axis)  # for coordinates typed with few digits
    outside = ~((points >= axis[0] - slack) & (points <= axis[-1] + slack))
    if outside.any():
        raise FlumecastError(f"{name} = {points[outside][0]:g} is outside the field, {axis[0]:g} to {axis[-1]:g}.")
    position = np.interp(points, axis, np.arange(len(axis)))
    position = np.where(np.abs(position - position.round()) < 1e-3, position.round(), position)
    before = position.astype(int)
    return before, np.minimum(before + 1, len(axis) - 1), position - before
