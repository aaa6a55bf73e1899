"""Fields as xarray Datasets, and the attributes that NetCDF files share with them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.labels import conversion
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.estimates import Estimates, Health, Status
from flumecast.model.geometry.interface import Geometry
from flumecast.model.output import UNCERTAINTY
from flumecast.model.samples.numbers import as_numbers
from flumecast.model.samples.reading import Column
from flumecast.model.samples.times import FRAMES

if TYPE_CHECKING:
    import xarray as xr

Attributes = dict[str, Any]
SAME_COORDINATE = 0.05  # of the least spacing: files round their coordinates


def unit_attribute(unit: str | None) -> Attributes:
    """An unknown unit gets none."""
    return {"units": unit} if unit else {}


def time_attributes(time_unit: str | None) -> Attributes:
    """Of the coordinate `time`."""
    return unit_attribute(FRAMES if time_unit is None else time_unit)


def geometry_attributes(geometry: Geometry) -> Attributes:
    """Of a whole file or Dataset: what its coordinates cannot say."""
    return {"y_direction": "down" if geometry.y_down else "up"}


def trust_attributes(manifest: Manifest) -> dict[str, Attributes]:
    """Of each column of `Estimates` that goes beside the fields, by its name."""
    return {
        "status": _flag_attributes(map(str.lower, Status.__members__)),
        "condition": _flag_attributes(manifest.conditions),
        "misfit": {"long_name": "how unlike the training flow the samples are; over 1 is out of range"},
        "uncertainty": {"long_name": "expected r.m.s. error of the field", **unit_attribute(manifest.grid.units[0])},
        "history": {"long_name": "share of the model's memory that was filled"},
    }


def _flag_attributes(names: Iterable[str]) -> Attributes:
    words = [name.replace(" ", "_") for name in names]
    return {"flag_values": np.arange(len(words), dtype=np.uint8), "flag_meanings": " ".join(words)}


def output_columns(manifest: Manifest, estimates: Estimates) -> dict[str, tuple[Floats, Attributes]]:
    """Each output and its uncertainty, `(frame,)`, by the name that it has in a file or a Dataset."""
    columns = {}
    for index, output in enumerate(manifest.outputs):
        unit = unit_attribute(output.unit)
        of_error = {"long_name": f"standard deviation of the error of {output.name}"}
        columns[output.name] = estimates.outputs[:, index], {"long_name": output.description or output.name} | unit
        columns[output.name + UNCERTAINTY] = estimates.output_uncertainty[:, index], of_error | unit
    return columns


def field_dataset(manifest: Manifest, fields: Floats | None, estimates: Estimates, clock: Column | None) -> xr.Dataset:
    """Any `fields` `(frame, *shape)`, the outputs, and how far to trust each, on `clock` or the estimates' times."""
    import xarray as xr

    geometry: Geometry = manifest.grid
    variables: dict[str, Any] = {
        name: (("time", *geometry.dimensions), fields[:, index], unit_attribute(geometry.units[index]))
        for index, name in enumerate(geometry.components)
        if fields is not None
    }
    variables |= {name: ("time", *column) for name, column in output_columns(manifest, estimates).items()}
    for name, attributes in trust_attributes(manifest).items():
        variables[name] = ("time", getattr(estimates, name), attributes)
    variables["health"] = (("time", "channel"), estimates.health, _flag_attributes(map(str.lower, Health.__members__)))

    coordinates: dict[str, Any] = {
        name: (dimension, values, unit_attribute(geometry.coordinate_unit(name)))
        for name, (dimension, values) in geometry.coordinates().items()
        if fields is not None
    }
    coordinates["channel"] = [channel.name for channel in manifest.channels]
    if clock is None:
        coordinates["time"] = ("time", estimates.t, time_attributes(manifest.time_unit))
    elif clock.values.dtype.kind in "iuf":
        coordinates["time"] = ("time", np.asarray(clock.values), unit_attribute(clock.unit or manifest.time_unit))
    else:
        coordinates["time"] = ("time", getattr(clock.values, "array", clock.values))  # keeps a time zone
    return xr.Dataset(variables, coordinates, geometry_attributes(geometry) | {"lead": manifest.lead})


def field_array(fields: Any, geometry: Geometry) -> Floats:
    """An array of fields `(time, *shape)`, checked. A field of one component may lack that axis."""
    values = as_numbers(fields, "Fields", np.float32)
    if values.shape[1:] != geometry.shape and (1, *values.shape[1:]) != geometry.shape:
        axes = ", ".join(("time", "component", *geometry.dimensions))
        needed = ", ".join(map(str, geometry.shape))
        raise FlumecastError(f"Fields have shape {values.shape}; this model needs ({axes}) = (any, {needed}).")
    return values.reshape(len(values), *geometry.shape)


def dataset_fields(data: xr.Dataset | xr.DataArray, geometry: Geometry) -> tuple[Floats, xr.DataArray]:
    """The fields `(time, *shape)` of a Dataset on `geometry`, whatever the order of its axes, and their times."""
    import xarray as xr

    if not isinstance(data, xr.Dataset | xr.DataArray):
        raise FlumecastError(f"Fields must be a Dataset or an array, not a {type(data).__name__}.")
    dataset = data.to_dataset(name=data.name or geometry.components[0]) if isinstance(data, xr.DataArray) else data
    if lacking := {*geometry.components, *geometry.coordinates()} - set(map(str, dataset.variables)):
        raise FlumecastError(f"The fields have no {min(lacking)!r}; this model has {geometry.describe()}.")
    dataset = dataset[list(geometry.components)]
    for name, (dimension, expected) in geometry.coordinates().items():
        dataset = dataset.sortby(name) if name == dimension else dataset
        _require_coordinate(name, dataset[name].values, expected)
    others = [dimension for dimension in dataset.dims if dimension not in geometry.dimensions]
    if len(others) != 1:
        raise FlumecastError(f"The fields need one dimension of time beside {geometry.dimensions}; they have {others}.")

    components = []
    for name, unit in zip(geometry.components, geometry.units, strict=True):
        variable = dataset[name].transpose(others[0], *geometry.dimensions)
        factor = conversion(variable.attrs.get("units", ""), unit)
        if factor is None:
            raise FlumecastError(f"{name} is in {variable.attrs['units']}, but the model's in {unit}. Convert it.")
        components.append(np.float32(factor) * as_numbers(variable.values, name, np.float32))
    return np.stack(components, 1), dataset[others[0]]


def _require_coordinate(name: str, given: Floats, expected: Floats) -> None:
    slack = SAME_COORDINATE * np.diff(np.unique(expected)).min(initial=np.inf)
    if given.shape != expected.shape or not np.allclose(given, expected, rtol=0, atol=slack):
        raise FlumecastError(
            f"The fields have {given.size} values of {name} from {given.min():g} to {given.max():g}; "
            f"the model has {expected.size} from {expected.min():g} to {expected.max():g}."
        )


def sample_dataset(manifest: Manifest, samples: Floats, time: xr.DataArray) -> xr.Dataset:
    """`samples` `(time, channel)` with a variable for each channel, along `time`."""
    import xarray as xr

    if time.dtype.kind in "iu" and "units" not in time.attrs:  # as the readers take them, these count frames
        time = time.assign_attrs(units=FRAMES)
    variables = {
        channel.name: (time.dims, column, unit_attribute(channel.unit))
        for channel, column in zip(manifest.channels, samples.T, strict=True)
    }
    return xr.Dataset(variables, {time.name: time.variable})
