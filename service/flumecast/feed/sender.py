"""Sends samples through the spool, and carries a run on from where an earlier feed left it."""

import sys
import time
from collections.abc import Mapping

import numpy as np

from flumecast.arrays import Floats
from flumecast.client import Feeder
from flumecast.errors import FlumecastError
from flumecast.feed.spool.spool import Spool
from flumecast.feed.stopping import StopRequest
from flumecast.instruments.sources.source import TICK
from flumecast.instruments.track import Note
from flumecast.progress import ERASE_TO_LINE_END, SECONDS_BETWEEN_LINES
from flumecast.wire import samples_from

LAST_WAIT = 3.0  # seconds for the last acks, once told to stop
SECONDS_BETWEEN_REDRAWS = 0.25  # of the progress line, in a terminal


class NotThisRun(FlumecastError):
    """The input does not carry the run on. Nothing of it has been sent."""


class Sender:
    """`feeder` is open, and keeps its samples in `spool`, which has begun.

    Attributes:
        sent: how many samples went.
        progress_detail: is added to the progress line.
    """

    def __init__(self, feeder: Feeder, spool: Spool, stop: StopRequest, note: Note) -> None:
        self.feeder = feeder
        self.spool = spool
        self.stop = stop
        self.sent = 0
        self.progress_detail = ""
        self._note = note
        self._failure: FlumecastError | None = None
        self._resumed_at = -np.inf if spool.last_t is None else spool.last_t
        self._shift: float | None = None
        self._seqs_to_skip = 0
        self._last_shown = time.perf_counter()

    @property
    def should_end(self) -> bool:
        """Whether the user has asked for that, or the server takes no more. Samples still go to the spool."""
        return bool(self.stop) or self._failure is not None

    def require_later(self, t: float, name: str) -> None:
        """For a file of which the run has nothing, as far as is known. It may only come after what the run has."""
        if t <= self._resumed_at:
            raise NotThisRun(
                f"Run {self.feeder.hello.run} already has other samples, up to t = {self._resumed_at:.10g}, and "
                f"{name} starts at {t:.10g}. Nothing was sent. Give it a run of its own with `run=`."
            )

    def send(self, t: Floats, samples: Floats, positions: Mapping[str, str]) -> None:
        """`(time, channel)` samples, of which there may be none, and how far the inputs are read with them."""
        if len(t):
            t = self._after_recorded(t)
            first_seq = self.spool.next_seq + self._seqs_to_skip
            self._seqs_to_skip = 0
            self.spool.advance(positions)
            self._send_or_keep(first_seq, t, samples)
            self.sent += len(t)
        else:
            self.spool.advance(positions)
            self.spool.save()
        self.show_progress()

    def leave_gap(self) -> None:
        """Skip a seq before the next sample, which the server records as a gap."""
        self._seqs_to_skip = 1

    def show_progress(self) -> None:
        """On standard error, if it is due."""
        is_terminal = sys.stderr.isatty()
        pause = SECONDS_BETWEEN_REDRAWS if is_terminal else SECONDS_BETWEEN_LINES
        if time.perf_counter() - self._last_shown <= pause:
            return
        self._last_shown = time.perf_counter()
        self._is_flushed_within(0)  # so that a feed with nothing to send learns of a failure
        away = "" if self.feeder.connected else " (the server is away)"
        line = f"{self.sent:,} samples sent, {self.unacknowledged:,} not yet acknowledged{away}"
        ending = f"{ERASE_TO_LINE_END}\r" if is_terminal else "\n"
        print(line + self.progress_detail, end=ending, file=sys.stderr, flush=True)

    @property
    def unacknowledged(self) -> int:
        """How many samples wait in the spool."""
        oldest = self.spool.after(self.spool.released)
        return 0 if oldest is None else self.spool.next_seq - int(oldest["seq"][0])

    def finish(self) -> None:
        """Wait until the server has everything, however long it is away, unless told to stop."""
        while not self.should_end and not self._is_flushed_within(TICK):
            self.show_progress()
        if not self._is_flushed_within(LAST_WAIT) or self._failure:
            raise self._failure or FlumecastError("The feed was stopped before the server had everything.")

    def _after_recorded(self, t: Floats) -> Floats:
        if self._shift is None:
            self._shift = 0.0
            if t[0] <= self._resumed_at:
                self._shift = self._resumed_at + 1 / self.feeder.hello.rate - t[0]
                self._note(f"The run has reached t = {self._resumed_at:.10g}, so new samples are timed on from there.")
        return t + self._shift

    def _send_or_keep(self, first_seq: int, t: Floats, samples: Floats) -> None:
        try:
            self.feeder.send(samples, t, first_seq)
        except FlumecastError as error:
            self._failure = self._failure or error
            if self.spool.next_seq <= first_seq:
                self.spool.append(samples_from(first_seq + np.arange(len(t)), t, samples))

    def _is_flushed_within(self, seconds: float) -> bool:
        try:
            self.feeder.flush(seconds)
        except TimeoutError:
            return False
        except FlumecastError as error:
            self._failure = self._failure or error
            return False
        return True
