"""One run on disk: an SQLite file of raw samples, gaps, calibrations and events. Calls block; any thread may call."""

import re
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from flumecast.errors import FlumecastError
from flumecast.model import Calibration, Event
from flumecast.server.errors import Refusal
from flumecast.store.batch import join_samples
from flumecast.wire import Gap, Records, sample_dtype

FORMAT = 1
NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
_BLOCK_BYTES = 2**16  # a snapshot reads whole blocks
_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE run (
    id, model, digest, channels, rate, created, updated, notes DEFAULT '',
    samples DEFAULT 0, next_seq DEFAULT 0, first_seq, last_seq, first_t, last_t
);
CREATE TABLE blocks (last_seq INTEGER PRIMARY KEY, first_seq INTEGER, last_t REAL UNIQUE, count INTEGER, samples BLOB);
CREATE TABLE gaps (first INTEGER PRIMARY KEY, last INTEGER, reason TEXT, samples BLOB);
CREATE TABLE calibrations (seq INTEGER PRIMARY KEY, calibration TEXT);
CREATE TABLE events (id INTEGER PRIMARY KEY, event TEXT);
"""


class Calibrated(BaseModel):
    """The calibration in force from `seq` on."""

    seq: int
    calibration: Calibration | None


class RunInfo(BaseModel):
    name: str
    id: str  # differs between two runs that had the same name
    model: str
    digest: str
    channels: int
    rate: float
    created: datetime
    updated: datetime
    notes: str
    samples: int
    missing: int  # seqs recorded as gaps
    next_seq: int
    first_seq: int | None
    last_seq: int | None
    first_t: float | None
    last_t: float | None
    state: Event | None  # the latest event
    calibrations: list[Calibrated]
    live: bool = False
    fault: str | None = None
    owner: str | None = None  # the server that records it, if that is another


@dataclass(frozen=True)
class Lost:
    """A gap, with the refused samples if they could be read: the user may yet rescue them."""

    gap: Gap
    samples: bytes = b""


@dataclass
class Changes:
    """What one commit adds."""

    samples: bytearray = field(default_factory=bytearray)
    others: list[Lost | Calibrated | Event] = field(default_factory=list)
    next_seq: int = 0


def record_path(data: Path, run: str) -> Path:
    if not re.fullmatch(NAME, run):
        rule = "up to 100 letters, digits, dots, dashes and underscores, starting with a letter or a digit"
        raise FlumecastError(f"{run[:120]!r} cannot name a run. Use {rule}.")
    return data / "runs" / f"{run}.sqlite"


class Record:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Two connections, so that a query never waits for a commit or holds one up.
        self._reader, self._writer = _Connection(path), _Connection(path)
        try:
            if (version := self._rows("PRAGMA user_version")[0][0]) > FORMAT:
                raise FlumecastError(f"{path.name} has format {version}; this release reads up to {FORMAT}. Upgrade.")
            self._dtype = sample_dtype(self._rows("SELECT channels FROM run")[0][0])
        except FlumecastError:
            self.close()
            raise

    @classmethod
    def create(cls, path: Path, model: str, digest: str, channels: int, rate: float) -> Self:
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with _failing(path), closing(sqlite3.connect(draft)) as db:
            db.executescript(f"PRAGMA journal_mode = MEMORY; BEGIN; {_SCHEMA}")
            db.execute(
                "INSERT INTO run (id, model, digest, channels, rate, created, updated) VALUES (?,?,?,?,?,?,?)",
                (uuid.uuid4().hex, model, digest, channels, rate, _now(), _now()),
            )
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        remove(path)  # a log left by an earlier run of this name must not be replayed into this one
        draft.rename(path)
        return cls(path)

    def commit(self, changes: Changes) -> None:
        """All of them or none, and on the disk itself when this returns."""
        with self._writer.use() as db, db:
            db.execute("UPDATE run SET next_seq = ?, updated = ?", (changes.next_seq, _now()))
            if changes.samples:
                _insert_samples(db, np.frombuffer(changes.samples, self._dtype))
            for entry in changes.others:
                if isinstance(entry, Lost):
                    gap = entry.gap
                    db.execute("INSERT INTO gaps VALUES (?,?,?,?)", (gap.first, gap.last, gap.reason, entry.samples))
                elif isinstance(entry, Calibrated):
                    text = entry.calibration and entry.calibration.model_dump_json()
                    db.execute("REPLACE INTO calibrations VALUES (?,?)", (entry.seq, text))
                else:
                    db.execute("INSERT INTO events (event) VALUES (?)", (entry.model_dump_json(),))

    def annotate(self, notes: str) -> None:
        with self._writer.use() as db, db:
            db.execute("UPDATE run SET notes = ?", (notes,))

    def info(self) -> RunInfo:
        latest_event = "SELECT event FROM events ORDER BY id DESC LIMIT 1"
        row = dict(self._rows(f"SELECT *, next_seq - samples AS missing, ({latest_event}) AS state FROM run")[0])
        state = row["state"] and Event.model_validate_json(row["state"])
        row |= {"name": self.path.stem, "state": state, "calibrations": self.calibrations(0, row["next_seq"])}
        return RunInfo.model_validate(row)

    def samples(self, first: int, last: int, limit: int) -> Records:
        """The earliest `limit` samples with seqs from `first` to `last`."""
        parts: list[Records] = [np.empty(0, self._dtype)]
        with self._reader.use() as db:
            select = "SELECT first_seq, samples FROM blocks WHERE last_seq >= ? ORDER BY last_seq"
            with closing(db.execute(select, (first,))) as blocks:
                for start, blob in blocks:
                    if start > last or limit <= 0:
                        break
                    block = np.frombuffer(blob, self._dtype)
                    parts.append(block[(block["seq"] >= first) & (block["seq"] <= last)][:limit])
                    limit -= len(parts[-1])
        return join_samples(parts)

    def count(self, first: int, last: int) -> int:
        """How many samples have seqs from `first` to `last`."""
        last = min(last, self._rows("SELECT next_seq FROM run")[0][0] - 1)
        lost = "SELECT sum(min(last, :last) - max(first, :first) + 1) FROM gaps WHERE first <= :last AND last >= :first"
        return 0 if last < first else last - first + 1 - (self._rows(lost, {"first": first, "last": last})[0][0] or 0)

    def near(self, t: float) -> Records:
        """Some consecutive samples, among them those on either side of `t`."""
        rows = self._rows("SELECT samples FROM blocks WHERE last_t < ? ORDER BY last_t DESC LIMIT 1", (t,))
        rows += self._rows("SELECT samples FROM blocks WHERE last_t >= ? ORDER BY last_t LIMIT 1", (t,))
        return np.frombuffer(b"".join(row[0] for row in rows), self._dtype)

    def calibrations(self, first: int, last: int) -> list[Calibrated]:
        """Those in force at some seq from `first` to `last`."""
        start = "(SELECT coalesce(max(seq), 0) FROM calibrations WHERE seq <= ?)"
        rows = self._rows(f"SELECT * FROM calibrations WHERE seq BETWEEN {start} AND ? ORDER BY seq", (first, last))
        return [Calibrated(seq=seq, calibration=text and Calibration.model_validate_json(text)) for seq, text in rows]

    def gaps(self, offset: int, limit: int) -> tuple[list[Gap], int]:
        rows = self._rows("SELECT first, last, reason FROM gaps ORDER BY first LIMIT ? OFFSET ?", (limit, offset))
        return [Gap(**row) for row in rows], self._rows("SELECT count(*) FROM gaps")[0][0]

    def events(self, offset: int, limit: int) -> tuple[list[Event], int]:
        rows = self._rows("SELECT event FROM events ORDER BY id LIMIT ? OFFSET ?", (limit, offset))
        return [Event.model_validate_json(row[0]) for row in rows], self._rows("SELECT count(*) FROM events")[0][0]

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def _rows(self, statement: str, values: Any = ()) -> list[Any]:
        with self._reader.use() as db:
            return db.execute(statement, values).fetchall()


class _Connection:
    """Opened on first use, and used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock, self._closed = path, threading.Lock(), False
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def use(self) -> Iterator[sqlite3.Connection]:
        with self._lock, _failing(self._path):
            if self._closed:
                raise Refusal("not_found", f"Run {self._path.stem!r} has been deleted.")
            if self._db is None:
                self._db = sqlite3.connect(
                    f"{self._path.resolve().as_uri()}?mode=rw", uri=True, check_same_thread=False
                )
                self._db.row_factory = sqlite3.Row
                self._db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            yield self._db

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._db:
                self._db.close()


def _insert_samples(db: sqlite3.Connection, samples: Records) -> None:
    seq, t, step = samples["seq"], samples["t"], max(1, _BLOCK_BYTES // samples.itemsize)
    for start in range(0, len(samples), step):
        end = min(start + step, len(samples))
        row = int(seq[end - 1]), int(seq[start]), float(t[end - 1]), end - start, samples[start:end].tobytes()
        db.execute("INSERT INTO blocks VALUES (?,?,?,?,?)", row)
    db.execute(
        "UPDATE run SET samples = samples + ?, first_seq = coalesce(first_seq, ?), first_t = coalesce(first_t, ?),"
        " last_seq = ?, last_t = ?",
        (len(samples), int(seq[0]), float(t[0]), int(seq[-1]), float(t[-1])),
    )


def remove(path: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


@contextmanager
def _failing(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        remedy = "Check that the data folder's disk is not full, and that the file is whole and writable."
        raise Refusal("storage", f"The record {path.name} failed: {error}. {remedy}") from error


def _now() -> str:
    return datetime.now(UTC).isoformat()
