"""A plane, rectangular grid, whose spacing may vary."""

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model.geometry.interface import Geometry

EDGE_SLACK = 0.01  # cells: a place typed with few digits may lie just past the edge
ON_A_LINE = 1e-3  # cells: a place this near a grid line is on it, so that its neighbours take no part
SAME_PLACE = 0.05  # cells: two programs round one grid's coordinates differently
LEAST_WEIGHT = 1e-6  # with less of its weight in the fluid, a place is inside a solid


class Grid(Geometry):
    """Fields are `(component, y, x)` on ascending coordinates."""

    x: tuple[float, ...]
    y: tuple[float, ...]

    def __repr__(self) -> str:
        extents = f"x {self.x[0]:g} to {self.x[-1]:g}, y {self.y[0]:g} to {self.y[-1]:g} {self.length_unit}"
        return f"<Grid: {self.describe()}; {extents.strip()}>"

    __str__ = __repr__

    @property
    def dimensions(self) -> tuple[str, ...]:
        return "y", "x"

    @property
    def point_shape(self) -> tuple[int, ...]:
        return len(self.y), len(self.x)

    def coordinates(self) -> dict[str, tuple[str, Floats]]:
        return {"y": ("y", np.array(self.y)), "x": ("x", np.array(self.x))}

    def positions(self) -> Floats:
        x, y = np.meshgrid(self.x, self.y)
        return np.column_stack((x.ravel(), y.ravel()))

    def weights(self) -> Floats:
        """As in the trapezoidal rule."""
        return np.outer(_widths(self.y), _widths(self.x)).ravel()

    def stencil(self, places: Floats, fluid: Bools) -> tuple[Ints, Floats]:
        """Bilinear, from four corners."""
        left, right, across = _bracket("x", self.x, places[:, 0])
        low, high, up = _bracket("y", self.y, places[:, 1])
        corners = np.stack([row * len(self.x) + column for row in (low, high) for column in (left, right)], -1)
        weights = np.stack([in_y * in_x for in_y in (1 - up, up) for in_x in (1 - across, across)], -1)
        weights = weights * fluid[corners]
        # Weightless corners repeat the heaviest, so that a solid's NaN is never multiplied in.
        heaviest = np.take_along_axis(corners, weights.argmax(-1)[:, None], -1)
        corners = np.where(weights > 0, corners, heaviest)
        total = weights.sum(-1, keepdims=True)
        return corners, weights / np.where(total > LEAST_WEIGHT, total, np.nan)

    def derivative(self, values: Floats, axis: str) -> Floats:
        """Second order, but one-sided beside a solid or an edge."""
        if axis == "x":
            return _slope(values, self.x)
        return _slope(values.swapaxes(-1, -2), self.y).swapaxes(-1, -2)

    def describe_points(self) -> str:
        return f"{len(self.y)} by {len(self.x)} points"

    def displacement(self, other: Geometry) -> str:
        if not isinstance(other, Grid):
            return "only one is a plane grid"
        for name, line, other_line in (("x", self.x, other.x), ("y", self.y, other.y)):
            if line != other_line and not np.allclose(line, other_line, rtol=0, atol=SAME_PLACE * _cell(line)):
                return (
                    f"{name} runs from {line[0]:g} to {line[-1]:g} in one "
                    f"and from {other_line[0]:g} to {other_line[-1]:g} in the other"
                )
        return ""


def _cell(line: tuple[float, ...]) -> float:
    return (line[-1] - line[0]) / len(line)


def _widths(line: tuple[float, ...]) -> Floats:
    steps = np.diff(line, prepend=line[0], append=line[-1])
    return np.asarray((steps[:-1] + steps[1:]) / 2)


def _bracket(name: str, line: tuple[float, ...], places: Floats) -> tuple[Ints, Ints, Floats]:
    """The grid lines before and after each place, and how far from the one to the other it lies."""
    slack = EDGE_SLACK * _cell(line)
    outside = ~((places >= line[0] - slack) & (places <= line[-1] + slack))
    if outside.any():
        raise FlumecastError(f"{name} = {places[outside][0]:g} is outside the field, {line[0]:g} to {line[-1]:g}.")
    position = np.interp(places, line, np.arange(len(line)))
    position = np.where(np.abs(position - position.round()) < ON_A_LINE, position.round(), position)
    before = position.astype(int)
    return before, np.minimum(before + 1, len(line) - 1), position - before


def _slope(values: Floats, line: tuple[float, ...]) -> Floats:
    """Along the last axis."""
    steps = np.diff(line, prepend=np.nan, append=np.nan).astype(values.dtype)
    slopes = np.diff(values, prepend=values[..., :1], append=values[..., -1:]) / steps
    behind = slopes[..., :-1]
    ahead = slopes[..., 1:]
    central = (behind * steps[1:] + ahead * steps[:-1]) / (steps[1:] + steps[:-1])
    return np.where(np.isnan(behind), ahead, np.where(np.isnan(ahead), behind, central))
