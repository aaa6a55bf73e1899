"""The part of a field that somebody asked for: named layers, in a box."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from flumecast.analysis.cropping import Crop, CroppedGrid
from flumecast.analysis.labelled import Fact, Labelled, Variable, coordinates_of, model_facts, quantity, time_unit
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Geometry, Grid, Model, Status
from flumecast.model.geometry import derived
from flumecast.model.samples.datasets import geometry_attributes, output_columns

DECODE_BYTES = 2**23  # of fields; past this, a larger batch is no faster and leaves the cache
MOST_FRAMES_A_BATCH = 256  # however small the fields are, so that the first frame does not wait long for the last
HEADLINE = ("seq", "t", "time_unit", "status", "frames", "untrusted_frames", "model_digest")


def frames_per_decode(geometry: Geometry) -> int:
    """How many fields to decode at once."""
    return max(1, min(MOST_FRAMES_A_BATCH, DECODE_BYTES // (4 * geometry.size)))


def uncertainty_layers(geometry: Geometry) -> dict[str, str]:
    """The names of the layers that hold the standard deviation of the error, each with its component."""
    return {f"uncertainty_{component}": component for component in geometry.components}


class Cut(Crop):
    """Which layers are wanted, and where. By default, the components everywhere."""

    layers: str | None = Field(
        None,
        max_length=200,
        description="Components, `speed`, `vorticity`, `swirl`, `q` or `uncertainty`, with commas between",
    )


@dataclass(frozen=True)
class LayerStack:
    """Named layers on a part of the grid, with what is known of them: all that a file of one field holds."""

    grid: Grid  # its components are the layers
    values: Floats  # (layer, y, x)
    facts: Mapping[str, Any] = field(default_factory=dict)  # such as seq and status
    quantities: Mapping[str, Variable] = field(default_factory=dict)  # single numbers with units, such as t

    def layers(self) -> dict[str, Floats]:
        """Each layer's `(y, x)` values, by its name."""
        return dict(zip(self.grid.components, self.values, strict=True))

    def headline(self) -> dict[str, Any]:
        """What says which frames it is of, and whether to trust it."""
        known = dict(self.facts)
        if t := self.quantities.get("t"):
            known |= {"t": t.values.item(), "time_unit": t.unit}
        return {name: known[name] for name in HEADLINE if name in known}

    def labelled(self) -> Labelled:
        """The same for any geometry. Of the facts it keeps those that are one number or text."""
        layers = zip(self.grid.components, self.values, self.grid.units, strict=True)
        variables = {name: Variable(self.grid.dimensions, values, unit) for name, values, unit in layers}
        facts = {name: value for name, value in self.facts.items() if isinstance(value, Fact) and value != ""}
        return Labelled(
            coordinates_of(self.grid), {**self.quantities, **variables}, facts | geometry_attributes(self.grid)
        )


class FieldView:
    """A `Cut`, checked against a model, that is made of any of its fields.

    Attributes:
        grid: the points that are kept, with the layers as its components.
        computes: whether a cut takes more than copying.
        needs_frames: whether a layer belongs to a frame, and does not follow from its field.
    """

    def __init__(self, model: Model, cut: Cut) -> None:
        self._model = model
        self._cropped = CroppedGrid(model.grid, cut)
        units = layer_units(model.grid, cut.layers)
        names = list(units)
        self.grid = self._cropped.holding(units)
        self.computes = not set(names) <= set(model.components)
        of_field = derived.layer_units(model.grid)
        spreads = uncertainty_layers(model.grid)
        self._spread_components = {name: spreads[name] for name in names if name not in of_field}
        self.needs_frames = bool(self._spread_components)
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

    def stack(self, values: Floats, frame: Estimates, /, **more_facts: Any) -> LayerStack:
        """The `cut` of a `frame`, with its time, its outputs and how far it can be trusted."""
        model = self._model
        facts = {
            **more_facts,
            "status": Status(int(frame.status[0])).name.lower(),
            "condition": model.conditions[frame.condition[0]],
            **{name: float(getattr(frame, name)[0]) for name in ("misfit", "scale", "history")},
            **model_facts(model),
        }
        quantities = {
            "t": quantity(frame.t[0], time_unit(model)),
            "uncertainty": quantity(frame.uncertainty[0], model.grid.units[0]),
        }
        for name, (column, attributes) in output_columns(model.manifest, frame).items():
            quantities[name] = quantity(column[0], attributes.get("units", ""))
        return LayerStack(self.grid, values, facts, quantities)

    def _spreads(self, frame: Estimates | None) -> dict[str, Floats]:
        if frame is None:
            raise FlumecastError("Only a frame of a run has an uncertainty layer.")
        spread = self._model.runtime.spread(frame)[0]
        return {
            name: derived.component(self._model.grid, spread, component)
            for name, component in self._spread_components.items()
        }


def layer_units(geometry: Geometry, asked: str | None) -> dict[str, str]:
    """The unit of each layer in `asked`, which has commas between them; by default of the components."""
    of_field = derived.layer_units(geometry)
    spreads = uncertainty_layers(geometry)
    units = of_field | {name: of_field[spreads[name]] for name in spreads if name not in of_field}
    names = _layer_names(asked, geometry)
    for name in names:
        if name not in units:
            raise FlumecastError(f"There is no layer {name!r}; this model has {', '.join(units)}, uncertainty.")
    return {name: units[name] for name in names}


def _layer_names(asked: str | None, geometry: Geometry) -> list[str]:
    """Those in `asked`, in which "uncertainty" stands for one layer a component."""
    if not asked:
        return list(geometry.components)
    names: list[str] = []
    for name in map(str.strip, asked.split(",")):
        names.extend(uncertainty_layers(geometry) if name == "uncertainty" else [name])
    return names
