"""A result as named arrays with units: what every file of one result is written from, and every Dataset made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flumecast.model import Geometry, Model, Status
from flumecast.model.samples.datasets import geometry_attributes, unit_attribute
from flumecast.model.samples.times import FRAMES

if TYPE_CHECKING:
    import xarray as xr

STATUS_NUMBERS = "0 ok, 1 degraded, 2 out of range, 3 no data"
Fact = str | int | float


class Variable(NamedTuple):
    """An array with a name for each of its axes. Its unit is "" if it is unknown, or if there is none."""

    dimensions: tuple[str, ...]
    values: NDArray[Any]
    unit: str = ""


def quantity(value: ArrayLike, unit: str = "") -> Variable:
    """One number."""
    return Variable((), np.asarray(value, float), unit)


@dataclass(frozen=True)
class Labelled:
    """`facts` hold for the whole, such as the model's digest."""

    coordinates: Mapping[str, Variable]
    variables: Mapping[str, Variable]
    facts: Mapping[str, Fact] = field(default_factory=dict)

    def everything(self) -> dict[str, Variable]:
        """The coordinates, and then the variables."""
        return {**self.coordinates, **self.variables}

    def units(self) -> dict[str, str]:
        """Those that are known, by variable."""
        return {name: variable.unit for name, variable in self.everything().items() if variable.unit}

    def to_dataset(self) -> xr.Dataset:
        """With the facts as its attributes."""
        import xarray as xr

        def described(variables: Mapping[str, Variable]) -> dict[str, Any]:
            return {name: (each.dimensions, each.values, attributes(name, each)) for name, each in variables.items()}

        return xr.Dataset(described(self.variables), described(self.coordinates), dict(self.facts))


def attributes(name: str, variable: Variable) -> dict[str, Any]:
    """What NetCDF and xarray say of a variable."""
    if name == "status":
        meanings = " ".join(map(str.lower, Status.__members__))
        return {"flag_values": np.arange(len(Status), dtype=np.int8), "flag_meanings": meanings}
    return unit_attribute(variable.unit)


def coordinates_of(geometry: Geometry) -> dict[str, Variable]:
    """Each with its own unit."""
    return {
        name: Variable((dimension,), values, geometry.coordinate_unit(name))
        for name, (dimension, values) in geometry.coordinates().items()
    }


def time_unit(model: Model) -> str:
    """Of the model's times."""
    return FRAMES if model.time_unit is None else model.time_unit


def model_facts(model: Model) -> dict[str, Fact]:
    """What every result says of where it came from."""
    return {"model_digest": model.digest, **geometry_attributes(model.grid)}
