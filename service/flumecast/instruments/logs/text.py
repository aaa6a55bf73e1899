"""Turns a log's lines into timed rows, in whatever portions they come: a file's blocks or a live source's lines."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.formats.format import LogFormat
from flumecast.instruments.formats.recognising import recognise
from flumecast.instruments.logs.columns import ColumnRoles, assign_roles
from flumecast.instruments.options import FOR_ALL, LogOptions, numbers_by_name
from flumecast.instruments.tables.dates import DAY
from flumecast.instruments.tables.table import HEAD_LINES, SKIPPED_TEXT
from flumecast.instruments.track import LogColumn, Note, Rows, Track, is_source
from flumecast.labels import SECONDS_IN

MOST_FAULT_NOTES = 3  # later faults are only counted
MOST_FAULTS_A_ROW = 0.2  # with more, the table was misunderstood
MOST_HEADER_LINES = 4 * HEAD_LINES  # for a format that marks the end of its header, as LabVIEW's does


class TextLog:
    """One track of a log. `path` is its file, if it has one.

    Some logs have several columns of times; `group` picks one, with the columns that follow it. `expected_values`, the
    number of channels if it is known, tells whether a log without a header starts with times.

    Attributes:
        track: None until the first row has come.
    """

    def __init__(
        self,
        source: str,
        options: LogOptions,
        note: Note,
        *,
        path: Path | None = None,
        group: int = 0,
        expected_values: int = 0,
    ) -> None:
        self.source = source
        self.track: Track | None = None
        self._options = options
        self._note = note
        self._path = path
        self._group = group
        self._expected_values = expected_values

        self._head: list[str] = []  # until the format is known
        self._format: LogFormat | None = None
        self._roles: ColumnRoles | None = None
        self._rate: float | None = None

        self._lines_passed = 0
        self._rows = 0
        self._poor_rows = 0
        self._faults = 0
        self._last_fault = ""

        self._last_row_number = -1.0
        self._last_counter = np.nan
        self._last_time_of_day = np.nan
        self._last_midnight = 0.0

    @property
    def has_times(self) -> bool:
        """Whether a column holds times. If none does, rows are counted."""
        return bool(self._roles and self._roles.time)

    @property
    def n_groups(self) -> int:
        """How many groups of columns have times of their own."""
        return self._roles.n_groups if self._roles else 1

    def take(self, lines: Sequence[str]) -> Rows | None:
        """The rows in the next whole lines, if there are any."""
        if self._format is None:
            self._head += lines
            self._format = self._recognise()
            if self._format is None:
                return None
            self._lines_passed = self._format.table.start
            lines = self._head[self._lines_passed :]
            self._head = []
        values = self._format.table.parse(self._format.clean(lines), self._line_fault)
        self._lines_passed += len(lines)
        if self._roles is None:
            self._roles = self._begin(self._format, values)

        values = self._rows_with_times(self._roles, values)
        if not len(values):
            return None
        if self._roles.time:
            t = self._read_times(self._roles, values)
        else:
            t = self._format.start + self._row_numbers(self._roles, values) / (self._rate or 1)
        self._rows += len(t)
        return t, self._signals(self._roles, values)

    def finish(self) -> None:
        """At the end of a file: refuse it if too much could not be read, and else say what was left out."""
        if self._faults > max(MOST_FAULT_NOTES, MOST_FAULTS_A_ROW * self._rows):
            raise FlumecastError(
                f"{self.source}: too many lines ({self._faults}) cannot be read, such as {self._last_fault}."
            )
        if self._faults > MOST_FAULT_NOTES:
            self._note(f"{self.source}: {self._faults} lines in all could not be read in full.")
        if self._poor_rows:
            self._note(
                f"{self.source}: {self._poor_rows} of {self._rows} rows are under "
                f"{self._options.min_correlation:g}% correlation, so missing."
            )

    def _recognise(self) -> LogFormat | None:
        log_format = recognise(self._head[:MOST_HEADER_LINES], self._path, self._options.date_order)
        if log_format is None and len(self._head) > HEAD_LINES:
            raise FlumecastError(f"{self.source} has no table of numbers in its first {HEAD_LINES} lines.")
        return log_format

    def _begin(self, log_format: LogFormat, first_rows: Floats) -> ColumnRoles:
        roles = assign_roles(
            self.source,
            log_format.table,
            first_rows,
            self._options,
            group=self._group,
            expected_values=self._expected_values,
        )
        self._rate = self._given_rate() or log_format.rate
        time_unit: str | None = "s" if self._rate else None
        if roles.time:
            time_unit = "s" if roles.time_unit in SECONDS_IN else ""
        columns = tuple(
            LogColumn(roles.names[index], roles.units[index], number=index + 1, probe=log_format.probes.get(index))
            for index in roles.signals
        )
        self.track = Track(self.source, columns, time_unit)
        return roles

    def _given_rate(self) -> float | None:
        rates = numbers_by_name(self._options.log_rate)
        for name, rate in rates.items():
            if name != FOR_ALL and is_source(name, self.source):
                return rate
        return rates.get(FOR_ALL)

    def _rows_with_times(self, roles: ColumnRoles, values: Floats) -> Floats:
        has_time = np.isfinite(values[:, roles.time]).all(axis=1)
        if has_time.all():
            return values
        if np.isfinite(values[~has_time][:, roles.signals]).any():
            self._fault("skipped rows without a time")
        timed: Floats = values[has_time]
        return timed

    def _read_times(self, roles: ColumnRoles, values: Floats) -> Floats:
        t: Floats = values[:, roles.time].sum(axis=1) * SECONDS_IN.get(roles.time_unit, 1.0)
        if roles.is_dated and t.max() < DAY:  # times of day start again at midnight
            starts_a_day = np.diff(t, prepend=self._last_time_of_day) < -DAY / 2
            midnights = self._last_midnight + DAY * np.cumsum(starts_a_day)
            self._last_time_of_day = t[-1]
            self._last_midnight = midnights[-1]
            t = t + midnights
        return t

    def _row_numbers(self, roles: ColumnRoles, values: Floats) -> Floats:
        steps = np.ones(len(values))
        if roles.counter is not None:  # a jump shows lost rows; a fall is the counter starting again
            counter = values[:, roles.counter]
            jumps = np.diff(counter, prepend=self._last_counter)
            self._last_counter = counter[-1]
            steps = np.where(jumps > 0, jumps, 1)
        numbers: Floats = self._last_row_number + np.cumsum(steps)
        self._last_row_number = numbers[-1]
        return numbers

    def _signals(self, roles: ColumnRoles, values: Floats) -> Floats:
        signals = values[:, roles.signals]
        is_poor = (values[:, roles.correlations] < self._options.min_correlation).any(axis=1)
        signals[is_poor] = np.nan
        self._poor_rows += int(is_poor.sum())
        return signals

    def _line_fault(self, index: int, why: str) -> None:
        is_segment_header = self._format and self._format.has_segments and why.startswith(SKIPPED_TEXT)
        if not is_segment_header:
            self._fault(f"line {self._lines_passed + index + 1}: {why}")

    def _fault(self, fault: str) -> None:
        self._faults += 1
        self._last_fault = fault
        if self._faults <= MOST_FAULT_NOTES:
            self._note(f"{self.source}, {fault}.")
