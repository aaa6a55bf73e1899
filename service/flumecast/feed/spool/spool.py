"""One run's unacknowledged samples, how far its files have been read, and the rows that were set aside.

Samples are stored in one transaction with the positions after them, so no kill can part the two.
"""

import json
import sqlite3
import uuid
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from flumecast.feed.spool.database import SpoolDatabase
from flumecast.instruments.track import Loss, LossKind, Note
from flumecast.wire import Records, sample_dtype

BATCH_BYTES = 2**19  # stored as one row; and about as much is sent again as one message
MOST_BATCHES_JOINED = 1024  # in such a message, where each holds only a sample or two
LOSSES_A_PAGE = 10_000  # read at once, since a wrong clock may have every row of a long run refused
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, json TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS positions (name TEXT PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS batches (last_seq INTEGER PRIMARY KEY, channels INTEGER, samples BLOB);
CREATE TABLE IF NOT EXISTS losses (
    kind, source, line, reason, text, generation, is_reported DEFAULT 0, UNIQUE (source, generation, line, text)
);
"""


class Spool:
    """The client's `Backlog`, in an SQLite file.

    Attributes:
        feeder: an id that a restarted feed takes over.
        run_id: the server's, which tells the run from a later one of the same name.
        last_t: the time of the run's last sample, if it has one.
        was_cut_off: whether the feed before this one was killed, or could not write to the disk.
        positions: by name, as JSON: how far the inputs had been read when the last sample was stored.
        released: the last seq that the server has acknowledged since the spool was opened.
    """

    def __init__(self, path: Path, note: Note) -> None:
        self.path = path
        self._db = SpoolDatabase(path, _SCHEMA, note)
        facts = {name: json.loads(text) for name, text in self._db.rows("SELECT * FROM facts")}
        self.feeder: str = facts.get("feeder", uuid.uuid4().hex)
        self.run_id: str | None = facts.get("run_id")
        self.next_seq: int = facts.get("next_seq", 0)
        self.last_t: float | None = facts.get("last_t")
        self.was_cut_off: bool = facts.get("is_open", False)
        self.positions: dict[str, str] = dict(self._db.rows("SELECT * FROM positions"))
        self.released = -1
        self._next_positions: dict[str, str] = {}
        self._new_losses: deque[Loss] = deque()  # the feeder's thread adds to it too

    @property
    def is_empty(self) -> bool:
        """Whether the server has every sample."""
        return not self._db.rows("SELECT 1 FROM batches LIMIT 1")

    def begin(self, run_id: str | None, next_seq: int, last_t: float | None) -> None:
        """Carry on from here."""
        self.run_id = run_id
        self.next_seq = next_seq
        self.last_t = last_t
        self._store({"feeder": self.feeder, "run_id": run_id, "next_seq": next_seq, "last_t": last_t, "is_open": True})

    def forget(self) -> None:
        """What it knew was of an earlier run of this name."""
        self.positions = {}
        self.next_seq = 0
        self.last_t = None
        self._db.transact(lambda db: db.executescript("DELETE FROM positions; DELETE FROM losses WHERE is_reported"))

    def advance(self, positions: Mapping[str, str]) -> None:
        """These are stored with the next samples, or by `save`."""
        self._next_positions |= {name: text for name, text in positions.items() if self.positions.get(name) != text}

    def set_aside(self, loss: Loss) -> None:
        """It is stored with whatever is stored next. One that it has already counts once."""
        self._new_losses.append(loss)

    def save(self) -> None:
        """For when rows have been read, and no sample came of them."""
        if self._next_positions or self._new_losses:
            self._store({})

    def append(self, samples: Records) -> None:
        """Store them before they are sent."""
        n_channels = samples["values"].shape[1]
        step = max(1, BATCH_BYTES // samples.itemsize)
        batches = [samples[start : start + step] for start in range(0, len(samples), step)]
        next_seq = int(samples["seq"][-1]) + 1
        last_t = float(samples["t"][-1])
        rows = [(int(batch["seq"][-1]), n_channels, batch.tobytes()) for batch in batches]
        self._store({"next_seq": next_seq, "last_t": last_t}, rows)
        self.next_seq = next_seq
        self.last_t = last_t

    def release(self, seq: int) -> None:
        """Every seq up to this one is acknowledged."""
        losses = self._take_losses()  # among them may be these samples, if the server refused them

        def work(db: sqlite3.Connection) -> None:
            _insert_losses(db, losses)
            db.execute("DELETE FROM batches WHERE last_seq <= ?", (seq,))

        self._db.transact(work)
        self.released = max(self.released, seq)

    def after(self, seq: int) -> Records | None:
        """Some of the next samples not released, from `seq + 1` on; None if there are none."""
        batches = self._db.transact(lambda db: _some_batches(db, seq))
        if not batches:
            return None
        samples: Records = np.concatenate(batches)
        return samples[samples["seq"] > seq] if seq >= 0 else samples

    def all_after(self, seq: int) -> Iterator[Records]:
        """As `after`, until there are none."""
        while (samples := self.after(seq)) is not None:
            yield samples
            seq = int(samples["seq"][-1])

    def unreported_losses(self) -> Iterator[Loss]:
        """In the order in which they were set aside, by this feed or by one that was killed."""
        self.save()
        query = "SELECT rowid, * FROM losses WHERE rowid > ? AND NOT is_reported ORDER BY rowid LIMIT ?"
        last_row = 0
        while page := self._db.rows(query, last_row, LOSSES_A_PAGE):
            last_row = page[-1][0]
            yield from (Loss(LossKind(kind), *details) for _, kind, *details, _ in page)

    def mark_losses_reported(self) -> None:
        self._db.rows("UPDATE losses SET is_reported = 1")

    def close(self, is_finished: bool) -> bool:
        """Gives whether the samples that are left are safe on disk. A file that no later feed needs is removed."""
        is_empty = self.is_empty
        is_needed = not is_empty or bool(self.positions) or (self.next_seq > 0 and not is_finished)
        is_needed = is_needed or next(self.unreported_losses(), None) is not None
        if self.run_id is not None:
            self._store({"is_open": False})
        is_saved = self._db.close()
        if not is_needed:
            with suppress(OSError):  # there is none if the disk has failed from the start
                self.path.unlink()
        return is_saved or is_empty

    def _store(self, facts: Mapping[str, Any], batches: list[tuple[int, int, bytes]] | None = None) -> None:
        losses = self._take_losses()

        def work(db: sqlite3.Connection) -> None:
            db.executemany("REPLACE INTO batches VALUES (?, ?, ?)", batches or ())
            db.executemany("REPLACE INTO facts VALUES (?, ?)", [(name, json.dumps(facts[name])) for name in facts])
            db.executemany("REPLACE INTO positions VALUES (?, ?)", self._next_positions.items())
            _insert_losses(db, losses)

        self._db.transact(work)
        self.positions |= self._next_positions
        self._next_positions = {}

    def _take_losses(self) -> list[Loss]:
        losses = []
        with suppress(IndexError):
            while True:
                losses.append(self._new_losses.popleft())
        return losses


def _insert_losses(db: sqlite3.Connection, losses: list[Loss]) -> None:
    if losses:
        rows = [(loss.kind.value, loss.source, loss.line, loss.reason, loss.text, loss.generation) for loss in losses]
        db.executemany("INSERT OR IGNORE INTO losses VALUES (?, ?, ?, ?, ?, ?, 0)", rows)


def _some_batches(db: sqlite3.Connection, seq: int) -> list[Records]:
    batches = []
    size = 0
    query = "SELECT channels, samples FROM batches WHERE last_seq > ? ORDER BY last_seq LIMIT ?"
    with closing(db.execute(query, (seq, MOST_BATCHES_JOINED))) as rows:
        for n_channels, blob in rows:
            batches.append(np.frombuffer(blob, sample_dtype(n_channels)))
            size += len(blob)
            if size >= BATCH_BYTES:
                break
    return batches
