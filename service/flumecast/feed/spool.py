"""Unacknowledged samples on disk, with what a restarted feeder needs to carry its run on."""

import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.wire import Records, sample_dtype

FORMAT = 1
BATCH_BYTES = 2**19
_SCHEMA = f"""
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS feed (run TEXT, feeder TEXT, next_seq INTEGER, last_t REAL, format INTEGER DEFAULT {FORMAT});
CREATE TABLE IF NOT EXISTS batches (last_seq INTEGER PRIMARY KEY, channels INTEGER, samples BLOB);
COMMIT;
"""


class DiskBacklog:
    """The client's `Backlog` in an SQLite file. `run` is the name for a new run; an unfinished one keeps its own."""

    def __init__(self, path: Path, run: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.path, self._lock = path, threading.Lock()
        self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            with self._transaction():
                self._db.executescript(_SCHEMA)
                known = self._db.execute("SELECT run, feeder, next_seq, last_t FROM feed").fetchone()
                state = known or (run, uuid.uuid4().hex, 0, None)
                if not known:
                    self._db.execute("INSERT INTO feed (run, feeder, next_seq, last_t) VALUES (?, ?, ?, ?)", state)
        except FlumecastError:
            self._db.close()
            raise
        self.run: str = state[0]
        self.feeder: str = state[1]
        self.next_seq: int = state[2]
        self.last_t: float | None = state[3]

    def append(self, samples: Records) -> None:
        step, channels = max(1, BATCH_BYTES // samples.itemsize), samples["values"].shape[1]
        parts = [samples[at : at + step] for at in range(0, len(samples), step)]
        state = int(samples["seq"][-1]) + 1, float(samples["t"][-1])
        with self._transaction():
            rows = [(int(part["seq"][-1]), channels, part.tobytes()) for part in parts]
            self._db.executemany("INSERT OR REPLACE INTO batches VALUES (?, ?, ?)", rows)
            self._db.execute("UPDATE feed SET next_seq = ?, last_t = ?", state)
        self.next_seq, self.last_t = state

    def release(self, seq: int) -> None:
        with self._transaction():
            self._db.execute("DELETE FROM batches WHERE last_seq <= ?", (seq,))

    def after(self, seq: int) -> Records | None:
        parts, size = [], 0
        with self._transaction():
            query = "SELECT channels, samples FROM batches WHERE last_seq > ? ORDER BY last_seq LIMIT 1024"
            for channels, blob in self._db.execute(query, (seq,)):
                parts.append(np.frombuffer(blob, sample_dtype(channels)))
                if (size := size + len(blob)) >= BATCH_BYTES:
                    break
        if not parts:
            return None
        samples: Records = np.concatenate(parts)
        return samples[samples["seq"] > seq] if seq >= 0 else samples

    def close(self, finished: bool) -> None:
        """Remove the file if the feed is over, or never began, and nothing is left in it."""
        left = self.after(-1) is not None
        self._db.close()
        if not left and (finished or not self.next_seq):
            self.path.unlink()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._lock, self._db:
                yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise FlumecastError("Another `flumecast feed` is already sending this run or these sources.") from None
            raise FlumecastError(
                f"Cannot keep samples in {self.path}: {error}. --spool names another folder."
            ) from None
