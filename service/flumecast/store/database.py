"""An SQLite file that threads share, and whose commits survive a loss of power."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flumecast.store.errors import NotStored, StorageFailure


class SharedConnection:
    """Opened on first use, and used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._closed = False
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def use(self) -> Iterator[sqlite3.Connection]:
        """The connection, for this thread alone."""
        with self._lock, explaining_failure(self._path):
            if self._closed:
                raise NotStored(f"Run {self._path.stem!r} has been deleted.")
            if self._db is None:
                must_exist = f"{self._path.resolve().as_uri()}?mode=rw"
                self._db = sqlite3.connect(must_exist, uri=True, check_same_thread=False)
                self._db.row_factory = sqlite3.Row
                self._db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            yield self._db

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """As `use`, with a commit at the end, or a rollback on an error."""
        with self.use() as db, db:
            yield db

    def close(self) -> None:
        """For good, once the thread that is using it has finished."""
        with self._lock:
            self._closed = True
            if self._db:
                self._db.close()


def remove_database(path: Path) -> None:
    """Delete the file, with its write-ahead log."""
    for ending in ("", "-wal", "-shm"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    """SQLite's errors become a `StorageFailure` that names the file."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        remedy = "Check that the data folder's disk is not full, and that the file is whole and writable."
        raise StorageFailure(f"The record {path.name} failed: {error}. {remedy}") from error
