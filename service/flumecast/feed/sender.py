"""Sends samples through the disk backlog, and carries a run on from where an earlier feeder left it."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from flumecast.arrays import Floats
from flumecast.client import Feeder
from flumecast.errors import FlumecastError
from flumecast.feed.spool import DiskBacklog
from flumecast.instruments.sources.kinds import TICK, Note

LAST_WAIT = 3.0  # seconds for the last acks, once told to stop


class Stop:
    """Ctrl-C and SIGTERM ask the feed to end between two samples, never within one."""

    signal: int | None = None

    def __bool__(self) -> bool:
        return self.signal is not None

    @contextmanager
    def listening(self) -> Iterator[None]:
        before = {kind: signal.signal(kind, self._heard) for kind in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for kind, handler in before.items():
                signal.signal(kind, handler)

    def _heard(self, kind: int, _: object) -> None:
        self.signal = kind
        signal.signal(kind, signal.SIG_DFL)  # a second one ends it at once; the backlog is safe on disk


class Outlet:
    def __init__(self, feeder: Feeder, backlog: DiskBacklog, note: Note) -> None:
        self.feeder, self._backlog, self._note = feeder, backlog, note
        hello, waiting = feeder.hello, backlog.after(-1)
        if hello.next_seq < (backlog.next_seq if waiting is None else waiting["seq"][0]):
            raise FlumecastError(
                f"{backlog.path} belongs to run {hello.run}, of which the server has lost the start. "
                "Give another --run, or delete that file."
            )
        self._resumed_at = max((t for t in (hello.last_t, backlog.last_t) if t is not None), default=-np.inf)
        self._shift: float | None = None
        self.sent = self.skipped = 0
        self.detail = ""  # for the progress line
        self._shown = time.monotonic()

    def unsent(self, t: Floats) -> slice:
        """For a source that can be read again: the samples after those that the run already has."""
        known = int(np.searchsorted(t, self._resumed_at, "right"))
        self.skipped += known
        return slice(known, None)

    def following(self, t: Floats) -> Floats:
        """For a source that cannot: its times, moved if they would not come after the run's."""
        if self._shift is None:
            self._shift = 0.0 if t[0] > self._resumed_at else self._resumed_at + 1 / self.feeder.hello.rate - t[0]
            if self._shift:
                self._note(f"The run has reached t = {self._resumed_at:.10g}, so new samples are timed on from there.")
        return t + self._shift

    def send(self, t: Floats, samples: Floats) -> None:
        if len(t):
            self.feeder.send(samples, t)
            self.sent += len(t)
        self.show_progress()

    def show_progress(self) -> None:
        terminal = sys.stderr.isatty()
        if time.monotonic() - self._shown > (0.25 if terminal else 5):
            self._shown = time.monotonic()
            waiting = max(0, self._backlog.next_seq - 1 - self.feeder.acked)
            away = "" if self.feeder.connected else " (the server is away)"
            line = f"{self.sent:,} samples sent, {waiting:,} not yet acknowledged{away}{self.detail}"
            print(line, end="\x1b[K\r" if terminal else "\n", file=sys.stderr, flush=True)

    def finish(self, stop: Stop) -> None:
        """Wait until the server has everything, however long it is away, unless told to stop."""
        while not stop:
            with suppress(TimeoutError):
                return self.feeder.flush(TICK)
            self.show_progress()
        try:
            self.feeder.flush(LAST_WAIT)
        except TimeoutError:
            raise FlumecastError(
                f"The server lacks {self._backlog.next_seq - 1 - self.feeder.acked:,} samples. They are kept in "
                f"{self._backlog.path}: run the same command again to send them."
            ) from None
