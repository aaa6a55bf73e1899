"""Merges the lines of live instruments into samples as they arrive."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.instruments.logs.text import TextLog
from flumecast.instruments.merging import Merger, Target
from flumecast.instruments.options import LogOptions
from flumecast.instruments.track import Note, Rows

ClockChoice = Literal["auto", "own", "arrival"]
PATIENCE = 0.5  # seconds of silence after which the others no longer wait for an instrument
CLOCKS_AGREE = 2.0  # seconds
LONGEST_BURST = 0.1  # seconds over which lines that arrive together are spread


class LiveMerger:
    """`sources` are names, each with its path if it is a file. `now` is a steady clock in seconds."""

    def __init__(
        self,
        sources: Sequence[tuple[str, Path | None]],
        target: Target,
        options: LogOptions,
        note: Note,
        clock: ClockChoice,
    ) -> None:
        self._target, self._options, self._note, self._clock = target, options, note, clock
        expected = len(target.channels) if len(sources) == 1 else 0
        self._logs = [TextLog(name, options, note, path, channels=expected) for name, path in sources]
        self._is_file = [path is not None for _, path in sources]
        self._waiting: list[tuple[int, Rows, float]] = []  # until every source has shown its columns
        self._heard: dict[int, float] = {}
        self._merger: Merger | None = None
        self._began: float | None = None
        self._stamp = -LONGEST_BURST
        self._complained = False
        self.by_arrival = False

    def add(self, index: int, lines: Sequence[str], now: float) -> None:
        if rows := self._logs[index].take(lines):
            self._began = now if self._began is None else self._began
            self._heard[index] = now
            self._waiting.append((index, rows, now - self._began))

    def end(self, index: int) -> None:
        if self._heard.pop(index, None) is None and self._logs[1:]:
            raise FlumecastError(f"{self._logs[index].source} ended without a row of numbers.")

    def take(self, now: float) -> Rows | None:
        """The samples that are settled by now; with an infinite `now`, all."""
        self._merger = self._merger or self._start(now)
        if self._merger is None:
            return None
        for index, (t, values), arrived in self._waiting:
            if self.by_arrival:
                since = max(self._stamp, arrived - LONGEST_BURST)
                self._stamp = max(arrived, since + 1e-6 * len(t))
                t = np.linspace(since, self._stamp, len(t) + 1)[1:]
            if index in self._merger.lanes:
                self._merger.lanes[index].add(t, values)
        self._waiting.clear()
        patience = 0 if self.by_arrival else self._options.max_age or PATIENCE
        awaited = [
            index for index, heard in self._heard.items() if now - heard < patience and index in self._merger.lanes
        ]
        t, samples = self._merger.take(awaited)
        return (t, samples) if len(t) else None

    def _start(self, now: float) -> Merger | None:
        first = {index: rows[0][-1] - arrived for index, rows, arrived in reversed(self._waiting)}
        tracks = [log.track for log in self._logs if log.track]
        if silent := [log.source for index, log in enumerate(self._logs) if index not in first]:
            if self._began is not None and now - self._began > 2 and not self._complained:
                self._complained = True
                self._note(f"Nothing is sent until {', '.join(silent)} gives a row of numbers.")
            return None
        self.by_arrival = self._clock == "arrival"
        if self._clock == "auto" and len(tracks) > 1 and not self._options.start_together and not all(self._is_file):
            offsets = [offset for index, offset in first.items() if not self._is_file[index]]
            counted = any(not log.has_times for log in self._logs)
            self.by_arrival = counted or max(offsets) - min(offsets) > CLOCKS_AGREE
            if self.by_arrival:
                self._note("The sources share no clock, so their lines are timed as they arrive.")
        if self.by_arrival:
            tracks = [replace(track, time_unit="s") for track in tracks]
        return Merger(tracks, self._target, self._options, self._note, live=True)
