"""One live source's rows, from its lines until each is in a sample or has been set aside."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.instruments.clocks.timeline import ClockState, Timeline
from flumecast.instruments.live.bookmark import Bookmark
from flumecast.instruments.logs.text import NumberedRows, TextLog
from flumecast.instruments.options import LogOptions
from flumecast.instruments.sources.marks import FilePlace
from flumecast.instruments.sources.source import Portion
from flumecast.instruments.track import Loss, LossKind, Note, OnLoss, Rows


@dataclass(frozen=True)
class _Origin:
    """Where some consecutive rows came from."""

    place: FilePlace | None
    header: str
    generation: int
    lines: Ints


class SourceReader:
    """Rows leave in the order in which they came, through `settle` or `set_aside`.

    Attributes:
        bookmark: of a file, after the last row that has left.
        timeline: times the rows by their own stamps, once there is one.
    """

    def __init__(
        self, name: str, path: Path | None, options: LogOptions, note: Note, on_loss: OnLoss, expected_values: int
    ) -> None:
        self.name = name
        self.is_file = path is not None
        self.log = TextLog(name, options, note, path=path, expected_values=expected_values, on_loss=self._lose)
        self.bookmark: Bookmark | None = None
        self.timeline: Timeline | None = None
        self._on_loss = on_loss
        self._generation = 0 if path else time.time_ns()  # a port's line numbers start again with each feed
        self._header = ""
        self._lines_done = 0  # of the present file, by an earlier feed
        self._origins: deque[_Origin] = deque()
        self._n_left = 0  # of the timeline's rows

    def resume(self, opening: Sequence[str], bookmark: Bookmark) -> None:
        """Read as the `TextLog` with this `opening` did, and pass over the rows up to `bookmark`."""
        self.bookmark = bookmark
        self._generation = bookmark.place.generation
        self._header = bookmark.header
        self._lines_done = bookmark.line
        self.log.recall(opening)
        self.log.begin_file(bookmark.header)

    def use(self, timeline: Timeline | None) -> None:
        """Its next rows are timed by this, or else as they arrive."""
        self.timeline = timeline
        self._n_left = 0

    def read(self, portion: Portion) -> list[Rows]:
        """Its new rows, with the source's own stamps."""
        if portion.place and portion.place.generation != self._generation:
            self._generation = portion.place.generation
            self._header = self.log.header
            self._lines_done = 0
            self.log.begin_file(self._header)
        taken = [self.log.take(portion.lines) if portion.lines else None]
        if portion.unended:
            taken.append(self.log.take_unended(portion.unended))
        new_rows = [self._without_done(rows) for rows in taken if rows and rows.lines[-1] > self._lines_done]
        self._origins += (_Origin(portion.place, self._header, self._generation, rows.lines) for rows in new_rows)
        return [(rows.t, rows.values) for rows in new_rows]

    def settle(self, t: Floats) -> None:
        """The next rows, which got these times, are in samples."""
        if len(t):
            self._mark(self._pop(len(t))[-1], float(t[-1]))

    def set_aside(self, rows: Rows, kind: LossKind, reason: str) -> None:
        """The next rows are in no sample."""
        t, values = rows
        if not len(t):
            return
        origins = self._pop(len(t))
        places = ((origin.generation, line) for origin in origins for line in origin.lines.tolist())
        for (generation, line), row in zip(places, np.column_stack((t, values)).tolist(), strict=True):
            self._on_loss(Loss(kind, self.name, line, reason, ",".join(map(repr, row)), generation))
        if kind is LossKind.LATE:  # others are tried again by the next feed, if they are in a file
            self._mark(origins[-1], float(t[-1]))

    def report_gap(self) -> None:
        """The present file follows one that could not be read to its end."""
        reason = "the file before this one was emptied or removed, perhaps with rows that had not been read"
        self._lose(Loss(LossKind.GAP, self.name, 0, reason, ""))

    def _lose(self, loss: Loss) -> None:
        self._on_loss(replace(loss, generation=self._generation))

    def _without_done(self, rows: NumberedRows) -> NumberedRows:
        first = int(rows.lines.searchsorted(self._lines_done, "right"))
        return NumberedRows(rows.t[first:], rows.values[first:], rows.lines[first:])

    def _pop(self, count: int) -> list[_Origin]:
        self._n_left += count
        popped = []
        while count:
            origin = self._origins.popleft()
            if len(origin.lines) > count:
                self._origins.appendleft(replace(origin, lines=origin.lines[count:]))
                origin = replace(origin, lines=origin.lines[:count])
            popped.append(origin)
            count -= len(origin.lines)
        return popped

    def _mark(self, last: _Origin, t: float) -> None:
        if last.place:
            clock = ClockState(t, self.timeline.shift_of(self._n_left - 1)) if self.timeline else None
            self.bookmark = Bookmark(place=last.place, line=int(last.lines[-1]), header=last.header, clock=clock)
