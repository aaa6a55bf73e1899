"""Redis: a list of every server's runs, and a stream of each run's latest frames. Nothing depends on it being up."""

import asyncio
import logging
import time
from contextlib import suppress

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.server import metrics, pools
from flumecast.server.library import Library
from flumecast.server.replicas.layout import RUNS_KEY, RedisClient, listing_text, parse_listing, server_key, stream_key
from flumecast.server.replicas.mirror import Mirror
from flumecast.server.replicas.owners import Owners
from flumecast.server.replicas.publisher import RunPublisher
from flumecast.server.runs.recorder import Recorder
from flumecast.server.runs.registry import RunRegistry
from flumecast.server.runs.waiting import wait_at_most
from flumecast.server.settings import Settings
from flumecast.store.entries import RunInfo
from flumecast.store.errors import NotStored

log = logging.getLogger("flumecast")

BEAT_SECONDS = 0.5  # between signs of life, and between attempts while Redis is down
ALIVE_SECONDS = 5  # a server unheard of for this long is taken to be down
FINISH_SECONDS = 2  # the longest that publishing delays a shutdown
CONNECT_SECONDS = 1  # after which Redis is taken to be down
REPLY_SECONDS = 2  # likewise; it must exceed a mirror's blocking read
MOST_CONNECTIONS = 1024  # each mirror holds one while it waits for frames


class Bus:
    """Publishes the runs that are recorded here, and mirrors those of other servers.

    Attributes:
        up: whether Redis answered lately.
        owners: requests to the other servers.
    """

    def __init__(
        self, redis_url: str, settings: Settings, *, runs: RunRegistry, library: Library, token: str | None
    ) -> None:
        self.up = False
        self.owners = Owners(token)
        self._redis = _client(redis_url)
        self._settings = settings
        self._runs = runs
        self._library = library
        self._url = ""
        self._publishers: dict[str, RunPublisher] = {}
        self._publishing = asyncio.Lock()
        self._is_outage_logged = False
        self._closing = False
        self._task: asyncio.Task[None] | None = None

    async def start(self, url: str) -> None:
        """`url` is where other servers reach this one."""
        self._url = url.rstrip("/")
        await self._beat()
        self._task = asyncio.create_task(self._keep_beating())

    async def finish(self) -> None:
        """Publishes what is left, if that is quick."""
        self._closing = True
        self._runs.changed.set()
        if self._task:
            await asyncio.wait([self._task], timeout=FINISH_SECONDS)
            self._task.cancel()

    async def close(self) -> None:
        """Close its connections, once no mirror needs them."""
        await self._redis.aclose()
        await self.owners.close()

    async def others(self) -> list[RunInfo]:
        """The runs that other servers record."""
        try:
            listed = await self._listed() if self.up else []
        except RedisError:
            return []
        infos = [info for info in listed if info.owner != self._url]
        alive = {owner for owner in {info.owner for info in infos} if await self.is_alive(owner)}
        return [info.model_copy(update={"live": info.live and info.owner in alive}) for info in infos]

    async def lookup(self, name: str) -> RunInfo | None:
        """Another server's run of this name."""
        try:
            info = parse_listing(await self._redis.hget(RUNS_KEY, name)) if self.up else None
        except RedisError:
            return None
        return info if info and info.owner != self._url else None

    async def is_alive(self, owner: str | None) -> bool:
        """Whether the server at this URL has been heard of lately."""
        try:
            return bool(await self._redis.exists(server_key(owner)))
        except RedisError:
            return False

    async def mirror(self, name: str) -> Mirror | None:
        """Start to follow another server's run of this name, if there is one."""
        info = await self.lookup(name)
        if info is None:
            return None
        mirror = Mirror(info, await self._model_of(info), redis=self._redis, owners=self.owners, registry=self._runs)
        await mirror.start()
        return mirror

    def relist(self, name: str) -> None:
        """Have a run's listing written again, as after a change to its notes."""
        self._publishers.pop(name, None)
        self._runs.changed.set()

    async def withdraw(self, name: str) -> None:
        """Remove a deleted run from Redis."""
        try:
            async with self._publishing:  # or a publication under way could list the run again
                await self._redis.pipeline().hdel(RUNS_KEY, name).delete(stream_key(name)).execute()
        except RedisError:
            self.up = False  # so it is withdrawn on the way back up

    async def _model_of(self, info: RunInfo) -> Model:
        with suppress(NotStored):
            return await pools.query(self._library.pinned, info.digest)
        await self.owners.fetch_model(info, self._settings.data)
        return await pools.query(self._library.pinned, info.digest)

    async def _keep_beating(self) -> None:
        while not self._closing:
            if self.up:
                await wait_at_most(self._runs.changed, BEAT_SECONDS)
            else:
                await asyncio.sleep(BEAT_SECONDS)
            self._runs.changed.clear()
            await self._beat()
        if self.up:
            await self._beat()

    async def _beat(self) -> None:
        """Give a sign of life and publish what is new, or else note that Redis is down."""
        try:
            await self._show_life()
            self.up = True
            async with self._publishing:
                await self._publish()
        except (RedisError, OSError) as error:
            self.up = False
            if not self._is_outage_logged:
                log.warning("Redis is down (%s). Recording goes on, and Redis will be caught up.", error)
        if self.up and self._is_outage_logged:
            log.info("Redis is back.")
        self._is_outage_logged = not self.up
        metrics.REDIS_UP.set(self.up)

    async def _show_life(self) -> None:
        """If the last sign of life has gone, Redis may have lost all else too."""
        key = server_key(self._url)
        renewed = self.up and await self._redis.set(key, time.time(), ex=ALIVE_SECONDS, xx=True)
        if not renewed:
            await self._list_all()
            await self._redis.set(key, time.time(), ex=ALIVE_SECONDS)

    async def _list_all(self) -> None:
        """Make this server's listings agree with its data folder."""
        self._publishers.clear()
        listed = {info.name: info for info in await self._listed()}
        pipeline = self._redis.pipeline()
        for name, info in listed.items():
            if info.owner == self._url and not self._runs.is_recorded(name):
                pipeline.hdel(RUNS_KEY, name).delete(stream_key(name))
        for info in await self._runs.recorded():
            namesake = listed.get(info.name)
            if namesake and namesake.id != info.id:
                if namesake.owner != self._url:
                    continue  # the name is another server's
                pipeline.delete(stream_key(info.name))
            pipeline.hset(RUNS_KEY, info.name, listing_text(info, self._url))
        await pipeline.execute()

    async def _publish(self) -> None:
        recorders = self._runs.recorders()
        self._publishers = {
            name: publisher for name, publisher in self._publishers.items() if publisher.run is recorders.get(name)
        }
        for run in recorders.values():
            with suppress(FlumecastError):  # deleted or closed meanwhile
                publisher = self._publishers.get(run.name) or await self._new_publisher(run)
                await publisher.publish()

    async def _new_publisher(self, run: Recorder) -> RunPublisher:
        publisher = RunPublisher(self._redis, run, self._url, most_bytes=int(self._settings.redis_megabytes * 1e6))
        await publisher.resume()
        self._publishers[run.name] = publisher
        return publisher

    async def _listed(self) -> list[RunInfo]:
        return [RunInfo.model_validate_json(text) for text in await self._redis.hvals(RUNS_KEY)]


def _client(url: str) -> RedisClient:
    try:
        return Redis.from_url(
            url,
            retry=Retry(NoBackoff(), 0),  # a failure must be seen, since Redis may have come back empty
            max_connections=MOST_CONNECTIONS,
            socket_timeout=REPLY_SECONDS,
            socket_connect_timeout=CONNECT_SECONDS,
            protocol=2,
        )
    except ValueError:  # its message may hold the password
        raise FlumecastError("--redis must be a URL such as redis://:PASSWORD@HOST:6379/0.") from None
