"""Sends samples through the disk backlog, and carries a run on from where an earlier feeder left it."""

import sys
import time

import numpy as np

from flumecast.arrays import Floats
from flumecast.client import Feeder
from flumecast.errors import FlumecastError
from flumecast.feed.spool import DiskBacklog
from flumecast.feed.stopping import StopRequest
from flumecast.instruments.sources.source import TICK
from flumecast.instruments.track import Note
from flumecast.progress import ERASE_TO_LINE_END, SECONDS_BETWEEN_LINES

LAST_WAIT = 3.0  # seconds for the last acks, once told to stop
SECONDS_BETWEEN_REDRAWS = 0.25  # of the progress line, in a terminal


class Sender:
    """`feeder` is open, and keeps its samples in `backlog`.

    Attributes:
        stop: true once the user has asked the feed to end.
        sent, skipped: how many samples went, and how many the run had already.
        progress_detail: is added to the progress line.
    """

    def __init__(self, feeder: Feeder, backlog: DiskBacklog, stop: StopRequest, note: Note) -> None:
        waiting = backlog.after(-1)
        oldest_kept = backlog.next_seq if waiting is None else waiting["seq"][0]
        if feeder.hello.next_seq < oldest_kept:
            raise FlumecastError(
                f"{backlog.path} belongs to run {feeder.hello.run}, of which the server has lost the start. "
                "Give another `run=`, or delete that file."
            )
        self.feeder = feeder
        self.stop = stop
        self.sent = 0
        self.skipped = 0
        self.progress_detail = ""
        self._backlog = backlog
        self._note = note
        self._resumed_at = max((t for t in (feeder.hello.last_t, backlog.last_t) if t is not None), default=-np.inf)
        self._shift: float | None = None
        self._last_shown = time.monotonic()

    def skip_recorded(self, t: Floats) -> slice:
        """For a source that can be read again: the samples after those that the run already has."""
        recorded = int(np.searchsorted(t, self._resumed_at, "right"))
        self.skipped += recorded
        return slice(recorded, None)

    def after_recorded(self, t: Floats) -> Floats:
        """For a source that cannot: its times, moved if they would not come after the run's."""
        if self._shift is None:
            self._shift = 0.0
            if t[0] <= self._resumed_at:
                self._shift = self._resumed_at + 1 / self.feeder.hello.rate - t[0]
                self._note(f"The run has reached t = {self._resumed_at:.10g}, so new samples are timed on from there.")
        return t + self._shift

    def send(self, t: Floats, samples: Floats) -> None:
        """`(time, channel)` samples, of which there may be none."""
        if len(t):
            self.feeder.send(samples, t)
            self.sent += len(t)
        self.show_progress()

    def show_progress(self) -> None:
        """On standard error, if it is due."""
        is_terminal = sys.stderr.isatty()
        if time.monotonic() - self._last_shown <= (SECONDS_BETWEEN_REDRAWS if is_terminal else SECONDS_BETWEEN_LINES):
            return
        self._last_shown = time.monotonic()
        away = "" if self.feeder.connected else " (the server is away)"
        line = f"{self.sent:,} samples sent, {self._unacknowledged():,} not yet acknowledged{away}"
        ending = f"{ERASE_TO_LINE_END}\r" if is_terminal else "\n"
        print(line + self.progress_detail, end=ending, file=sys.stderr, flush=True)

    def finish(self) -> None:
        """Wait until the server has everything, however long it is away, unless told to stop."""
        while not self.stop:
            if self._flushed_within(TICK):
                return
            self.show_progress()
        if not self._flushed_within(LAST_WAIT):
            raise FlumecastError(
                f"The server lacks {self._unacknowledged():,} samples. They are kept in "
                f"{self._backlog.path}: run the same command again to send them."
            )

    def _flushed_within(self, seconds: float) -> bool:
        try:
            self.feeder.flush(seconds)
        except TimeoutError:
            return False
        return True

    def _unacknowledged(self) -> int:
        return max(0, self._backlog.next_seq - 1 - self.feeder.acked)
