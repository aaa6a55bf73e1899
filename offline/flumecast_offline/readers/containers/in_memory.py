"""Datasets and numpy arrays as the stores that their files would be, so that both are read by the same code."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flumecast.errors import FlumecastError
from flumecast.field_options import DEFAULT_OPTIONS, ReadOptions
from flumecast_offline.readers import roles
from flumecast_offline.readers.containers.store import ArrayStore, Variable, is_numeric, stack_numbered

if TYPE_CHECKING:
    import xarray as xr

UNNAMED = "field"  # the component's name, if an array without a name has only one
_USUAL_DIMENSIONS = {3: ("time", "y", "x"), 4: ("time", "component", "y", "x")}


def array_store(array: NDArray[Any], options: ReadOptions) -> ArrayStore:
    """`array` is `(time, component, y, x)` or `(time, y, x)`, unless `options` give its axes."""
    if not is_numeric(array):
        raise FlumecastError(f"It has shape {array.shape} and type {array.dtype}, but fields are real numbers.")
    dims = () if options.axes else _USUAL_DIMENSIONS.get(array.ndim, ())
    data = _UnmaskedArray(array) if isinstance(array, np.ma.MaskedArray) else array
    return ArrayStore({UNNAMED: Variable(data, dims)})


def dataset_store(data: xr.Dataset | xr.DataArray) -> ArrayStore:
    """Only times are loaded here. Other values stay where they are until their frames are read."""
    dataset = _as_dataset(data)
    variables = {}
    for name, labelled in dataset.variables.items():
        stored = _as_stored(labelled)
        if is_numeric(stored):
            dims = tuple(map(str, stored.dims))
            variables[str(name)] = Variable(_LazyArray(stored), dims, stored.attrs, _chunks(stored))
    return ArrayStore(stack_numbered(variables), {str(name): value for name, value in dataset.attrs.items()})


def _as_dataset(data: xr.Dataset | xr.DataArray) -> xr.Dataset:
    """An axis that is labelled with the names of components is split by them, whatever their order."""
    import xarray as xr

    dataset = data
    if isinstance(dataset, xr.DataArray):
        dataset = dataset.to_dataset(name=UNNAMED if dataset.name is None else dataset.name, promote_attrs=True)
    for dimension in dataset.dims:
        labels = dataset[dimension].values
        packed = [name for name, variable in dataset.data_vars.items() if dimension in variable.dims]
        if len(packed) == 1 and labels.dtype.kind in "OU" and roles.components(list(map(str, labels)), DEFAULT_OPTIONS):
            array = dataset[packed[0]]
            components = {str(label): array.isel({dimension: at}, drop=True) for at, label in enumerate(labels)}
            return dataset.drop_dims([dimension]).assign(components)
    return dataset


def _as_stored(variable: xr.Variable[Any, Any]) -> xr.Variable[Any, Any]:
    """Dates and durations become numbers with a unit, as xarray would write them."""
    from xarray.conventions import encode_cf_variable

    may_be_times = variable.dtype.kind in "mMO" and variable.ndim <= 1  # other calendars' dates are objects
    return encode_cf_variable(variable.to_base_variable().compute()) if may_be_times else variable


def _chunks(variable: xr.Variable[Any, Any]) -> tuple[int, ...] | None:
    """Dask's chunks, or those of the file behind a variable that was opened lazily."""
    if variable.chunks:
        return tuple(max(lengths) for lengths in variable.chunks)
    on_disk = variable.encoding.get("preferred_chunks")
    return tuple(on_disk.get(dimension, 1) for dimension in variable.dims) if on_disk else None


class _LazyArray:
    """Loads or computes only the part of an xarray variable that is asked for."""

    def __init__(self, variable: xr.Variable[Any, Any]) -> None:
        self.variable = variable
        self.shape = variable.shape
        self.dtype = variable.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        return self.variable[index].values


class _UnmaskedArray:
    """Gives NaN for what is masked, a part at a time."""

    def __init__(self, array: np.ma.MaskedArray[Any, Any]) -> None:
        self.array = array
        self.shape = array.shape
        self.dtype = array.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        part = self.array[index]
        return np.where(np.ma.getmaskarray(part), np.nan, part.data)
