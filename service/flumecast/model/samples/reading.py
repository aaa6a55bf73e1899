"""Samples from an array, in the channels' order, or from a table, by name."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError, listing
from flumecast.labels import conversion, is_time, key, split_unit
from flumecast.model.channels import Channel
from flumecast.model.samples.numbers import as_numbers, sample_array
from flumecast.model.samples.times import FRAMES, Receiver, sample_times

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

type Table = pd.DataFrame | xr.Dataset | xr.DataArray
type Samples = ArrayLike | Table


@dataclass(frozen=True)
class Column:
    """One column of a table, with the unit that its label or its attributes state."""

    label: str
    values: Any
    unit: str = ""


def is_labelled(data: object) -> bool:
    """Whether `data` is pandas' or xarray's. It cannot be if they have not been imported, which takes long."""
    if isinstance(data, np.ndarray):
        return False
    pandas = sys.modules.get("pandas")
    xarray = sys.modules.get("xarray")
    is_pandas = pandas is not None and isinstance(data, pandas.DataFrame)
    return is_pandas or (xarray is not None and isinstance(data, xarray.Dataset | xarray.DataArray))


def timed_samples(samples: Samples, t: ArrayLike | None, model: Receiver) -> tuple[Floats, Floats | None]:
    """`(time, channel)` values, and their times in the model's unit: `t`, else a table's own, else None."""
    times = None if t is None else sample_times(t, model.time_unit)
    if is_labelled(samples):
        if times is None:
            times = table_times(samples, model)
        samples = table_values(samples, model)
    values = sample_array(samples, len(model.channels))
    if times is not None and times.shape != values.shape[:1]:
        raise FlumecastError(f"There are {len(values)} samples and t has shape {times.shape}; give one time each.")
    return values, times


def table_values(table: Table, model: Receiver) -> Floats:
    """`(time, channel)`: each channel's column, found by its name and converted to its unit."""
    _, columns = _split_table(table)
    return _by_name(columns, model)


def table_times(table: Table, model: Receiver) -> Floats | None:
    """A table's times in the model's unit. Rows that are only counted come at the model's rate."""
    clock, _ = _split_table(table)
    if _counts_rows(clock):
        return as_numbers(clock.values, "The index") / model.rate
    if model.time_unit is None:
        return None  # a model that counts frames cannot place a time, so each row is one frame, as in a log
    return sample_times(clock.values, model.time_unit, clock.unit)


def table_clock(table: Table) -> Column | None:
    """A table's times as it has them; None if its rows are only counted."""
    clock, _ = _split_table(table)
    return None if _counts_rows(clock) else clock


def _split_table(table: Table) -> tuple[Column, list[Column]]:
    """What says when each row was taken (a column of times, or else the index), and the other columns."""
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        index = _column(table.index.name or "", table.index, {})
        columns = [_column(label, series, {}) for label, series in table.items()]
    else:
        index, columns = _xarray_columns(table)
    if not is_time(index.label):
        for column in columns:
            if is_time(column.label) or getattr(column.values.dtype, "kind", "") in "mM":
                return column, [other for other in columns if other is not column]
    return index, columns


def _column(label: Hashable, values: Any, attributes: Mapping[Any, Any]) -> Column:
    return Column(str(label), values, str(attributes.get("units") or split_unit(str(label))[1]))


def _xarray_columns(table: xr.Dataset | xr.DataArray) -> tuple[Column, list[Column]]:
    """Each variable along time is a column, and one with a second dimension gives a column for each of its labels."""
    import xarray as xr

    variables = {table.name: table} if isinstance(table, xr.DataArray) else dict(table.data_vars)
    dimensions = [dimension for variable in variables.values() for dimension in variable.dims]
    if not dimensions:
        raise FlumecastError("The samples have no variable along time.")
    time = next((dimension for dimension in dimensions if is_time(str(dimension))), dimensions[0])
    others = {name: coordinate for name, coordinate in table.coords.items() if name != time and is_time(str(name))}
    columns = []
    for name, variable in (variables | others).items():
        if variable.dims == (time,):
            columns.append(_column(name, variable.values, variable.attrs))
        elif variable.ndim == 2 and time in variable.dims:
            by_label = variable.transpose(..., time)
            labels = by_label[by_label.dims[0]].values
            columns += [_column(label, row, variable.attrs) for label, row in zip(labels, by_label.values, strict=True)]
    index_label = time if time in table.coords else ""
    return _column(index_label, table[time].values, table[time].attrs), columns


def _by_name(columns: list[Column], model: Receiver) -> Floats:
    """Columns that are only numbered from 0 are taken in order, as an array's are."""
    if [column.label for column in columns] != [str(number) for number in range(len(model.channels))]:
        named: dict[str, list[Column]] = {}
        for column in columns:
            for spelling in {key(column.label), key(split_unit(column.label)[0])}:
                named.setdefault(spelling, []).append(column)
        columns = [_column_of(channel, named.get(key(channel.name), []), columns) for channel in model.channels]
    return np.column_stack(
        [_readings(column, channel) for column, channel in zip(columns, model.channels, strict=True)]
    )


def _column_of(channel: Channel, alike: list[Column], columns: list[Column]) -> Column:
    found = [column for column in alike if column.label == channel.name] or alike
    if len(found) > 1:
        raise FlumecastError(f"{len(found)} columns fit the channel {channel.name}. Keep one of them.")
    if not found:
        labels = listing([column.label for column in columns])
        raise FlumecastError(
            f"The samples have no column {channel.name}; they have {labels}. Name the columns after "
            "`model.channels`, with NaN for a probe that is missing, or give an array in that order."
        )
    return found[0]


def _readings(column: Column, channel: Channel) -> Floats:
    factor = conversion(column.unit, channel.unit)
    if factor is None:
        raise FlumecastError(f"{column.label} is in {column.unit}, but its channel in {channel.unit}. Convert it.")
    return factor * as_numbers(column.values, f"Column {column.label}")


def _counts_rows(clock: Column) -> bool:
    is_plain_index = clock.values.dtype.kind in "iu" and not is_time(clock.label) and not clock.unit
    return is_plain_index or clock.unit == FRAMES
