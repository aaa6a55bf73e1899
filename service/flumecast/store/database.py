"""An SQLite file that threads share, and whose commits survive a loss of power."""

import errno
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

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
                self._db = sqlite3.connect(_address(self._path), uri=True, check_same_thread=False)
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


def file_uri(path: PurePath) -> str:
    """Of an absolute path. SQLite takes no host, so the server of a network path stays part of the path."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def _address(path: Path) -> str:
    """The file must exist. In a read-only folder SQLite cannot make its log, and is told that it needs none."""
    path = path.absolute()
    has_log = path.with_name(f"{path.name}-wal").exists()
    is_archived = not has_log and not _is_writable(path.parent)
    return f"{file_uri(path)}?{'mode=ro&immutable=1' if is_archived else 'mode=rw'}"


def _is_writable(folder: Path) -> bool:
    """By trying, since `os.access` says yes of every folder on Windows. A full disk does not count."""
    trial = folder / f".{uuid.uuid4().hex}"
    try:
        trial.touch()
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    trial.unlink()
    return True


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
