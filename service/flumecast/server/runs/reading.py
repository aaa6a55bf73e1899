"""Reading an open run's frames in order: those of an interval, or all from some seq on."""

from collections.abc import AsyncIterator

import numpy as np

from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.runs.run import Recall, Run
from flumecast.store.batch import Batch
from flumecast.store.interval import Interval
from flumecast.wire import MAX_SEQ

FRAMES_A_STEP = 1024  # worked on at once for a query, between which other queries get their turn
FRAMES_A_RECALL = 512  # recomputed at once for a socket that has fallen behind, and held until it has taken them


async def interval_ranges(run: Run, interval: Interval) -> list[tuple[int, int]]:
    """The first and last seq of each part of `interval`. Last < first where one holds no frame."""
    ranges = []
    for part in interval.parts(await run.markers() if interval.marker else []):
        near_start = None if part.start is None else await run.near(part.start)
        near_end = None if part.end is None else await run.near(part.end)
        ranges.append(part.seqs(run.last_seq, near_start, near_end))
    return ranges


async def nearest_seq(run: Run, t: float) -> int:
    """The seq of the frame nearest to `t`, which must be within the run, give or take half a step."""
    samples = await run.near(t)
    times = samples["t"]
    step = np.diff(times).min() if len(times) > 1 else 1 / run.rate
    if not times[0] - step / 2 <= t <= times[-1] + step / 2:
        edge = f"starts at t = {times[0]:.15g}" if t < times[0] else f"ends at t = {times[-1]:.15g}"
        raise Refusal("not_found", f"Run {run.name!r} has no frame at t = {t:.15g}: it {edge}.")
    return int(samples["seq"][np.abs(times - t).argmin()])


async def most_frames(run: Run, first: int, last: int) -> int:
    """At most how many frames there are from `first` to `last`. Only in a long interval are the gaps left out."""
    n_seqs = max(0, last - first + 1)
    if n_seqs <= FRAMES_A_STEP:
        return n_seqs
    acked = run.acked
    on_disk = await pools.query(run.record.count, first, min(last, acked))
    unwritten = max(0, last - max(acked, first - 1))
    return on_disk + unwritten


async def batches(run: Run, first: int, last: int) -> AsyncIterator[Batch]:
    """The frames from `first` to `last`."""
    recall: Recall | None = None
    while first <= last:
        batch = run.recent(first, min(FRAMES_A_STEP, last - first + 1))
        if batch is None:
            recall = recall or run.recall()
            batch = await recall(first, last, FRAMES_A_STEP)
        if batch is None or batch.first > last:
            return
        batch = batch.until(last)
        yield batch
        first = batch.last + 1


class Cursor:
    """Every frame of `run` from `seq` on, in order, however far behind the reader falls."""

    def __init__(self, run: Run, seq: int) -> None:
        self.run = run
        self.seq = seq
        self._recall: Recall | None = None
        self._recalled: Batch | None = None

    @property
    def is_behind(self) -> bool:
        """Whether frames are waiting."""
        return self.seq <= self.run.last_seq

    async def take(self, limit: int) -> Batch:
        """The next frames, waiting for one if need be."""
        await self.run.reach(self.seq)
        batch = self.run.recent(self.seq, limit)
        if batch is None:
            batch = await self._take_recalled(limit)
        self.seq = batch.last + 1
        return batch

    async def _take_recalled(self, limit: int) -> Batch:
        if self._recalled is None or self._recalled.last < self.seq:
            self._recall = self._recall or self.run.recall()
            self._recalled = await self._recall(self.seq, MAX_SEQ, FRAMES_A_RECALL)
        if self._recalled is None:
            raise Refusal("unavailable", f"The frames of run {self.run.name!r} from seq {self.seq} cannot be read.")
        return self._recalled.since(self.seq, limit)
