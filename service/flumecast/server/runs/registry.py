"""The runs that this server has open, and those in its data folder."""

import asyncio
import logging
from contextlib import closing, suppress
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.library import Library
from flumecast.server.runs.recorder import Recorder
from flumecast.server.runs.run import Run
from flumecast.server.settings import Settings
from flumecast.store.database import remove_database
from flumecast.store.entries import RunInfo
from flumecast.store.folder import is_recorded, record_path, record_paths, require_new_name
from flumecast.store.record import Record
from flumecast.wire import Error

log = logging.getLogger("flumecast")

MOST_IDLE_RUNS = 4  # kept open for the next query; each holds its recent frames in memory


class RunRegistry:
    """Opens runs, and closes those that nobody uses. Callers must not open, create or remove one name at once.

    Attributes:
        open: by name, the least lately used first.
        changed: set whenever there is something new to tell other servers, such as a commit.
    """

    def __init__(self, settings: Settings, library: Library) -> None:
        self.open: dict[str, Run] = {}
        self.changed = asyncio.Event()
        self._data = settings.data
        self._max_runs = settings.max_runs
        self._library = library
        self._closed_infos: dict[str, RunInfo] = {}  # saves opening every file for every listing

    def recorders(self) -> dict[str, Recorder]:
        """The open runs that are recorded here, by name."""
        return {name: run for name, run in self.open.items() if isinstance(run, Recorder)}

    def is_recorded(self, name: str) -> bool:
        """Whether the data folder has a run of this name."""
        return is_recorded(self._data, name)

    async def recorded(self) -> list[RunInfo]:
        """The runs in the data folder, less any that cannot be read."""
        recorders = self.recorders()
        infos = await pools.query(self._read_closed, set(recorders))
        for run in recorders.values():
            with suppress(FlumecastError):  # deleted meanwhile
                infos.append(await run.info())
        return infos

    async def create(self, name: str, model_name: str | None, rate: float | None) -> None:
        """Start and open a run: by default of the only model, at its training rate."""
        await self._open(await pools.disk(self._create_record, name, model_name, rate))
        self.changed.set()

    async def reopen(self, name: str) -> Recorder:
        """Open a run in the data folder."""
        return await self._open(await pools.disk(Record, record_path(self._data, name)))

    async def release(self, run: Run) -> None:
        """One of its `users` has finished with `run`. If too many runs are then idle, the stalest is closed."""
        run.users -= 1
        if self.open.get(run.name) is run:
            self.open[run.name] = self.open.pop(run.name)
        idle = [other for other in self.open.values() if not other.users and other.settled]
        if len(idle) > MOST_IDLE_RUNS:
            await asyncio.shield(self.drop(idle[0]))

    async def drop(self, run: Run, farewell: Error | None = None) -> None:
        """Close `run`, and its sockets with `farewell`."""
        if self.open.get(run.name) is not run:
            return
        del self.open[run.name]
        self._closed_infos.pop(run.name, None)
        for peer in run.peers:
            peer.end(farewell)
        await run.close()

    async def remove(self, name: str) -> None:
        """Delete the file of a run that is not open, if it has one."""
        try:
            if self.is_recorded(name):
                await pools.disk(remove_database, record_path(self._data, name))
        except PermissionError:  # Windows deletes no file that is open
            cause = "Another program has it open, such as `flumecast export`, or its folder is read-only."
            raise Refusal("conflict", f"Run {name!r} cannot be deleted now. {cause}") from None
        self._closed_infos.pop(name, None)

    async def _open(self, record: Record) -> Recorder:
        try:
            info, model = await pools.disk(self._info_and_model, record)
        except BaseException:
            record.close()
            raise
        run = Recorder(record, info, model, self.changed)
        self.open[info.name] = run
        return run

    def _info_and_model(self, record: Record) -> tuple[RunInfo, Model]:
        info = record.info()
        return info, self._library.pinned(info.digest)

    def _create_record(self, name: str, model_name: str | None, rate: float | None) -> Record:
        path = record_path(self._data, name)
        taken = [other.stem for other in record_paths(self._data)]
        require_new_name(name, taken)
        if len(taken) >= self._max_runs:
            raise Refusal("too_large", f"This server keeps {self._max_runs} runs. Delete some, or raise --max-runs.")
        model = self._library.pin(model_name)
        return Record.create(path, model, rate or model.rate)

    def _read_closed(self, open_names: set[str]) -> list[RunInfo]:
        infos = []
        for path in record_paths(self._data):
            if path.stem not in open_names:
                try:
                    infos.append(self._closed_info(path))
                except FlumecastError as error:
                    log.warning("%s", error)
        return infos

    def _closed_info(self, path: Path) -> RunInfo:
        info = self._closed_infos.get(path.stem)
        if info is None:
            with closing(Record(path)) as record:
                info = self._closed_infos[path.stem] = record.info()
        return info
