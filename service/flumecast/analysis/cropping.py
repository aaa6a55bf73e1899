"""Parts of a field that are given as text: a box with a stride, or the places of virtual probes."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.frozen import Frozen
from flumecast.model import Geometry, Grid

BOX_SLACK = 1e-3  # cells: a box typed with few digits still takes in the grid line that was meant


class Crop(Frozen):
    """Which grid points are wanted."""

    box: str | None = Field(None, max_length=200, description="`x0,x1,y0,y1`, in the grid's coordinates")
    stride: int = Field(1, ge=1, le=1_000_000, description="Keep every Nth column and row")


class CroppedGrid:
    """The points of a grid that a `Crop` keeps. There is at least one."""

    def __init__(self, grid: Grid, crop: Crop) -> None:
        box = _parse_numbers("box", crop.box, "x0,x1,y0,y1") if crop.box else [-np.inf, np.inf, -np.inf, np.inf]
        x0, x1, y0, y1 = box
        self._whole = grid
        self._rows = _lines_within("y", grid.y, (y0, y1), crop.stride)
        self._columns = _lines_within("x", grid.x, (x0, x1), crop.stride)

    def holding(self, units: Mapping[str, str]) -> Grid:
        """These points as a grid whose components are the layers named in `units`."""
        return self._whole.model_copy(
            update={
                "components": tuple(units),
                "units": tuple(units.values()),
                "x": self._whole.x[self._columns],
                "y": self._whole.y[self._rows],
            }
        )

    def stack(self, layers: Sequence[Floats]) -> Floats:
        """Float32 `(layer, y, x)` at these points, from `(y, x)` layers on the whole grid."""
        return np.stack([layer[self._rows, self._columns] for layer in layers], dtype=np.float32)


def parse_places(geometry: Geometry, points: Sequence[str]) -> Floats:
    """The places `(place, axis)` of virtual probes, each given as "x,y". They must lie in the field."""
    if not points:
        raise FlumecastError("Give at least one point, as point=x,y.")
    places = np.array([_parse_numbers("point", point, ",".join(geometry.axes)) for point in points])
    geometry.stencil(places, np.ones(geometry.n_points, bool))  # refuses a place outside
    return places


def _parse_numbers(name: str, text: str, form: str) -> list[float]:
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")) or np.isnan(numbers).any():
        raise FlumecastError(f"{name} is {text[:80]!r}; it must be the numbers {form}, with decimal points.")
    return numbers


def _lines_within(name: str, axis: tuple[float, ...], ends: tuple[float, float], stride: int) -> slice:
    low, high = ends
    slack = BOX_SLACK * (axis[-1] - axis[0]) / len(axis)
    start = bisect_left(axis, low - slack)
    stop = bisect_right(axis, high + slack)
    if start >= stop:
        extent = f"the grid's {name} runs from {axis[0]:g} to {axis[-1]:g}"
        raise FlumecastError(f"The box holds no grid point with {name} from {low:g} to {high:g}; {extent}.")
    return slice(start, stop, stride)
