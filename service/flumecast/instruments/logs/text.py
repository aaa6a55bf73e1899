"""Turns a log's lines into timed rows, in whatever portions they come: a file's blocks or a live source's lines."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.logs.columns import Columns, assign
from flumecast.instruments.logs.headers import Format, recognise
from flumecast.instruments.options import LogOptions, numbers
from flumecast.instruments.tables.cells import DAY
from flumecast.instruments.tables.table import HEAD_LINES
from flumecast.instruments.track import Column, Note, Rows, Track, is_source
from flumecast.labels import SECONDS_IN

MOST_FAULT_NOTES = 3


class TextLog:
    """`track` is None until the first row has come.

    Some logs have several columns of times; `clock` picks one, with the columns that follow it. `channels`, the number
    of values expected, tells whether a log without a header starts with times.
    """

    def __init__(
        self, source: str, options: LogOptions, note: Note, path: Path | None = None, clock: int = 0, channels: int = 0
    ) -> None:
        self.source, self._options, self._note, self._path = source, options, note, path
        self._clock, self._channels = clock, channels
        self.track: Track | None = None
        self.clocks = 1
        self.faults = self.rows = self.poor = 0
        self.last_fault = ""
        self._format: Format | None = None
        self._head: list[str] = []
        self._columns: Columns | None = None
        self._rate: float | None = None
        self._line = 0  # lines passed
        self._count, self._counter = -1.0, np.nan
        self._last_time, self._days = np.nan, 0.0

    def take(self, lines: Sequence[str]) -> Rows | None:
        if self._format is None:
            self._head += lines
            self._format = recognise(self._head[: HEAD_LINES * 4], self._path, self._options.date_order)
            if self._format is None:
                if len(self._head) > HEAD_LINES:
                    raise FlumecastError(f"{self.source} has no table of numbers in its first {HEAD_LINES} lines.")
                return None
            self._line = self._format.table.start
            lines, self._head = self._head[self._line :], []
        form = self._format
        values = form.table.parse(form.clean(lines), self._fault)
        self._line += len(lines)
        columns = self._columns = self._columns or self._begin(form, values)
        timed = np.isfinite(values[:, columns.time]).all(axis=1)
        if not timed.all():
            if np.isfinite(values[~timed][:, columns.signals]).any():
                self._fault(-1, "skipped rows without a time")
            values = values[timed]
        if not len(values):
            return None
        t = self._read_times(columns, values) if columns.time else form.start + self._count_rows(columns, values)
        signals = values[:, columns.signals]
        poor = (values[:, columns.correlations] < self._options.min_correlation).any(axis=1)
        signals[poor] = np.nan
        self.rows, self.poor = self.rows + len(t), self.poor + int(poor.sum())
        return t, signals

    @property
    def has_times(self) -> bool:
        return bool(self._columns and self._columns.time)

    def _fault(self, index: int, why: str) -> None:
        if not (self._format and self._format.has_segments and why.startswith("skipped the text")):
            self.faults += 1
            self.last_fault = f"line {self._line + index + 1}: {why}" if index >= 0 else why
            if self.faults <= MOST_FAULT_NOTES:
                self._note(f"{self.source}, {self.last_fault}.")

    def _begin(self, form: Format, first: Floats) -> Columns:
        columns = assign(self.source, form.table, first, self._options, self._clock, self._channels)
        rates = numbers(self._options.log_rate)
        own = next((rate for name, rate in rates.items() if name and is_source(name, self.source)), None)
        self._rate, self.clocks = own or rates.get("") or form.rate, columns.clocks
        unit = ("s" if columns.time_unit in SECONDS_IN else "") if columns.time else ("s" if self._rate else None)
        signals = tuple(Column(columns.names[i], columns.units[i], i + 1, form.places.get(i)) for i in columns.signals)
        self.track = Track(self.source, signals, unit)
        return columns

    def _read_times(self, columns: Columns, values: Floats) -> Floats:
        t: Floats = values[:, columns.time].sum(axis=1) * SECONDS_IN.get(columns.time_unit, 1.0)
        if columns.is_dated and t.max() < DAY:  # times of day start again at midnight
            days = self._days + DAY * np.cumsum(np.diff(t, prepend=self._last_time) < -DAY / 2)
            self._last_time, self._days = t[-1], days[-1]
            t = t + days
        return t

    def _count_rows(self, columns: Columns, values: Floats) -> Floats:
        steps = np.ones(len(values))
        if columns.counter is not None:  # a jump shows lost rows; a fall is the counter starting again
            counter = values[:, columns.counter]
            jumps, self._counter = np.diff(counter, prepend=self._counter), counter[-1]
            steps = np.where(jumps > 0, jumps, 1)
        count: Floats = self._count + np.cumsum(steps)
        self._count = count[-1]
        return count / (self._rate or 1)
