"""One run's listing and stream in Redis, written by the server that records it."""

import logging
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from flumecast.server.replicas.layout import (
    RUNS_KEY,
    RedisClient,
    StreamEntry,
    entry_fields,
    entry_id,
    listing_text,
    parse_listing,
    stream_key,
)
from flumecast.server.runs.reading import batches
from flumecast.server.runs.recorder import Recorder
from flumecast.store.batch import Batch

log = logging.getLogger("flumecast")

KEPT_SECONDS = 3600  # after a run's last entry
RELIST_SECONDS = 0.25  # between listings that differ only in their counts, since each reads the record
ENTRY_OVERHEAD_BYTES = 400  # what Redis adds to an entry's values
FEWEST_ENTRIES = 8  # in a full stream; it is trimmed by whole entries, so one must be a small share of it


class _HeldEntry(NamedTuple):
    last_seq: int
    size: int  # bytes


class RunPublisher:
    """Publishes only what is on disk, so the stream never disagrees with the record, even after a crash."""

    def __init__(self, redis: RedisClient, run: Recorder, url: str, most_bytes: int) -> None:
        """`url` is this server's, and `most_bytes` the size of the stream."""
        self.run = run
        self._redis = redis
        self._url = url
        self._most_bytes = most_bytes
        self._key = stream_key(run.name)
        self._is_name_taken = False  # by another server's run
        self._held: deque[_HeldEntry] = deque()
        self._held_bytes = 0
        self._next_seq = 0
        self._listed_state: tuple[bool, str | None] | None = None  # whether it was live, and its fault
        self._listed_acked = -1
        self._listed_at = 0.0

    async def resume(self) -> None:
        """Go on from whatever Redis still has of this run. Call it once, first."""
        listed = parse_listing(await self._redis.hget(RUNS_KEY, self.run.name))
        if listed and listed.id == self.run.id:
            for _, fields in await self._redis.xrange(self._key):
                self._count_entry(int(fields[b"last"]), fields)
        elif listed and listed.owner != self._url:
            log.warning("Run %s is not shared: %s has another of that name on Redis.", self.run.name, listed.owner)
            self._is_name_taken = True
        else:
            await self._redis.delete(self._key)

    async def publish(self) -> None:
        """Bring the listing and the stream up to date."""
        if not self._is_name_taken:
            await self._update_listing()
            await self._extend_stream()

    async def _update_listing(self) -> None:
        state = (self.run.live, self.run.fault)
        acked = self.run.acked
        now = time.perf_counter()
        are_counts_due = acked != self._listed_acked and now > self._listed_at + RELIST_SECONDS
        if state != self._listed_state or are_counts_due:
            await self._redis.hset(RUNS_KEY, self.run.name, listing_text(await self.run.info(), self._url))
            self._listed_state = state
            self._listed_acked = acked
            self._listed_at = now

    async def _extend_stream(self) -> None:
        last = min(self.run.acked, self.run.last_seq)
        frames_that_fit = max(1, self._most_bytes // self.run.frame_bytes)
        frames_an_entry = max(1, frames_that_fit // FEWEST_ENTRIES)
        since = max(self._next_seq, last + 1 - frames_that_fit)
        async for batch in batches(self.run, since, last):
            pipeline = self._redis.pipeline()
            for start in range(0, len(batch), frames_an_entry):
                frames = batch[start : start + frames_an_entry]
                self._add_entry(pipeline, since, frames)
                since = frames.last + 1
            await pipeline.expire(self._key, KEPT_SECONDS).execute()

    def _add_entry(self, pipeline: RedisClient, since: int, frames: Batch) -> None:
        times = frames.estimates.t
        events = [event for event in self.run.events if times[0] <= event.t <= times[-1]]
        fields = entry_fields(self.run, StreamEntry(since, frames, events))
        self._count_entry(frames.last, fields)
        oldest_kept = entry_id(self._held[0].last_seq)
        pipeline.xadd(self._key, fields, entry_id(frames.last), minid=oldest_kept, approximate=False)

    def _count_entry(self, last_seq: int, fields: Mapping[Any, Any]) -> None:
        """Redis trims a stream by entries, not by bytes, so their sizes are kept here."""
        size = ENTRY_OVERHEAD_BYTES + sum(len(value) for value in fields.values() if isinstance(value, bytes))
        self._held.append(_HeldEntry(last_seq, size))
        self._held_bytes += size
        self._next_seq = last_seq + 1
        while self._held_bytes > self._most_bytes and len(self._held) > 1:
            self._held_bytes -= self._held.popleft().size
