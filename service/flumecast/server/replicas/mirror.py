"""A run that another server records: recent frames come by Redis, older ones from that server."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from redis.exceptions import RedisError

from flumecast.model import Model
from flumecast.server.errors import Elsewhere
from flumecast.server.replicas.owners import Owners
from flumecast.server.replicas.publisher import EVENTS, RUNS, Redis, entry_id, server_key, stream_key
from flumecast.server.runs.run import Recall, Run
from flumecast.store.batch import Batch
from flumecast.store.record import Record, RunInfo
from flumecast.wire import Error

_LOOK_SECONDS = 0.25
Drop = Callable[[Run, Error], Coroutine[Any, Any, None]]


class Mirror(Run):
    def __init__(self, info: RunInfo, model: Model, redis: Redis, owners: Owners, drop: Drop) -> None:
        super().__init__(info, model)
        self._info, self._redis, self._owners, self._drop = info, redis, owners, drop
        self._alive, self._deleted = True, False
        self._task: asyncio.Task[None] | None = None

    @property
    def live(self) -> bool:
        return self._info.live and self._alive

    @property
    def record(self) -> Record:
        raise Elsewhere(self.name, str(self._info.owner))

    async def info(self) -> RunInfo:
        with suppress(RedisError):
            await self._look()
        return self._info.model_copy(update={"live": self.live, "fault": self.fault})

    def recall(self) -> Recall:
        return partial(self._owners.frames, self._info)

    async def start(self) -> None:
        """With all that the stream holds, which can be served even while the run's own server is down."""
        with suppress(RedisError):
            await self._look()
            if entries := await self._redis.xrange(stream_key(self.name)):
                self._restart(-1)
            for _, fields in entries:
                self._take(fields, None)
            self.frames, self.arrived = 0, None
        self._task = asyncio.create_task(self._follow())

    async def close(self) -> None:
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _follow(self) -> None:
        looked = time.monotonic()
        while not self._deleted:
            try:
                after = entry_id(self.last_seq) if self.last_seq >= 0 else "0-0"
                streams = await self._redis.xread({stream_key(self.name): after}, 64, int(1000 * _LOOK_SECONDS))
                if not streams and (latest := self._info.last_seq or 0) > self.last_seq and self._info.samples:
                    self._restart(latest)  # the stream expired, or was never caught up
                if time.monotonic() > looked + _LOOK_SECONDS or not self.live:
                    looked = time.monotonic()
                    await self._look()
                for _, fields in streams[0][1] if streams else []:
                    self._take(fields, time.monotonic())
            except RedisError:
                self._alive, self.fault = False, "Redis is down, so no new frames reach this replica."
                await asyncio.sleep(_LOOK_SECONDS)
        await self._drop(self, Error(code="deleted", message="The run was deleted."))

    async def _look(self) -> None:
        text, alive = await self._redis.pipeline().hget(RUNS, self.name).exists(server_key(self._info.owner)).execute()
        info, self._alive = text and RunInfo.model_validate_json(text), bool(alive)
        if info and info.id == self.id:
            self._info = info
            self.calibration = info.calibrations[-1].calibration if info.calibrations else None
        elif info or alive:  # else Redis has come back empty, and the run's server has yet to list it again
            self._deleted = True
        self.fault = self._info.fault if alive else f"The server at {self._info.owner}, which records it, is silent."

    def _take(self, fields: dict[bytes, bytes], arrived: float | None) -> None:
        if self._deleted or fields[b"id"].decode() != self.id:
            return
        arrays = {name: np.frombuffer(fields[name.encode()], dtype) for name, dtype in self.frame_types.items()}
        batch = Batch.from_arrays(arrays, arrived)
        if (since := int(fields[b"since"])) > self.last_seq + 1:
            self._restart(since - 1)
        batch, self.acked = batch.since(self.last_seq + 1, len(batch)), batch.last
        events = EVENTS.validate_json(fields[b"events"])
        self._publish(batch, [event for event in events if event.t >= batch.estimates.t[0]])

    def _restart(self, last_seq: int) -> None:
        """Goes on after `last_seq`, without the frames up to it."""
        self._recent.clear()
        self.recent_bytes, self._recent_from = 0, last_seq + 1
        self.last_seq = self.acked = last_seq
        self._grown.set()
        self._grown.clear()
