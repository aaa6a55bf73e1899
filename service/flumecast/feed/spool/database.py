"""The spool's SQLite file, which one feed holds at a time. If its disk fails, the feed goes on in memory."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from flumecast.errors import FlumecastError
from flumecast.instruments.track import Note

MOST_PAGES_IN_MEMORY = 2**18  # of 4 kB: 1 GiB, as for the Python client's backlog
_SETTINGS = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"


class SpoolDatabase:
    """Any thread may use it."""

    def __init__(self, path: Path, schema: str, note: Note) -> None:
        self.path = path
        self._note = note
        self._lock = threading.Lock()
        self._file: sqlite3.Connection | None = None
        self._memory: sqlite3.Connection | None = None
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._file = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self._file.executescript(f"{_SETTINGS} BEGIN EXCLUSIVE; {schema} COMMIT;")
        except (OSError, sqlite3.Error) as error:
            self._start_without_file(error, schema)

    def transact[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do all of `work` or none of it. It is called again if the disk refuses it."""
        with self._lock:
            if self._file and not self._memory:
                try:
                    with self._file:
                        return work(self._file)
                except sqlite3.Error as error:
                    self._move_to_memory(error)
            assert self._memory
            try:
                with self._memory:
                    return work(self._memory)
            except sqlite3.Error as error:
                raise self._cannot_keep(error) from None

    def rows(self, query: str, *values: Any) -> list[Any]:
        """All that a query gives."""
        return self.transact(lambda db: db.execute(query, values).fetchall())

    def close(self) -> bool:
        """Gives whether the file holds everything."""
        is_saved = self._memory is None
        if self._memory and self._file:
            with suppress(sqlite3.Error):
                self._memory.backup(self._file)
                is_saved = True
        for connection in filter(None, (self._memory, self._file)):
            connection.close()
        return is_saved

    def _start_without_file(self, error: Exception, schema: str) -> None:
        if self._file:
            self._file.close()
            self._file = None
        if "locked" in str(error):
            raise FlumecastError("Another `flumecast feed` is already sending this run or these sources.") from None
        with suppress(OSError):
            if self.path.stat().st_size:  # it may hold samples, or say which rows have been sent
                raise self._cannot_keep(error) from None
        self._move_to_memory(error).executescript(schema)

    def _move_to_memory(self, error: Exception) -> sqlite3.Connection:
        memory = sqlite3.connect(":memory:", check_same_thread=False)
        try:
            if self._file:
                self._file.backup(memory)
        except sqlite3.Error:
            memory.close()
            raise self._cannot_keep(error) from None
        memory.execute(f"PRAGMA max_page_count = {MOST_PAGES_IN_MEMORY}")
        self._memory = memory
        self._note(
            f"Cannot write to {self.path}: {error}. The feed goes on, but samples now wait for the server in memory, "
            "where they would not outlive it."
        )
        return memory

    def _cannot_keep(self, error: Exception) -> FlumecastError:
        return FlumecastError(f"Cannot keep samples in {self.path}: {error}. `spool=` names another folder.")
