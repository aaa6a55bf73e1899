"""Turns a log's lines into timed rows, in whatever portions they come: a file's blocks or a live source's lines."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.instruments.formats.format import LogFormat
from flumecast.instruments.formats.recognising import recognise
from flumecast.instruments.logs.columns import ColumnRoles, assign_roles
from flumecast.instruments.logs.cut_numbers import looks_cut
from flumecast.instruments.logs.faults import LineFaults
from flumecast.instruments.logs.headers import HeaderFollower
from flumecast.instruments.logs.row_times import RowTimes
from flumecast.instruments.options import FOR_ALL, LogOptions, numbers_by_name
from flumecast.instruments.tables.cells import split
from flumecast.instruments.tables.table import DIGIT, HEAD_LINES, SKIPPED_TEXT
from flumecast.instruments.track import LogColumn, Note, OnLoss, Track, ignore_loss, is_source
from flumecast.labels import SECONDS_IN

MOST_HEADER_LINES = 4 * HEAD_LINES  # for a format that marks the end of its header, as LabVIEW's does
RECENT_LINES = 15  # show how the last column is written


class NumberedRows(NamedTuple):
    """Rows with the number of each one's line, from 1."""

    t: Floats
    values: Floats
    lines: Ints


@dataclass
class _Reading:
    """All that is settled by a log's first rows."""

    format: LogFormat
    columns: HeaderFollower
    roles: ColumnRoles
    rate: float | None


class TextLog:
    """One track of a log. `path` is its file, if it has one. `on_loss` gets each row that is left out.

    Some logs have several columns of times; `group` picks one, with the columns that follow it. `expected_values`, the
    number of channels if it is known, tells whether a log without a header starts with times.

    Attributes:
        track: None until the first row has come.
        opening: the lines that showed the track. They are for `recall`.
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
        on_loss: OnLoss = ignore_loss,
    ) -> None:
        self.source = source
        self.track: Track | None = None
        self.opening: list[str] = []
        self._options = options
        self._note = note
        self._path = path
        self._group = group
        self._expected_values = expected_values
        self._faults = LineFaults(source, note, on_loss)

        self._reading: _Reading | None = None
        self._times: RowTimes | None = None  # of the present file, once it has had a row
        self._recent_lines: list[str] = []
        self._lines_passed = 0
        self._rows = 0
        self._poor_rows = 0

    @property
    def has_times(self) -> bool:
        """Whether a column holds times. If none does, rows are counted."""
        return bool(self._reading and self._reading.roles.time)

    @property
    def n_groups(self) -> int:
        """How many groups of columns have times of their own."""
        return self._reading.roles.n_groups if self._reading else 1

    @property
    def header(self) -> str:
        """The line that has changed the columns since the first header, if one has."""
        return self._reading.columns.header if self._reading else ""

    def recall(self, opening: Sequence[str]) -> None:
        """Settle the track as another `TextLog` did from its `opening`. Those lines give no rows."""
        self.opening = list(opening)
        self._reading = self._recognise()

    def begin_file(self, header: str) -> None:
        """The next lines are those of another file. Unless it has its own header, it is read by `header`."""
        self._lines_passed = 0
        self._times = None
        if self._reading:
            self._reading.columns.follow(header)
        else:
            self.opening = []

    def take(self, lines: Sequence[str]) -> NumberedRows | None:
        """The rows in the next whole lines, if there are any."""
        if self._reading is None:
            self.opening += lines
            self._reading = self._recognise()
            if self._reading is None:
                return None
            self._lines_passed = self._reading.format.table.start
            lines = self.opening[self._lines_passed :]
        elif self._times is None:
            lines = self._without_preamble(self._reading, lines)
        rows = self._rows_in(self._reading, lines)
        self._lines_passed += len(lines)
        self._recent_lines = [*self._recent_lines, *lines[-RECENT_LINES:]][-RECENT_LINES:]
        return rows

    def take_unended(self, line: str) -> NumberedRows | None:
        """As `take`, for a line that has no line end. It is left out if its last number looks cut."""
        if self._reading and line.strip():
            separator = self._reading.columns.table.separator
            lines = self._reading.format.clean([*filter(str.strip, self._recent_lines), line])
            *earlier, last = (cells[-1] if (cells := split(text, separator)) else "" for text in lines)
            if looks_cut(last, earlier):
                self._lines_passed += 1
                self._faults.lose(self._lines_passed, "skipped a row that has no line end and looks cut short", line)
                return None
        return self.take([line])

    def finish(self) -> None:
        """At the end of a file: refuse it if too much could not be read, and else say what was left out."""
        self._faults.finish(self._rows)
        if self._poor_rows:
            self._note(
                f"{self.source}: {self._poor_rows} of {self._rows} rows are under "
                f"{self._options.min_correlation:g}% correlation, so missing."
            )

    def _recognise(self) -> _Reading | None:
        log_format = recognise(self.opening[:MOST_HEADER_LINES], self._path, self._options.date_order)
        if log_format is None:
            if len(self.opening) > HEAD_LINES:
                raise FlumecastError(f"{self.source} has no table of numbers in its first {HEAD_LINES} lines.")
            return None
        table = log_format.table
        first_lines = log_format.clean(self.opening[table.start :])
        first_rows = deepcopy(table).parse(first_lines, lambda index, why: None)  # a table remembers its last date
        roles = assign_roles(
            self.source, table, first_rows, self._options, group=self._group, expected_values=self._expected_values
        )
        rate = self._given_rate() or log_format.rate
        time_unit: str | None = "s" if rate else None
        if roles.time:
            time_unit = "s" if roles.time_unit in SECONDS_IN else ""
        columns = tuple(
            LogColumn(roles.names[index], roles.units[index], number=index + 1, probe=log_format.probes.get(index))
            for index in roles.signals
        )
        self.track = Track(self.source, columns, time_unit)
        has_plain_headers = not log_format.has_segments and not log_format.clutter
        columns_by_name = HeaderFollower(self.source, table, self._note, has_plain_headers)
        return _Reading(log_format, columns_by_name, roles, rate)

    def _given_rate(self) -> float | None:
        rates = numbers_by_name(self._options.log_rate)
        for name, rate in rates.items():
            if name != FOR_ALL and is_source(name, self.source):
                return rate
        return rates.get(FOR_ALL)

    def _without_preamble(self, reading: _Reading, lines: Sequence[str]) -> Sequence[str]:
        """A later file may start with as many lines of titles and settings as the first."""
        n_left = max(0, reading.format.table.start - self._lines_passed)
        n_skipped = 0
        for line in reading.format.clean(lines[:n_left]):
            if reading.columns.table.is_row(line):
                break
            reading.columns.follow(line)
            n_skipped += 1
        self._lines_passed += n_skipped
        return lines[n_skipped:]

    def _rows_in(self, reading: _Reading, lines: Sequence[str]) -> NumberedRows | None:
        faults: list[tuple[int, str]] = []
        values, indices = reading.columns.parse(reading.format.clean(lines), lambda *fault: faults.append(fault))
        roles = reading.roles
        has_time = np.isfinite(values[:, roles.time]).all(axis=1)
        if not has_time.all():
            has_values = np.isfinite(values[:, roles.signals]).any(axis=1)
            faults += [(index, "skipped a row without a time") for index in indices[has_values & ~has_time].tolist()]
            values = values[has_time]
            indices = indices[has_time]
        if faults:
            self._report(reading, lines, dict(faults), set(indices.tolist()))
        if not len(values):
            return None

        self._times = self._times or RowTimes(roles, reading.format.start, reading.rate)
        self._rows += len(values)
        return NumberedRows(self._times.of(values), self._signals(roles, values), self._lines_passed + 1 + indices)

    def _report(self, reading: _Reading, lines: Sequence[str], faults: dict[int, str], rows: set[int]) -> None:
        table = reading.columns.table
        for index, why in sorted(faults.items()):
            number = self._lines_passed + 1 + index
            is_text = why.startswith(SKIPPED_TEXT)
            if is_text and reading.format.has_segments:
                continue
            cells = split(lines[index], table.separator)
            has_shape_of_row = len(cells) == len(table.kinds) > 1 and all(map(DIGIT.search, cells[1:]))
            if index in rows or (is_text and not has_shape_of_row):
                self._faults.tell(number, why)
            else:
                self._faults.lose(number, why, lines[index])

    def _signals(self, roles: ColumnRoles, values: Floats) -> Floats:
        signals = values[:, roles.signals]
        is_poor = (values[:, roles.correlations] < self._options.min_correlation).any(axis=1)
        signals[is_poor] = np.nan
        self._poor_rows += int(is_poor.sum())
        return signals
