"""Merges the lines of live instruments into samples as they arrive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.logs.text import TextLog
from flumecast.instruments.merging import Merger
from flumecast.instruments.options import LogOptions
from flumecast.instruments.track import Note, Rows
from flumecast.model.samples.times import Receiver

ClockChoice = Literal["auto", "own", "arrival"]

PATIENCE = 0.5  # seconds of silence after which the others no longer wait for an instrument
CLOCKS_AGREE = 2.0  # seconds; instruments whose times differ by more have unrelated clocks
LONGEST_BURST = 0.1  # seconds over which lines that arrive together are spread
LEAST_SPACING = 1e-6  # seconds between such lines, since times must rise
QUIET_START = 2.0  # seconds after the first row until the user hears which source holds the others up


@dataclass(frozen=True)
class _ArrivedRows:
    source: int
    t: Floats
    values: Floats
    arrival: float  # seconds since the first row of any source


class LiveMerger:
    """`sources` are names, each with its path if it is a file. `now` is always a steady clock in seconds.

    Attributes:
        by_arrival: whether lines are timed as they arrive. It is settled by the time of the first sample.
    """

    def __init__(
        self,
        sources: Sequence[tuple[str, Path | None]],
        model: Receiver,
        options: LogOptions,
        note: Note,
        clock: ClockChoice,
    ) -> None:
        self.by_arrival = False
        self._model = model
        self._options = options
        self._note = note
        self._clock = clock
        expected_values = len(model.channels) if len(sources) == 1 else 0
        self._logs = [
            TextLog(name, options, note, path=path, expected_values=expected_values) for name, path in sources
        ]
        self._is_file = [path is not None for _, path in sources]

        self._merger: Merger | None = None  # made once every source has shown its columns
        self._waiting: list[_ArrivedRows] = []
        self._last_heard: dict[int, float] = {}  # of the sources that have given a row and have not ended
        self._began: float | None = None
        self._last_stamp = -LONGEST_BURST
        self._has_named_silent = False

    def add(self, source: int, lines: Sequence[str], now: float) -> None:
        """Whole lines from the source with this index."""
        rows = self._logs[source].take(lines)
        if rows is None:
            return
        if self._began is None:
            self._began = now
        self._last_heard[source] = now
        self._waiting.append(_ArrivedRows(source, *rows, arrival=now - self._began))

    def end(self, source: int) -> None:
        """That source will give no more."""
        was_heard = self._last_heard.pop(source, None) is not None
        if not was_heard and len(self._logs) > 1:
            raise FlumecastError(f"{self._logs[source].source} ended without a row of numbers.")

    def take(self, now: float) -> Rows | None:
        """The samples that are settled by now; with an infinite `now`, all."""
        merger = self._merger = self._merger or self._start(now)
        if merger is None:
            return None
        for rows in self._waiting:
            t = self._arrival_times(rows) if self.by_arrival else rows.t
            if rows.source in merger.lanes:
                merger.lanes[rows.source].add(t, rows.values)
        self._waiting.clear()

        patience = 0 if self.by_arrival else self._options.max_age or PATIENCE
        talking = {source for source, heard in self._last_heard.items() if now - heard < patience}
        t, samples = merger.take(talking & merger.lanes.keys())
        return (t, samples) if len(t) else None

    def _arrival_times(self, rows: _ArrivedRows) -> Floats:
        start = max(self._last_stamp, rows.arrival - LONGEST_BURST)
        self._last_stamp = max(rows.arrival, start + LEAST_SPACING * len(rows.t))
        return np.linspace(start, self._last_stamp, len(rows.t) + 1)[1:]

    def _start(self, now: float) -> Merger | None:
        first_rows: dict[int, _ArrivedRows] = {}
        for rows in self._waiting:
            first_rows.setdefault(rows.source, rows)
        if len(first_rows) < len(self._logs):
            self._name_silent([log.source for index, log in enumerate(self._logs) if index not in first_rows], now)
            return None

        self.by_arrival = self._clock == "arrival"
        if self._clock == "auto" and self._have_unrelated_clocks(first_rows):
            self.by_arrival = True
            self._note("The sources share no clock, so their lines are timed as they arrive.")
        tracks = [log.track for log in self._logs if log.track]
        if self.by_arrival:
            tracks = [replace(track, time_unit="s") for track in tracks]
        return Merger(tracks, self._model, self._options, self._note, live=True)

    def _name_silent(self, silent: list[str], now: float) -> None:
        if self._began is not None and now - self._began > QUIET_START and not self._has_named_silent:
            self._has_named_silent = True
            self._note(f"Nothing is sent until {', '.join(silent)} gives a row of numbers.")

    def _have_unrelated_clocks(self, first_rows: dict[int, _ArrivedRows]) -> bool:
        if len(self._logs) == 1 or self._options.start_together or all(self._is_file):
            return False
        if not all(log.has_times for log in self._logs):
            return True
        # A file's first rows may be old, so they say nothing of its clock.
        offsets = [rows.t[-1] - rows.arrival for rows in first_rows.values() if not self._is_file[rows.source]]
        return bool(np.ptp(offsets) > CLOCKS_AGREE)
