"""What each column of a log is for: times, a counter, signal quality or values."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.instruments.tables.dates import DAY
from flumecast.instruments.tables.table import Kind, TableLayout
from flumecast.labels import SECONDS_IN, is_time, key, split_unit, ungrouped_key

# Without a header, a first column is time once it has risen for this many rows:
RISING_ROWS_IF_SPARE = 1  # if there is one column more than there are channels
RISING_ROWS_IF_NEEDED = 50  # if it would leave a channel without a column
RISING_ROWS = 5  # otherwise
LEAST_STEADY_SHARE = 0.9  # of a spare column's steps that must not fall: a clock may be coarse, or be set back

_COUNTERS = ("counter", "frame", "seq", "record")
_NOT_SIGNALS = ("", "row", "tt", "transittime", "correlation", "sample", "index", "scan", *_COUNTERS)
_UNIT_SINCE_1970 = {9: "s", 12: "ms", 15: "us", 18: "ns"}  # by the power of ten of a present-day time


@dataclass(frozen=True)
class ColumnRoles:
    """Each column's name and unit, and indices of the columns with each role."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    time: list[int]  # these add up to the time; empty if rows are counted
    time_unit: str
    is_dated: bool  # the time is a date or a time of day
    signals: list[int]
    correlations: list[int]
    counter: int | None
    n_groups: int  # of columns with times of their own


def assign_roles(
    source: str, table: TableLayout, first_rows: Floats, options: LogOptions, *, group: int, expected_values: int
) -> ColumnRoles:
    """`group` picks one of several columns of times, with the columns that follow it."""
    width = len(table.kinds)
    has_labels = bool(options.log_columns or table.labels)
    labels = _labels(source, table, options)
    names, units = zip(*map(split_unit, labels), strict=True)
    keys = [ungrouped_key(name) for name in names]

    numeric = [column for column in range(width) if table.kinds[column] is Kind.NUMBER]
    dated = [column for column in range(width) if table.kinds[column] is Kind.CLOCK]
    timed = [column for column in numeric if is_time(labels[column])]
    signals = [column for column in numeric if column not in timed]
    if has_labels:
        signals = [column for column in signals if keys[column] not in _NOT_SIGNALS]

    n_groups = 1
    if options.time_column:
        time = _chosen_time(source, options.time_column, names)
    elif len(timed) > 1 and keys[timed[0]] == keys[timed[1]]:
        n_groups = len(timed)
        time = [timed[group]]
        group_end = [*timed, width][group + 1]
        signals = [column for column in signals if timed[group] < column < group_end]
    elif timed:
        time = timed[:1]
    elif dated:
        time = dated[:2] if _are_date_and_time(first_rows, dated[:2]) else dated[:1]
    elif not has_labels and _starts_with_times(first_rows, len(numeric), expected_values):
        time = [0]
    else:
        time = []

    is_dated = any(column in dated for column in time)
    if is_dated:
        time_unit = "s"
    elif time:
        time_unit = options.log_time_unit or _time_unit(labels[time[0]], first_rows[:, time[0]])
    else:
        time_unit = ""
    return ColumnRoles(
        names=names,
        units=units,
        time=time,
        time_unit=time_unit,
        is_dated=is_dated,
        signals=[column for column in signals if column not in time],
        correlations=[column for column in numeric if keys[column] == "correlation" and units[column] == "%"],
        counter=next((column for column in numeric if keys[column] in _COUNTERS), None),
        n_groups=n_groups,
    )


def _labels(source: str, table: TableLayout, options: LogOptions) -> list[str]:
    """One for each column; "" where it has none."""
    width = len(table.kinds)
    if options.log_columns and len(options.log_columns) != width:
        raise FlumecastError(
            f"`log_columns=` gives {len(options.log_columns)} names, but {source} has {width} columns."
        )
    labels = list(options.log_columns or table.labels)[:width]
    return labels + [""] * (width - len(labels))


def _chosen_time(source: str, time_column: str, names: tuple[str, ...]) -> list[int]:
    wanted = key(split_unit(time_column)[0])
    for column, name in enumerate(names):
        if wanted in (ungrouped_key(name), str(column + 1)):
            return [column]
    if wanted != "none":
        raise FlumecastError(f"{source} has no column {time_column!r}; it has {', '.join(names)}.")
    return []


def _are_date_and_time(first_rows: Floats, columns: list[int]) -> bool:
    """Whether just one of two columns is a time of day."""
    return len(columns) == 2 and len(first_rows) > 0 and (first_rows[0, columns] < DAY).sum() == 1


def _starts_with_times(first_rows: Floats, n_columns: int, expected_values: int) -> bool:
    by_spare_columns = {1: RISING_ROWS_IF_SPARE, 0: RISING_ROWS_IF_NEEDED}
    enough = by_spare_columns.get(n_columns - expected_values, RISING_ROWS)
    if n_columns < 2 or len(first_rows) < enough:
        return False
    steps = np.diff(first_rows[:, 0])
    is_faulty_clock = (steps > 0).any() and np.mean(steps >= 0) >= LEAST_STEADY_SHARE
    return bool((steps > 0).all() or (is_faulty_clock and enough == RISING_ROWS_IF_SPARE))


def _time_unit(label: str, times: Floats) -> str:
    """From the label's unit, or a name such as "millis", or else the size of times that count from 1970."""
    name, unit = split_unit(label)
    if unit:
        return unit.lower()
    if ungrouped_key(name) in SECONDS_IN:
        return ungrouped_key(name)
    return _UNIT_SINCE_1970.get(int(np.log10(np.nanmax(times, initial=1))), "")
