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
BATCH_BYTES = 2**19  # stored as one row; and about as much is sent again as one message
MOST_BATCHES_JOINED = 1024  # in such a message, where each holds only a sample or two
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
    """The client's `Backlog` in an SQLite file. `run` is the name for a new run; an unfinished one keeps its own.

    Attributes:
        run, feeder: the run's name and the feeder's id, which a restarted feeder takes over.
        last_t: the time of the last sample ever appended, if there was one.
    """

    run: str
    feeder: str
    next_seq: int
    last_t: float | None

    def __init__(self, path: Path, run: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.path = path
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._open_feed(run)
        except FlumecastError:
            self._db.close()
            raise

    def append(self, samples: Records) -> None:
        """Store them before they are sent."""
        n_channels = samples["values"].shape[1]
        step = max(1, BATCH_BYTES // samples.itemsize)
        batches = [samples[start : start + step] for start in range(0, len(samples), step)]
        rows = [(int(batch["seq"][-1]), n_channels, batch.tobytes()) for batch in batches]
        next_seq = int(samples["seq"][-1]) + 1
        last_t = float(samples["t"][-1])
        with self._transaction():
            self._db.executemany("INSERT OR REPLACE INTO batches VALUES (?, ?, ?)", rows)
            self._db.execute("UPDATE feed SET next_seq = ?, last_t = ?", (next_seq, last_t))
        self.next_seq = next_seq
        self.last_t = last_t

    def release(self, seq: int) -> None:
        """Every seq up to this one is acknowledged."""
        with self._transaction():
            self._db.execute("DELETE FROM batches WHERE last_seq <= ?", (seq,))

    def after(self, seq: int) -> Records | None:
        """Some of the next samples not released, from `seq + 1` on; None if there are none."""
        batches = []
        size = 0
        with self._transaction():
            query = "SELECT channels, samples FROM batches WHERE last_seq > ? ORDER BY last_seq LIMIT ?"
            for n_channels, blob in self._db.execute(query, (seq, MOST_BATCHES_JOINED)):
                batches.append(np.frombuffer(blob, sample_dtype(n_channels)))
                size += len(blob)
                if size >= BATCH_BYTES:
                    break
        if not batches:
            return None
        samples: Records = np.concatenate(batches)
        return samples[samples["seq"] > seq] if seq >= 0 else samples

    def close(self, finished: bool) -> None:
        """Remove the file if the feed is over, or never began, and nothing is left in it."""
        is_empty = self.after(-1) is None
        self._db.close()
        if is_empty and (finished or not self.next_seq):
            self.path.unlink()

    def _open_feed(self, new_run: str) -> None:
        with self._transaction():
            self._db.executescript(_SCHEMA)
            feed = self._db.execute("SELECT run, feeder, next_seq, last_t FROM feed").fetchone()
            if feed is None:
                feed = (new_run, uuid.uuid4().hex, 0, None)
                self._db.execute("INSERT INTO feed (run, feeder, next_seq, last_t) VALUES (?, ?, ?, ?)", feed)
        self.run, self.feeder, self.next_seq, self.last_t = feed

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._lock, self._db:
                yield
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise FlumecastError("Another `flumecast feed` is already sending this run or these sources.") from None
            raise FlumecastError(
                f"Cannot keep samples in {self.path}: {error}. `spool=` names another folder."
            ) from None
