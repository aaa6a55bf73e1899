"""Turns a log's lines into timed rows, in whatever portions they come: a file's blocks or a live source's lines."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flumecast.model import FlumecastError
from flumecast.model.arrays import Floats
from flumecast_offline.logs.cells import DAY
from flumecast_offline.logs.instruments import Format, recognise
from flumecast_offline.logs.labels import SECONDS_IN, key, split_unit
from flumecast_offline.logs.options import LogOptions, numbers
from flumecast_offline.logs.table import HEAD_LINES, Kind
from flumecast_offline.logs.track import Column, Note, Rows, Track, is_source

_TIMES: tuple[str, ...] = (
    "time",
    "t",
    "times",
    "timestamp",
    "elapsed",
    "elapsedtime",
    "reltime",
    "relativetime",
    "arrivaltime",
    "zeit",
)
_TIMES += ("seconds", "sec", "millis", "micros", "temps", "tiempo", "unixtime", "epoch")
_COUNTERS = ("counter", "frame", "seq", "sample", "index", "scan")
_NO_SIGNAL = ("", "row", "tt", "transittime", "correlation", *_COUNTERS)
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
        self._time: list[int] = []  # the columns that add up to the time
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
        if self.track is None:
            self._choose_columns(form, values)
        if self._time:
            timed = np.isfinite(values[:, self._time]).all(axis=1)
            if np.isfinite(values[~timed][:, self._signals]).any():
                self._fault(-1, "skipped rows without a time")
            values = values[timed]
        if not len(values):
            return None
        t, signals = self._times(form, values), values[:, self._signals]
        poor = (values[:, self._correlations] < self._options.min_correlation).any(axis=1)
        signals[poor] = np.nan
        self.rows, self.poor = self.rows + len(t), self.poor + int(poor.sum())
        return t, signals

    @property
    def has_times(self) -> bool:
        return bool(self._time)

    def _fault(self, index: int, why: str) -> None:
        if not (self._format and self._format.has_segments and why.startswith("skipped the text")):
            self.faults += 1
            self.last_fault = f"line {self._line + index + 1}: {why}" if index >= 0 else why
            if self.faults <= MOST_FAULT_NOTES:
                self._note(f"{self.source}, {self.last_fault}.")

    def _choose_columns(self, form: Format, first: Floats) -> None:
        kinds, options = form.table.kinds, self._options
        if options.log_columns and len(options.log_columns) != len(kinds):
            raise FlumecastError(
                f"--log-columns gives {len(options.log_columns)} names, but {self.source} has {len(kinds)} columns."
            )
        labels = options.log_columns or form.table.labels
        names, units = zip(*map(split_unit, [*labels, *[""] * len(kinds)][: len(kinds)]), strict=True)
        keys = [key(name) for name in names]
        numeric = [index for index, kind in enumerate(kinds) if kind is Kind.NUMBER]
        found = [i for i in numeric if keys[i] in _TIMES or (keys[i] == "at" and units[i] in SECONDS_IN)]
        dated = [index for index, kind in enumerate(kinds) if kind is Kind.CLOCK]
        self._signals = [i for i in numeric if i not in found and not (labels and keys[i] in _NO_SIGNAL)]
        if options.time_column:
            wanted = key(split_unit(options.time_column)[0])
            self._time = [i for i in range(len(kinds)) if wanted in (keys[i], str(i + 1))][:1]
            if not self._time and wanted != "none":
                raise FlumecastError(f"{self.source} has no column {options.time_column!r}; it has {', '.join(names)}.")
        elif len(found) > 1 and keys[found[0]] == keys[found[1]]:  # each group of columns has its own times
            self.clocks, self._time = len(found), [found[self._clock]]
            self._signals = [i for i in self._signals if found[self._clock] < i < [*found, len(kinds)][self._clock + 1]]
        elif found or dated:  # a date and a time of day may have a column each
            apart = len(dated) > 1 and len(first) and (first[0, dated[:2]] < DAY).sum() == 1
            self._time = found[:1] or dated[: 2 if apart else 1]
        else:
            rises = len(first) > 4 and (np.diff(first[:, 0]) > 0).all()
            spare = len(numeric) == self._channels + 1 and (np.diff(first[:, 0]) > 0).all()
            self._time = (
                [0]
                if not labels
                and len(numeric) > 1
                and (spare or (rises and (len(first) > 50 or len(numeric) != self._channels)))
                else []
            )
        self._signals = [index for index in self._signals if index not in self._time]
        self._correlations = [i for i in numeric if keys[i] == "correlation" and units[i] == "%"]
        self._counters = [i for i in numeric if keys[i] in ("counter", "frame", "seq")][:1]
        rates = numbers(options.log_rate)
        own = next((rate for name, rate in rates.items() if name and is_source(name, self.source)), None)
        self._rate = own or rates.get("") or form.rate
        self._is_clock = bool(self._time) and self._time[0] in dated
        unit: str | None = "s" if self._rate else None
        if self._time:
            stated = units[self._time[0]].lower() or {"millis": "ms", "micros": "us"}.get(keys[self._time[0]], "")
            stated = "s" if self._is_clock else options.log_time_unit or stated
            self._seconds, unit = SECONDS_IN.get(stated, 1.0), "s" if stated in SECONDS_IN else ""
        columns = tuple(Column(names[i], units[i], i + 1, form.places.get(i)) for i in self._signals)
        self.track = Track(self.source, columns, unit)

    def _times(self, form: Format, values: Floats) -> Floats:
        if self._time:
            t: Floats = values[:, self._time].sum(axis=1) * self._seconds
            if self._is_clock and t.max() < DAY:  # times of day start again at midnight
                days = self._days + DAY * np.cumsum(np.diff(t, prepend=self._last_time) < -DAY / 2)
                self._last_time, self._days = t[-1], days[-1]
                t = t + days
            return t
        steps = np.ones(len(values))
        if self._counters:  # a jump shows lost rows; a fall is the counter starting again
            counter = values[:, self._counters[0]]
            jumps, self._counter = np.diff(counter, prepend=self._counter), counter[-1]
            steps = np.where(jumps > 0, jumps, 1)
        count = self._count + np.cumsum(steps)
        self._count = count[-1]
        return form.start + count / (self._rate or 1)
