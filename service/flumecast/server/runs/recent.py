"""A run's latest frames, in memory."""

from bisect import bisect_left
from collections import deque

from flumecast.store.batch import Batch
from flumecast.wire import Records

RECENT_BYTES = 16 * 2**20  # a run; readers that fall further behind have their frames recomputed
BATCH_OVERHEAD_BYTES = 2000  # what Python adds to a batch's arrays


class RecentFrames:
    """Holds every frame from some seq on. `bytes` is about the memory that they take."""

    def __init__(self, first_seq: int) -> None:
        self.bytes = 0
        self._first_seq = first_seq
        self._batches: deque[Batch] = deque()
        self._sizes: deque[int] = deque()

    def add(self, batch: Batch, frame_bytes: int) -> None:
        """Append the run's next frames."""
        size = len(batch) * frame_bytes + BATCH_OVERHEAD_BYTES
        self._batches.append(batch)
        self._sizes.append(size)
        self.bytes += size

    def trim(self, acked: int) -> None:
        """Forget the oldest while there are too many. Only those up to `acked`, which are on disk, may go."""
        while self.bytes > RECENT_BYTES and len(self._batches) > 1 and self._batches[0].last <= acked:
            self._first_seq = self._batches.popleft().last + 1
            self.bytes -= self._sizes.popleft()

    def since(self, seq: int, limit: int) -> Batch | None:
        """Up to `limit` frames from `seq` on, if they are held. `seq` must not be past the newest."""
        if not self._batches or seq < self._first_seq:
            return None
        newest = self._batches[-1]
        if seq >= newest.first:
            return newest.since(seq, limit)
        wanted = []
        for index in range(bisect_left(self._batches, seq, key=lambda batch: batch.last), len(self._batches)):
            wanted.append(self._batches[index].since(seq, limit))
            limit -= len(wanted[-1])
            if limit <= 0:
                break
        return Batch.join(wanted)

    def near(self, t: float) -> list[Records]:
        """The samples of the batches on either side of `t`, as far as they are held."""
        after = bisect_left(self._batches, t, key=lambda batch: batch.estimates.t[-1])
        return [self._batches[index].samples for index in (after - 1, after) if 0 <= index < len(self._batches)]
