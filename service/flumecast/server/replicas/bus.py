"""Redis: a list of every server's runs, and a stream of each run's latest frames. Nothing depends on it being up."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from flumecast.errors import FlumecastError
from flumecast.server import metrics, pools
from flumecast.server.errors import Refusal
from flumecast.server.replicas.mirror import Mirror
from flumecast.server.replicas.owners import Owners
from flumecast.server.replicas.publisher import RUNS, Outlet, server_key, stream_key
from flumecast.server.runs.recorder import Recorder
from flumecast.store.record import RunInfo, record_path

if TYPE_CHECKING:
    from flumecast.server.runs.hub import Hub

log = logging.getLogger("flumecast")

_BEAT_SECONDS = 0.5
_ALIVE_SECONDS = 5  # a server unheard of for this long is taken to be down


class Bus:
    def __init__(self, hub: "Hub", redis: str, token: str | None) -> None:
        self._hub, self._url, self.owners = hub, "", Owners(token)
        try:
            # No retries: a failure must be seen, since Redis may have come back empty.
            options: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 1, "protocol": 2}
            self._redis: Any = Redis.from_url(redis, retry=Retry(NoBackoff(), 0), max_connections=1024, **options)
        except ValueError:  # its message may hold the password
            raise FlumecastError("--redis must be a URL such as redis://:PASSWORD@HOST:6379/0.") from None
        self.up = False
        self._reported: bool | None = None
        self._outlets: dict[str, Outlet] = {}
        self._task: asyncio.Task[None] | None = None
        self._closing = False
        self._turn = asyncio.Lock()

    async def start(self, url: str) -> None:
        """`url` is where other servers reach this one."""
        self._url = url.rstrip("/")
        await self._attempt()
        self._task = asyncio.create_task(self._keep_up())

    async def finish(self) -> None:
        """Publishes what is left, if that is quick."""
        self._closing = True
        self._hub.committed.set()
        if self._task:
            await asyncio.wait([self._task], timeout=2)
            self._task.cancel()

    async def close(self) -> None:
        await self._redis.aclose()
        await self.owners.close()

    async def others(self) -> list[RunInfo]:
        """The runs that other servers record."""
        with suppress(RedisError):
            infos = [info for info in (await self._listed() if self.up else []) if info.owner != self._url]
            alive = {owner for owner in {info.owner for info in infos} if await self.alive(owner)}
            return [info.model_copy(update={"live": info.live and info.owner in alive}) for info in infos]
        return []

    async def lookup(self, name: str) -> RunInfo | None:
        """Another server's run of this name."""
        with suppress(RedisError):
            if self.up and (text := await self._redis.hget(RUNS, name)):
                return info if (info := RunInfo.model_validate_json(text)).owner != self._url else None
        return None

    async def alive(self, owner: str | None) -> bool:
        with suppress(RedisError):
            return bool(await self._redis.exists(server_key(owner)))
        return False

    async def mirror(self, name: str) -> Mirror | None:
        if (info := await self.lookup(name)) is None:
            return None
        try:
            model = await pools.query(self._hub.library.pinned, info.digest)
        except Refusal:
            await self.owners.fetch_bundle(info, self._hub.settings.data)
            model = await pools.query(self._hub.library.pinned, info.digest)
        mirror = Mirror(info, model, self._redis, self.owners, self._hub.drop)
        await mirror.start()
        return mirror

    def announce_again(self, name: str) -> None:
        self._outlets.pop(name, None)
        self._hub.committed.set()

    async def withdraw(self, name: str) -> None:
        try:
            async with self._turn:  # or a publication under way could list the run again
                await self._redis.pipeline().hdel(RUNS, name).delete(stream_key(name)).execute()
        except RedisError:
            self.up = False  # so it is withdrawn on the way back up

    async def _keep_up(self) -> None:
        while not self._closing:
            with suppress(TimeoutError):
                async with asyncio.timeout(_BEAT_SECONDS):
                    await (self._hub.committed.wait() if self.up else asyncio.Future())
            self._hub.committed.clear()
            await self._attempt()
        if self.up:
            await self._attempt()

    async def _attempt(self) -> None:
        try:
            key = server_key(self._url)
            if not (self.up and await self._redis.set(key, time.time(), ex=_ALIVE_SECONDS, xx=True)):
                await self._announce_all()
                await self._redis.set(key, time.time(), ex=_ALIVE_SECONDS)
            self.up = True
            async with self._turn:
                await self._publish()
        except (RedisError, OSError) as error:
            self.up = False
            if self._reported is not False:
                log.warning("Redis is down (%s). Recording goes on, and Redis will be caught up.", error)
        if self.up and self._reported is False:
            log.info("Redis is back.")
        self._reported = self.up
        metrics.REDIS_UP.set(self.up)

    async def _announce_all(self) -> None:
        self._outlets.clear()
        listed, pipeline = {info.name: info for info in await self._listed()}, self._redis.pipeline()
        for name, info in listed.items():
            if info.owner == self._url and not record_path(self._hub.settings.data, name).exists():
                pipeline.hdel(RUNS, name).delete(stream_key(name))
        for info in await self._hub.recorded():
            known = listed.get(info.name)
            if known and known.id != info.id and known.owner == self._url:
                pipeline.delete(stream_key(info.name))
            if known is None or known.id == info.id or known.owner == self._url:
                pipeline.hset(RUNS, info.name, info.model_copy(update={"owner": self._url}).model_dump_json())
        await pipeline.execute()

    async def _publish(self) -> None:
        runs = {name: run for name, run in self._hub.open.items() if isinstance(run, Recorder)}
        self._outlets = {name: outlet for name, outlet in self._outlets.items() if outlet.run is runs.get(name)}
        for name, run in runs.items():
            with suppress(FlumecastError):  # deleted or closed meanwhile
                if (outlet := self._outlets.get(name)) is None:
                    budget = int(self._hub.settings.redis_megabytes * 1e6)
                    outlet = self._outlets[name] = await Outlet.open(self._redis, run, self._url, budget)
                await outlet.publish()

    async def _listed(self) -> list[RunInfo]:
        return [RunInfo.model_validate_json(text) for text in await self._redis.hvals(RUNS)]
