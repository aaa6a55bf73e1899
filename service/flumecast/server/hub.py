"""Runs by name, wherever they are recorded: what the routes and sockets ask for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from flumecast.server.errors import DELETED, Elsewhere, Refusal
from flumecast.server.library import Library
from flumecast.server.runs.admission import Admission
from flumecast.server.runs.recorder import Recorder
from flumecast.server.runs.registry import RunRegistry
from flumecast.server.runs.run import Run
from flumecast.server.runs.waiting import Pulse, wait_at_most
from flumecast.server.settings import Settings
from flumecast.store.entries import RunInfo

if TYPE_CHECKING:
    from flumecast.server.replicas.bus import Bus


class Hub:
    """Joins this server's own runs to those that it learns of through Redis.

    Attributes:
        library: the models.
        runs: the runs that are open, and the data folder.
        admission: the sockets that are open.
        bus: Redis, if the server was given one.
    """

    def __init__(self, settings: Settings, library: Library, token: str | None) -> None:
        """`token` is what this server shows to others."""
        self.library = library
        self.runs = RunRegistry(settings, library)
        self.admission = Admission(settings)
        self.bus = _connect(settings, self.runs, library, token)
        self._created = Pulse()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def use(self, name: str) -> AsyncIterator[Run]:
        """The run, which stays open meanwhile."""
        run = self.runs.open.get(name)
        if run is None:
            async with self._lock(name):
                run = await self._find(name)
        if run is None:
            raise Refusal("not_found", f"There is no run {name!r}. GET /v1/runs lists them.")
        run.users += 1
        try:
            yield run
        finally:
            await self.runs.release(run)

    async def exists(self, name: str) -> bool:
        """Whether there is such a run, here or at another server."""
        async with self._lock(name):
            return await self._find(name) is not None

    async def expect(self, name: str, seconds: float) -> bool:
        """Whether the run exists, after waiting this long at most for it to start."""
        if not await self.exists(name):
            await wait_at_most(self._created, seconds)
        return name in self.runs.open

    async def create(self, name: str, model_name: str | None, rate: float | None) -> None:
        """Start a run here. Does nothing if it exists."""
        async with self._lock(name):
            if await self._find(name) is None:
                await self.runs.create(name, model_name, rate)
                self._created.fire()

    async def listing(self) -> list[RunInfo]:
        """Every run, newest first. One that is recorded here hides another server's of the same name."""
        elsewhere = await self.bus.others() if self.bus else []
        by_name = {info.name: info for info in (*elsewhere, *await self.runs.recorded())}
        return sorted(by_name.values(), key=lambda info: (info.created, info.name), reverse=True)

    async def delete(self, name: str, force: bool) -> None:
        """Works without the run's model, and on a damaged file. `force` sends a feeder away."""
        async with self._lock(name):
            elsewhere = await self.bus.lookup(name) if self.bus else None
            if self.runs.is_recorded(name):
                frees_name = elsewhere is None
            else:
                await self._require_abandoned(name, elsewhere, force)
                frees_name = True
            if run := self.runs.open.get(name):
                await self._end_run(run, force)
            await self.runs.remove(name)
            if self.bus and frees_name:
                await self.bus.withdraw(name)

    async def close(self) -> None:
        """Every feeder gets its last ack, and every socket a 1012. It may be called again."""
        await self.admission.close()
        bus = self.bus
        self.bus = None
        if bus:
            await bus.finish()
        for run in list(self.runs.open.values()):
            await self.runs.drop(run)
        if bus:
            await bus.close()

    def _lock(self, name: str) -> asyncio.Lock:
        """Held while the run of this name is opened, created or deleted. Some disks ignore case."""
        return self._locks.setdefault(name.lower(), asyncio.Lock())

    async def _find(self, name: str) -> Run | None:
        if name in self.runs.open:
            return self.runs.open[name]
        if self.runs.is_recorded(name):
            return await self.runs.reopen(name)
        mirror = await self.bus.mirror(name) if self.bus else None
        if mirror:
            self.runs.open[name] = mirror
        return mirror

    async def _require_abandoned(self, name: str, elsewhere: RunInfo | None, force: bool) -> None:
        """The name of another server's run can be freed only by force, and once that server has gone."""
        if self.bus is None or elsewhere is None:
            raise Refusal("not_found", f"There is no run {name!r}.")
        if not force or await self.bus.is_alive(elsewhere.owner):
            raise Elsewhere(name, str(elsewhere.owner))

    async def _end_run(self, run: Run, force: bool) -> None:
        if isinstance(run, Recorder):
            await run.let_feeder_leave(DELETED if force else None)
        if run.live and not force:
            raise Refusal("conflict", f"Run {run.name!r} is being fed. Stop its feeder, or add ?force=true.")
        await self.runs.drop(run, DELETED)


def _connect(settings: Settings, runs: RunRegistry, library: Library, token: str | None) -> Bus | None:
    if not settings.redis:
        return None
    from flumecast.server.replicas.bus import Bus  # a server without Redis starts sooner for not importing it

    return Bus(settings.redis.get_secret_value(), settings, runs=runs, library=library, token=token)
