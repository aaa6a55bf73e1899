"""What each column of a log is for: times, a counter, signal quality or values."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.instruments.tables.cells import DAY
from flumecast.instruments.tables.table import Kind, Table
from flumecast.labels import SECONDS_IN, is_time, key, split_unit

_COUNTERS = ("counter", "frame", "seq", "record")
_NO_SIGNAL = ("", "row", "tt", "transittime", "correlation", "sample", "index", "scan", *_COUNTERS)
_SINCE_1970 = {9: "s", 12: "ms", 15: "us", 18: "ns"}  # by the power of ten of a present-day time


@dataclass(frozen=True)
class Columns:
    """Indices into a table's columns."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    time: list[int]  # these add up to the time; empty if rows are counted
    time_unit: str
    is_dated: bool
    signals: list[int]
    correlations: list[int]
    counter: int | None
    clocks: int  # how many groups of columns have times of their own


def assign(source: str, table: Table, first: Floats, options: LogOptions, clock: int, channels: int) -> Columns:
    """`first` holds the first rows. `clock` picks a group of columns; `channels` is the number of values expected."""
    width, labels = len(table.kinds), options.log_columns or table.labels
    if options.log_columns and len(labels) != width:
        raise FlumecastError(f"--log-columns gives {len(labels)} names, but {source} has {width} columns.")
    labels_of_all = [*labels, *[""] * width][:width]
    names, units = zip(*map(split_unit, labels_of_all), strict=True)
    keys = [key(name.partition("{")[0]) for name in names]  # Dantec numbers its groups: AT{2}
    numeric, dated = ([i for i, kind in enumerate(table.kinds) if kind is own] for own in (Kind.NUMBER, Kind.CLOCK))
    timed = [i for i in numeric if is_time(labels_of_all[i])]
    signals = [i for i in numeric if i not in timed and not (labels and keys[i] in _NO_SIGNAL)]
    clocks = 1
    if options.time_column:
        wanted = key(split_unit(options.time_column)[0])
        time = [i for i in range(width) if wanted in (keys[i], str(i + 1))][:1]
        if not time and wanted != "none":
            raise FlumecastError(f"{source} has no column {options.time_column!r}; it has {', '.join(names)}.")
    elif len(timed) > 1 and keys[timed[0]] == keys[timed[1]]:
        clocks, time = len(timed), [timed[clock]]
        signals = [i for i in signals if timed[clock] < i < [*timed, width][clock + 1]]
    elif timed or dated:
        date_and_time_apart = len(dated) > 1 and len(first) and (first[0, dated[:2]] < DAY).sum() == 1
        time = timed[:1] or dated[: 2 if date_and_time_apart else 1]
    else:
        time = [0] if not labels and _starts_with_times(first, len(numeric), channels) else []

    is_dated, unit = bool(set(time) & set(dated)), ""
    if time:
        power = int(np.log10(np.nanmax(first[:, time[0]], initial=1)))
        unit = options.log_time_unit or units[time[0]].lower() or (keys[time[0]] in SECONDS_IN and keys[time[0]]) or ""
        unit = "s" if is_dated else unit or _SINCE_1970.get(power, "")
    return Columns(
        names=names,
        units=units,
        time=time,
        time_unit=unit,
        is_dated=is_dated,
        signals=[i for i in signals if i not in time],
        correlations=[i for i in numeric if keys[i] == "correlation" and units[i] == "%"],
        counter=next((i for i in numeric if keys[i] in _COUNTERS), None),
        clocks=clocks,
    )


def _starts_with_times(first: Floats, columns: int, channels: int) -> bool:
    """A first column that rises is time: at once if there is a column to spare, else once it has risen for long."""
    enough = 1 if columns == channels + 1 else 50 if columns == channels else 5
    return columns > 1 and len(first) >= enough and bool((np.diff(first[:, 0]) > 0).all())
