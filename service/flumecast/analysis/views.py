"""The part of a field that somebody asked for: named layers, in a box."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from flumecast.analysis.cropping import Crop, CroppedGrid
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Geometry, Grid, Model
from flumecast.model.geometry import derived

DECODE_BYTES = 2**23  # of fields; past this, a larger batch is no faster and leaves the cache
MOST_FRAMES_A_BATCH = 256  # however small the fields are, so that the first frame does not wait long for the last


def frames_per_decode(geometry: Geometry) -> int:
    """How many fields to decode at once."""
    return max(1, min(MOST_FRAMES_A_BATCH, DECODE_BYTES // (4 * geometry.size)))


def uncertainty_layers(geometry: Geometry) -> dict[str, str]:
    """The names of the layers that hold the standard deviation of the error, each with its component."""
    return {f"uncertainty_{component}": component for component in geometry.components}


class Cut(Crop):
    """Which layers are wanted, and where. By default, the components everywhere."""

    layers: str | None = Field(
        None, max_length=200, description="Components, `speed`, `vorticity` or `uncertainty`, with commas between"
    )


@dataclass(frozen=True)
class LayerStack:
    """Named layers on a part of the grid, with what is known of them: all that a file of one field holds."""

    grid: Grid  # its components are the layers
    values: Floats  # (layer, y, x)
    facts: Mapping[str, Any] = field(default_factory=dict)  # such as seq, t and status

    def layers(self) -> dict[str, Floats]:
        """Each layer's `(y, x)` values, by its name."""
        return dict(zip(self.grid.components, self.values, strict=True))

    def headline(self) -> dict[str, Any]:
        """The facts that say which frame it is, and whether to trust it."""
        return {name: self.facts[name] for name in ("seq", "t", "status") if name in self.facts}

    def numeric_facts(self) -> dict[str, float]:
        """The facts that are single numbers, as doubles, which hold any seq exactly."""
        return {name: float(value) for name, value in self.facts.items() if isinstance(value, int | float)}

    def text_facts(self) -> dict[str, str]:
        """The facts that are text."""
        return {name: value for name, value in self.facts.items() if isinstance(value, str) and value}


class FieldView:
    """A `Cut`, checked against a model, that is made of any of its fields.

    Attributes:
        grid: the points that are kept, with the layers as its components.
        computes: whether a cut takes more than copying.
    """

    def __init__(self, model: Model, cut: Cut) -> None:
        self._model = model
        self._cropped = CroppedGrid(model.grid, cut)
        field_units = derived.layer_units(model.grid)
        spreads = uncertainty_layers(model.grid)
        units = field_units | {name: field_units[spreads[name]] for name in spreads if name not in field_units}

        names = _layer_names(cut.layers, model.grid)
        for name in names:
            if name not in units:
                raise FlumecastError(f"There is no layer {name!r}; this model has {', '.join(units)}, uncertainty.")
        self.grid = self._cropped.holding({name: units[name] for name in names})
        self.computes = not set(names) <= set(model.components)
        self._spread_components = {name: spreads[name] for name in names if name not in field_units}
        self._is_whole = self.grid == model.grid

    def cut(self, field: Floats, frame: Estimates | None = None) -> Floats:
        """`(layer, y, x)` from one whole field. Uncertainty needs its `frame`, as estimates of length one."""
        if self._is_whole:
            return field
        spreads = self._spreads(frame) if self._spread_components else {}
        layers = [
            spreads[name] if name in spreads else derived.layer(self._model.grid, field, name)
            for name in self.grid.components
        ]
        return self._cropped.stack(layers)

    def cuts(self, frames: Estimates) -> Iterator[Floats]:
        """The `cut` of each frame, decoded in bounded batches."""
        step = frames_per_decode(self._model.grid)
        for start in range(0, len(frames), step):
            for row, whole in enumerate(self._model.decode(frames[start : start + step]), start):
                yield self.cut(whole, frames[row : row + 1])

    def _spreads(self, frame: Estimates | None) -> dict[str, Floats]:
        if frame is None:
            raise FlumecastError("Only a frame of a run has an uncertainty layer.")
        spread = self._model.runtime.spread(frame)[0]
        return {
            name: derived.component(self._model.grid, spread, component)
            for name, component in self._spread_components.items()
        }


def _layer_names(asked: str | None, geometry: Geometry) -> list[str]:
    """Those in `asked`, in which "uncertainty" stands for one layer a component."""
    if not asked:
        return list(geometry.components)
    names: list[str] = []
    for name in map(str.strip, asked.split(",")):
        names.extend(uncertainty_layers(geometry) if name == "uncertainty" else [name])
    return names
