"""All the runs of one server: opens, creates, lists and deletes them, and closes them when nobody uses them."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.server import metrics, pools
from flumecast.server.errors import Elsewhere, Refusal
from flumecast.server.library import Library
from flumecast.server.peer import Peer
from flumecast.server.runs.recorder import Recorder
from flumecast.server.runs.run import Run
from flumecast.server.settings import Settings
from flumecast.store.record import Record, RunInfo, record_path, remove
from flumecast.wire import Error

if TYPE_CHECKING:
    from flumecast.server.replicas.bus import Bus

log = logging.getLogger("flumecast")

_IDLE_RUNS = 4  # kept open for the next query
_LEAVING_SECONDS = 0.5  # a feeder that has just closed may still have messages unread


class Hub:
    def __init__(self, settings: Settings, library: Library) -> None:
        self.settings, self.library = settings, library
        self.open: dict[str, Run] = {}  # least lately used first
        self.bus: Bus | None = None
        self.committed = asyncio.Event()
        self.closing = False
        self._created = asyncio.Event()
        self._peers: dict[str, set[Peer]] = {"feeder": set(), "watcher": set()}
        self._closed: dict[str, RunInfo] = {}  # saves opening every file for every listing
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @contextmanager
    def admit(self, peer: Peer, kind: str) -> Iterator[None]:
        peers, most = self._peers[kind], getattr(self.settings, f"max_{kind}s")
        if self.closing:
            raise Refusal("unavailable", "The server is shutting down.")
        if len(peers) >= most:
            raise Refusal("busy", f"This server takes {most} {kind}s at once. Close one, or raise --max-{kind}s.")
        peers.add(peer)
        try:
            with metrics.SOCKETS.labels(kind).track_inprogress():
                yield
        finally:
            peers.remove(peer)

    @asynccontextmanager
    async def use(self, name: str) -> AsyncIterator[Run]:
        """The run, which stays open meanwhile."""
        if (run := self.open.get(name)) is None:
            async with self._lock(name):
                run = await self._find(name)
        if run is None:
            raise Refusal("not_found", f"There is no run {name!r}. GET /v1/runs lists them.")
        run.users += 1
        try:
            yield run
        finally:
            run.users -= 1
            if self.open.get(name) is run:
                self.open[name] = self.open.pop(name)
            idle = [each for each in self.open.values() if not each.users and each.settled]
            if len(idle) > _IDLE_RUNS:
                await asyncio.shield(self.drop(idle[0]))

    async def exists(self, name: str) -> bool:
        async with self._lock(name):
            return await self._find(name) is not None

    async def expect(self, name: str, seconds: float) -> bool:
        """Whether the run exists, here or at another server, after waiting this long at most for it to start."""
        if not await self.exists(name):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._created.wait()
        return name in self.open

    async def create(self, name: str, model_name: str | None, rate: float | None) -> None:
        """Does nothing if the run exists."""
        async with self._lock(name):
            if await self._find(name) is None:
                await self._open(await pools.disk(self._create, name, model_name, rate))
                self._created.set()
                self._created.clear()
                self.committed.set()

    async def vacate(self, run: Run, farewell: Error | None) -> bool:
        """Whether the run is without a feeder, after sending the present one off with `farewell`, if given."""
        if isinstance(run, Recorder) and (feeder := run.feeder):
            if farewell:
                feeder.end(farewell)
            with suppress(TimeoutError):
                async with asyncio.timeout(_LEAVING_SECONDS):
                    await feeder.ended.wait()
        return not run.live

    async def delete(self, name: str, force: bool) -> None:
        """Works without the run's model, and on a damaged file."""
        path, farewell = record_path(self.settings.data, name), Error(code="deleted", message="The run was deleted.")
        async with self._lock(name):
            foreign = self.bus and await self.bus.lookup(name)
            if not path.exists():
                if not (self.bus and foreign):
                    raise Refusal("not_found", f"There is no run {name!r}.")
                if not force or await self.bus.alive(foreign.owner):
                    raise Elsewhere(name, str(foreign.owner))
                foreign = None  # its server has gone, so only its name is freed
            if run := self.open.get(name):
                if not await self.vacate(run, farewell if force else None) and not force:
                    raise Refusal("conflict", f"Run {name!r} is being fed. Stop its feeder, or add ?force=true.")
                await self.drop(run, farewell)
            await pools.disk(remove, path)
            self._closed.pop(name, None)
            if self.bus and not foreign:
                await self.bus.withdraw(name)

    async def drop(self, run: Run, farewell: Error | None = None) -> None:
        if self.open.get(run.name) is run:
            del self.open[run.name]
            self._closed.pop(run.name, None)
            for peer in run.peers:
                peer.end(farewell)
            await run.close()

    async def recorded(self) -> list[RunInfo]:
        """The runs in this server's data folder."""
        recorders = [run for run in self.open.values() if isinstance(run, Recorder)]
        infos = await pools.query(self._read_closed, {run.name for run in recorders})
        for run in recorders:
            with suppress(FlumecastError):  # deleted meanwhile
                infos.append(await run.info())
        return infos

    async def close(self) -> None:
        """Every feeder gets its last ack, and every socket a 1012."""
        self.closing, deadline = True, time.monotonic() + 5
        while any(self._peers.values()) and time.monotonic() < deadline:
            for peer in set().union(*self._peers.values()):
                peer.end(Error(code="restarting", message="The server is shutting down."))
            await asyncio.sleep(0.01)
        bus, self.bus = self.bus, None
        if bus:
            await bus.finish()
        for run in list(self.open.values()):
            await self.drop(run)
        if bus:
            await bus.close()

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    async def _find(self, name: str) -> Run | None:
        if name in self.open:
            return self.open[name]
        if (path := record_path(self.settings.data, name)).exists():
            record = await pools.disk(Record, path)
            try:
                return await self._open(record)
            except BaseException:
                record.close()
                raise
        if self.bus and (mirror := await self.bus.mirror(name)):
            self.open[name] = mirror
        return self.open.get(name)

    async def _open(self, record: Record) -> Run:
        def read() -> tuple[RunInfo, Model]:
            return (info := record.info()), self.library.pinned(info.digest)

        info, model = await pools.disk(read)
        for twin in self.open.values():
            # On a disk that ignores case, two names lead to one file.
            if twin.id == info.id and isinstance(twin, Recorder) and twin.record.path.samefile(record.path):
                raise Refusal("conflict", f"This disk cannot tell {info.name!r} from the run {twin.name!r}.")
        run = self.open[info.name] = Recorder(record, info, model, self.committed)
        return run

    def _create(self, name: str, model_name: str | None, rate: float | None) -> Record:
        path, most = record_path(self.settings.data, name), self.settings.max_runs
        if sum(1 for _ in path.parent.glob("*.sqlite")) >= most:
            raise Refusal("too_large", f"This server keeps {most} runs. Delete some, or raise --max-runs.")
        model = self.library.pin(model_name)
        return Record.create(path, model.name, model.digest, len(model.channels), rate or model.rate)

    def _read_closed(self, skipped: set[str]) -> list[RunInfo]:
        infos = []
        for path in (self.settings.data / "runs").glob("*.sqlite"):
            if (name := path.stem) in skipped:
                continue
            try:
                if (info := self._closed.get(name)) is None:
                    with closing(Record(path)) as record:
                        info = self._closed[name] = record.info()
                infos.append(info)
            except FlumecastError as error:
                log.warning("%s", error)
        return infos
