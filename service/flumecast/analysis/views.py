"""The part of a frame that somebody asked for: layers in a box, a few points, or the coefficients."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Grid, Model
from flumecast.model.geometry import derived
from flumecast.server.runs.decoder import batch_size
from flumecast.server.settings import MAX_POINTS

Points = Annotated[list[str], Field(max_length=MAX_POINTS, description="`x,y`; repeat it for more points")]


class Query(BaseModel):
    """A misspelt parameter is refused, since ignoring it would give another answer than was meant."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Crop(Query):
    box: str | None = Field(None, max_length=200, description="`x0,x1,y0,y1`, in the grid's coordinates")
    stride: int = Field(1, ge=1, le=1_000_000, description="Keep every Nth column and row")


class Cut(Crop):
    layers: str | None = Field(
        None, max_length=200, description="Components, `speed`, `vorticity` or `uncertainty`, with commas between"
    )


@dataclass(frozen=True)
class Picture:
    """Named layers on a part of the grid."""

    grid: Grid  # its components are the layers
    values: Floats  # (layer, y, x)


class Window:
    def __init__(self, grid: Grid, crop: Crop) -> None:
        x0, x1, y0, y1 = _numbers("box", crop.box, "x0,x1,y0,y1") if crop.box else [-np.inf, np.inf] * 2
        self._grid = grid
        self.rows, self.columns = _within("y", grid.y, y0, y1, crop.stride), _within("x", grid.x, x0, x1, crop.stride)

    def grid(self, units: dict[str, str]) -> Grid:
        """The cropped grid, for layers with these units."""
        x, y = self._grid.x[self.columns], self._grid.y[self.rows]
        return self._grid.model_copy(
            update={"components": tuple(units), "units": tuple(units.values()), "x": x, "y": y}
        )


class FieldView:
    def __init__(self, model: Model, cut: Cut) -> None:
        self._model, self._window = model, Window(model.grid, cut)
        own = dict(zip(model.components, model.grid.units, strict=True))
        self._spreads = {f"uncertainty_{name}": index for index, name in enumerate(own)}
        units = dict(zip(self._spreads, own.values(), strict=True))
        if derived.has_velocity(model.grid):
            units |= {"speed": own["u"], "vorticity": derived.vorticity_unit(model.grid)}
        units = own | units | own
        asked = [name.strip() for name in cut.layers.split(",")] if cut.layers else list(own)
        names = [each for name in asked for each in (self._spreads if name == "uncertainty" else [name])]
        if unknown := [name for name in names if name not in units]:
            raise FlumecastError(f"There is no layer {unknown[0]!r}; this model has {', '.join(units)}, uncertainty.")
        self.grid = self._window.grid({name: units[name] for name in names})
        self.computes = not own.keys() >= set(names)  # more than copying
        self.uncertain = any(name in self._spreads for name in names)
        self._whole = self.grid == model.grid

    def cut(self, field: Floats, frame: Estimates | None = None) -> Floats:
        """`(layer, y, x)` from one whole field. Uncertainty needs its `frame`."""
        if self._whole:
            return field
        if self.uncertain and frame is None:
            raise FlumecastError("Only a frame of a run has an uncertainty layer.")
        spread = self._model.runtime.spread(frame)[0] if self.uncertain and frame is not None else field
        layers = (self._layer(name, field, spread) for name in self.grid.components)
        return np.stack([layer[self._window.rows, self._window.columns] for layer in layers], dtype=np.float32)

    def picture(self, field: Floats, frame: Estimates | None = None) -> Picture:
        return Picture(self.grid, self.cut(field, frame))

    def pictures(self, frames: Estimates) -> Iterator[tuple[Estimates, Picture]]:
        """Each frame with its picture, decoded in bounded batches."""
        step = batch_size(self._model)
        for start in range(0, len(frames), step):
            for row, field in enumerate(self._model.decode(frames[start : start + step]), start):
                yield (frame := frames[row : row + 1]), self.picture(field, frame)

    def _layer(self, name: str, field: Floats, spread: Floats) -> Floats:
        if name in self._model.components:
            return np.asarray(field[self._model.components.index(name)])
        if name in self._spreads:
            return np.asarray(spread[self._spreads[name]])
        return (derived.speed if name == "speed" else derived.vorticity)(self._model.grid, field)


def coordinates(model: Model, points: list[str]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The x and y of virtual probes, which must lie in the field."""
    if not points:
        raise FlumecastError("Give at least one point, as point=x,y.")
    x, y = zip(*(_numbers("point", point, "x,y") for point in points), strict=True)
    model.grid.stencil(np.column_stack((x, y)), np.ones(model.grid.n_points, bool))
    return x, y


def _numbers(name: str, text: str, form: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")) or np.isnan(numbers).any():
        raise FlumecastError(f"{name} is {text[:80]!r}; it must be the numbers {form}, with decimal points.")
    return numbers


def _within(name: str, axis: tuple[float, ...], low: float, high: float, stride: int) -> slice:
    slack = 1e-3 * (axis[-1] - axis[0]) / len(axis)  # for coordinates typed with few digits
    start, stop = bisect_left(axis, low - slack), bisect_right(axis, high + slack)
    if start >= stop:
        extent = f"the grid's {name} runs from {axis[0]:g} to {axis[-1]:g}"
        raise FlumecastError(f"The box holds no grid point with {name} from {low:g} to {high:g}; {extent}.")
    return slice(start, stop, stride)
