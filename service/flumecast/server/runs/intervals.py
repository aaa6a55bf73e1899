"""From times and seqs in a query to the frames of a run."""

from collections.abc import AsyncIterator
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from flumecast.analysis.views import Query
from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.runs.run import Run
from flumecast.server.settings import MAX_QUERY_FRAMES
from flumecast.store.batch import Batch
from flumecast.wire import MAX_SEQ, Records, Seq

STEP = 1024  # frames worked on at once, between which other queries get their turn


class Interval(Query):
    """The whole run unless limited. Both ends count."""

    first: Annotated[Seq | None, Field(alias="from", description="The first seq")] = None
    to: Seq | None = Field(None, description="The last seq")
    start: float | None = Field(None, description="The earliest time")
    end: float | None = Field(None, description="The latest time")
    last: int | None = Field(None, ge=1, le=MAX_SEQ, description="Only the last so many seqs of the interval")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for low, high in ((self.first, self.to), (self.start, self.end)):
            if low is not None and high is not None and low > high:
                raise ValueError(f"the interval runs backwards, from {low} to {high}")
        return self

    def seqs(self, latest: int, near_start: Records | None, near_end: Records | None) -> tuple[int, int]:
        """The first and last seq, given the samples around each of the two times. Last < first if there are none."""
        first, last = self.first or 0, latest if self.to is None else min(latest, self.to)
        if near_start is not None:
            first = max(first, int(near_start["seq"][near_start["t"] >= self.start].min(initial=latest + 1)))
        if near_end is not None:
            earlier = near_end["seq"][near_end["t"] <= self.end]
            last = min(last, int(earlier.max()) if len(earlier) else -1)
        return max(first, last + 1 - self.last) if self.last else first, last

    async def of(self, run: Run) -> tuple[int, int]:
        near_start, near_end = [None if t is None else await run.near(t) for t in (self.start, self.end)]
        return self.seqs(run.last_seq, near_start, near_end)


async def nearest(run: Run, t: float) -> int:
    """The seq of the frame nearest to `t`, which must be within the run, give or take half a step."""
    samples = await run.near(t)
    times = samples["t"]
    slack = 0.5 * (np.diff(times).min() if len(times) > 1 else 1 / run.rate)
    if not times[0] - slack <= t <= times[-1] + slack:
        edge = f"starts at t = {times[0]:.15g}" if t < times[0] else f"ends at t = {times[-1]:.15g}"
        raise Refusal("not_found", f"Run {run.name!r} has no frame at t = {t:.15g}: it {edge}.")
    return int(samples["seq"][np.abs(times - t).argmin()])


async def count(run: Run, first: int, last: int) -> int:
    """How many frames there are from `first` to `last`, if that is not too many to work through."""
    frames = max(0, last - first + 1)
    if frames > STEP:
        acked = run.acked
        frames = await pools.query(run.record.count, first, min(last, acked)) + max(0, last - max(acked, first - 1))
    if frames > MAX_QUERY_FRAMES:
        remedy = "Ask for a shorter interval, or use `flumecast export`."
        raise Refusal("too_large", f"The interval has {frames:,} frames; the limit is {MAX_QUERY_FRAMES:,}. {remedy}")
    return frames


async def batches(run: Run, first: int, last: int, every: int = 1) -> AsyncIterator[Batch]:
    """The frames from `first` to `last`, or every so many of them."""
    recall, seen = None, 0
    while first <= last:
        if (batch := run.recent(first, min(STEP, last - first + 1))) is None:
            recall = recall or run.recall()
            batch = await recall(first, last, STEP)
        if batch is None or batch.first > last:
            return
        batch = batch[: int(batch.samples["seq"].searchsorted(np.uint64(last), "right"))]
        if (offset := -seen % every) < len(batch):
            yield batch[offset::every]
        first, seen = batch.last + 1, seen + len(batch)
