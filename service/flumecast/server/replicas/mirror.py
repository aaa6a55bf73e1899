"""A run that another server records: recent frames come by Redis, older ones from that server."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from redis.exceptions import RedisError

from flumecast.analysis.markers import Marker
from flumecast.model import Model
from flumecast.server.errors import DELETED, Elsewhere
from flumecast.server.replicas.layout import (
    RUNS_KEY,
    RedisClient,
    entry_id,
    parse_entry,
    parse_listing,
    server_key,
    stream_key,
)
from flumecast.server.replicas.owners import Owners
from flumecast.server.runs.recent import RecentFrames
from flumecast.server.runs.registry import RunRegistry
from flumecast.server.runs.run import Recall, Run
from flumecast.store.entries import RunInfo
from flumecast.store.record import Record

LOOK_SECONDS = 0.25  # between looks at the run's listing, which is renewed no oftener
ENTRIES_A_READ = 64  # so that catching up leaves the event loop to others now and then


class Mirror(Run):
    """Follows the run's stream once started, and drops itself from `registry` when the run is deleted."""

    def __init__(
        self, info: RunInfo, model: Model, *, redis: RedisClient, owners: Owners, registry: RunRegistry
    ) -> None:
        super().__init__(info, model)
        self._listing = info
        self._redis = redis
        self._owners = owners
        self._registry = registry
        self._is_owner_alive = True
        self._is_deleted = False
        self._task: asyncio.Task[None] | None = None

    @property
    def live(self) -> bool:
        return self._listing.live and self._is_owner_alive

    @property
    def record(self) -> Record:
        raise Elsewhere(self.name, str(self.owner))

    async def info(self) -> RunInfo:
        with suppress(RedisError):
            await self._look_at_listing()
        return self._listing.model_copy(update={"live": self.live, "fault": self.fault})

    async def markers(self) -> list[Marker]:
        return await self._owners.markers(self._listing)

    def recall(self) -> Recall:
        return partial(self._owners.frames, self._listing)

    async def close(self) -> None:
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
            await asyncio.wait([self._task])

    async def start(self) -> None:
        """With all that the stream holds, which can be served even while the run's own server is down."""
        with suppress(RedisError):
            await self._look_at_listing()
            entries = await self._redis.xrange(stream_key(self.name))
            if entries:
                self._go_on_after(-1)
            for _, fields in entries:
                self._take_entry(fields, arrived=None)
            self.frames_since_opened = 0
            self.last_arrival = None
        self._task = asyncio.create_task(self._follow())

    async def _follow(self) -> None:
        looked = time.perf_counter()
        while not self._is_deleted:
            try:
                entries = await self._next_entries()
                if not entries and self._listing.newest_seq > self.last_seq:
                    self._go_on_after(self._listing.newest_seq)  # the stream expired, or was never caught up
                if time.perf_counter() > looked + LOOK_SECONDS or not self.live:
                    looked = time.perf_counter()
                    await self._look_at_listing()
                for fields in entries:
                    self._take_entry(fields, arrived=time.perf_counter())
            except RedisError:
                self._is_owner_alive = False
                self.fault = "Redis is down, so no new frames reach this replica."
                await asyncio.sleep(LOOK_SECONDS)
        await self._registry.drop(self, DELETED)

    async def _next_entries(self) -> list[Mapping[bytes, bytes]]:
        """Those after the newest frame, waiting a little for one."""
        after = entry_id(self.last_seq) if self.last_seq >= 0 else "0-0"
        streams = await self._redis.xread(
            {stream_key(self.name): after}, count=ENTRIES_A_READ, block=int(1000 * LOOK_SECONDS)
        )
        return [fields for _, entries in streams or [] for _, fields in entries]

    async def _look_at_listing(self) -> None:
        text, alive = await self._redis.pipeline().hget(RUNS_KEY, self.name).exists(server_key(self.owner)).execute()
        listing = parse_listing(text)
        self._is_owner_alive = bool(alive)
        if listing and listing.id == self.id:
            self._listing = listing
            self.owner = listing.owner
            self.calibration = listing.calibration
        elif listing or alive:  # else Redis has come back empty, and the run's server has yet to list it again
            self._is_deleted = True
        self.fault = self._listing.fault if alive else f"The server at {self.owner}, which records it, is silent."

    def _take_entry(self, fields: Mapping[bytes, bytes], arrived: float | None) -> None:
        entry = None if self._is_deleted else parse_entry(self, fields, arrived)
        if entry is None:
            return
        if entry.since > self.last_seq + 1:  # those between were trimmed from the stream
            self._go_on_after(entry.since - 1)
        self.acked = entry.batch.last
        unseen = entry.batch.since(self.last_seq + 1, len(entry.batch))
        self._publish(unseen, [event for event in entry.events if event.t >= unseen.estimates.t[0]])

    def _go_on_after(self, seq: int) -> None:
        """From now on, the frames up to `seq` come from the run's server."""
        self._recent = RecentFrames(seq + 1)
        self.last_seq = seq
        self.acked = seq
        self._grown.fire()
