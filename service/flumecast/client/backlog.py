"""Where a feeder keeps its samples until the server has them on disk."""

from bisect import bisect_right
from collections import deque
from typing import Protocol

from flumecast.errors import FlumecastError
from flumecast.wire import Records

MAX_BACKLOG_BYTES = 2**30
BATCH_OVERHEAD_BYTES = 200  # roughly what Python needs for an array, beside its samples


class Backlog(Protocol):
    """Samples are arrays of `wire.sample_dtype`. One that keeps them on disk lets a feeder outlive its process."""

    @property
    def next_seq(self) -> int:
        """One past the highest seq ever appended; 0 if there was none."""

    def append(self, samples: Records) -> None:
        """Called before they are sent."""

    def release(self, seq: int) -> None:
        """Every seq up to this one is acknowledged."""

    def after(self, seq: int) -> Records | None:
        """Some of the next samples not released, from `seq + 1` on; None if there are none."""


class MemoryBacklog:
    """The usual `Backlog`, which is lost with its process."""

    def __init__(self) -> None:
        self.next_seq = 0
        self._batches: deque[tuple[int, Records]] = deque()  # each with its last seq
        self._bytes = 0

    def append(self, samples: Records) -> None:
        if self._bytes > MAX_BACKLOG_BYTES:
            raise FlumecastError("1 GiB of samples awaits the server. `flumecast feed` keeps its backlog on disk.")
        self.next_seq = int(samples["seq"][-1]) + 1
        self._batches.append((self.next_seq - 1, samples))
        self._bytes += samples.nbytes + BATCH_OVERHEAD_BYTES

    def release(self, seq: int) -> None:
        while self._batches and self._batches[0][0] <= seq:
            _, samples = self._batches.popleft()
            self._bytes -= samples.nbytes + BATCH_OVERHEAD_BYTES

    def after(self, seq: int) -> Records | None:
        index = bisect_right(self._batches, seq, key=lambda batch: batch[0])
        return self._batches[index][1] if index < len(self._batches) else None
