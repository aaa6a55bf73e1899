"""One run's Redis stream, written by the server that records it. docs/protocol.md describes the entries."""

import logging
import time
from collections import deque
from typing import Any, Self

from pydantic import TypeAdapter

from flumecast.model import Event
from flumecast.server.runs.intervals import batches
from flumecast.server.runs.recorder import Recorder
from flumecast.store.record import RunInfo

log = logging.getLogger("flumecast")

Redis = Any  # its own annotations allow for every protocol and decoding; ours is RESP2, in bytes
RUNS = "flumecast:runs"
EVENTS = TypeAdapter(list[Event])
_KEPT_SECONDS = 3600  # after a run's last entry
_ANNOUNCE_SECONDS = 0.25
_ENTRY_BYTES = 400  # what Redis adds to an entry's values


def stream_key(run: str) -> str:
    return f"flumecast:run:{run}"


def server_key(url: str | None) -> str:
    return f"flumecast:server:{url}"


def entry_id(last_seq: int) -> str:
    """Explicit, so that an entry sent twice cannot be added twice."""
    return f"{last_seq}-1"


class Outlet:
    """Publishes only what is on disk, so the stream never disagrees with the record, even after a crash."""

    def __init__(self, redis: Redis, run: Recorder, url: str, budget: int) -> None:
        self.run, self._redis, self._url, self._budget, self._key = run, redis, url, budget, stream_key(run.name)
        self._entries: deque[tuple[int, int]] = deque()  # each one's last seq and bytes
        self._bytes, self._next = 0, 0
        self._announced: tuple[Any, ...] = ()
        self._announced_at = 0.0
        self._foreign = False

    @classmethod
    async def open(cls, redis: Redis, run: Recorder, url: str, budget: int) -> Self:
        """Goes on from whatever Redis still has."""
        outlet = cls(redis, run, url, budget)
        known = (text := await redis.hget(RUNS, run.name)) and RunInfo.model_validate_json(text)
        if known and known.id == run.id:
            for _, fields in await redis.xrange(outlet._key):
                outlet._count(int(fields[b"last"]), fields)
        elif known and known.owner != url:
            log.warning("Run %s is not shared: %s has another of that name on Redis.", run.name, known.owner)
            outlet._foreign = True
        else:
            await redis.delete(outlet._key)
        return outlet

    async def publish(self) -> None:
        if self._foreign:
            return
        run = self.run
        state, now = (run.live, run.fault, run.acked), time.monotonic()
        if state[:2] != self._announced[:2] or (
            state != self._announced and now > self._announced_at + _ANNOUNCE_SECONDS
        ):
            info = (await run.info()).model_copy(update={"owner": self._url})
            await self._redis.hset(RUNS, run.name, info.model_dump_json())
            self._announced, self._announced_at = state, now
        last, fitting = min(run.acked, run.last_seq), max(1, self._budget // run.frame_bytes)
        since, step = max(self._next, last + 1 - fitting), max(1, fitting // 8)
        async for batch in batches(run, since, last):
            pipeline = self._redis.pipeline()
            for start in range(0, len(batch), step):
                part = batch[start : start + step]
                events = [event for event in run.events if part.estimates.t[0] <= event.t <= part.estimates.t[-1]]
                fields: dict[Any, Any] = {"id": run.id, "since": since, "last": part.last, "count": len(part)}
                fields |= {"events": EVENTS.dump_json(events)} | {
                    name: a.tobytes() for name, a in part.arrays().items()
                }
                self._count(part.last, fields)
                pipeline.xadd(
                    self._key, fields, entry_id(part.last), minid=entry_id(self._entries[0][0]), approximate=False
                )
                since = part.last + 1
            await pipeline.expire(self._key, _KEPT_SECONDS).execute()

    def _count(self, last: int, fields: dict[Any, Any]) -> None:
        size = _ENTRY_BYTES + sum(len(value) for value in fields.values() if isinstance(value, bytes))
        self._entries.append((last, size))
        self._bytes, self._next = self._bytes + size, last + 1
        while self._bytes > self._budget and len(self._entries) > 1:
            self._bytes -= self._entries.popleft()[1]
