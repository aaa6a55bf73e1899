"""One run on disk: an SQLite file of raw samples, gaps, calibrations, events and markers. See docs/deployment.md."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from flumecast.analysis.markers import Marker
from flumecast.errors import FlumecastError
from flumecast.model import Calibration, Event, Model
from flumecast.store.batch import join_samples
from flumecast.store.database import SharedConnection, explaining_failure, remove_database
from flumecast.store.entries import Calibrated, Changes, Lost, RunInfo
from flumecast.store.errors import NotStored
from flumecast.wire import Gap, Records, sample_dtype

FORMAT = 1
BLOCK_BYTES = 2**16  # of samples in one row; small, because a snapshot reads whole blocks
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
# Made with the first marker, so that a record without any stays just as the first release wrote and reads it.
_MARKERS = """
CREATE TABLE IF NOT EXISTS markers (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, start REAL, "end" REAL)
"""
MOST_MARKERS = 10_000  # in a run; they are listed whole


class Record:
    """An open record. Calls block, and any thread may make them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Two connections, so that a query never waits for a commit or holds one up.
        self._reader = SharedConnection(path)
        self._writer = SharedConnection(path)
        try:
            version = self._number("PRAGMA user_version")
            if version > FORMAT:
                raise FlumecastError(f"{path.name} has format {version}; this release reads up to {FORMAT}. Upgrade.")
            self._dtype = sample_dtype(self._number("SELECT channels FROM run"))
        except FlumecastError:
            self.close()
            raise

    @classmethod
    def create(cls, path: Path, model: Model, rate: float) -> Self:
        """An empty record of a run of `model`. The file appears only once it is whole."""
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with explaining_failure(path), closing(sqlite3.connect(draft)) as db:
            db.executescript(f"PRAGMA journal_mode = MEMORY; BEGIN; {_SCHEMA}")
            db.execute(
                "INSERT INTO run (id, model, digest, channels, rate, created, updated) VALUES (?,?,?,?,?,?,?)",
                (uuid.uuid4().hex, model.name, model.digest, len(model.channels), rate, _now(), _now()),
            )
            db.commit()
            db.execute("PRAGMA journal_mode = WAL")
        remove_database(path)  # a log left by an earlier run of this name must not be replayed into this one
        draft.rename(path)
        return cls(path)

    def commit(self, changes: Changes) -> None:
        """All of them or none, and on the disk itself when this returns."""
        with self._writer.transaction() as db:
            db.execute("UPDATE run SET next_seq = ?, updated = ?", (changes.next_seq, _now()))
            if changes.samples:
                _insert_samples(db, np.frombuffer(changes.samples, self._dtype))
            for entry in changes.others:
                _insert_entry(db, entry)

    def annotate(self, notes: str) -> None:
        """Replace the run's notes."""
        with self._writer.transaction() as db:
            db.execute("UPDATE run SET notes = ?", (notes,))

    def mark(self, marker: Marker) -> Marker:
        """Keep a marker, and give it with its id."""
        with self._writer.transaction() as db:
            db.execute(_MARKERS)
            if db.execute("SELECT count(*) FROM markers").fetchone()[0] >= MOST_MARKERS:
                raise FlumecastError(f"The run has {MOST_MARKERS:,} markers, which is the limit. Remove some.")
            added = db.execute("INSERT INTO markers VALUES (NULL,?,?,?)", (marker.name, marker.start, marker.end))
        return marker.model_copy(update={"id": added.lastrowid})

    def unmark(self, marker_id: int) -> None:
        """Remove the marker with this id."""
        if not self._has_markers() or not self._rows("SELECT 1 FROM markers WHERE id = ?", (marker_id,)):
            raise NotStored(f"Run {self.path.stem!r} has no marker with the id {marker_id}.")
        with self._writer.transaction() as db:
            db.execute("DELETE FROM markers WHERE id = ?", (marker_id,))

    def markers(self) -> list[Marker]:
        """Earliest first."""
        rows = self._rows("SELECT * FROM markers ORDER BY start, id") if self._has_markers() else []
        return [Marker(**row) for row in rows]

    def info(self) -> RunInfo:
        """The run's summary, as far as the file knows it."""
        latest_event = "SELECT event FROM events ORDER BY id DESC LIMIT 1"
        row = dict(self._rows(f"SELECT *, next_seq - samples AS missing, ({latest_event}) AS state FROM run")[0])
        row["name"] = self.path.stem
        row["state"] = Event.model_validate_json(row["state"]) if row["state"] else None
        row["calibrations"] = self.calibrations(0, row["next_seq"])
        return RunInfo.model_validate(row)

    def samples(self, first: int, last: int, limit: int) -> Records:
        """The earliest `limit` samples with seqs from `first` to `last`."""
        parts: list[Records] = [np.empty(0, self._dtype)]
        select = "SELECT first_seq, samples FROM blocks WHERE last_seq >= ? ORDER BY last_seq"
        with self._reader.use() as db, closing(db.execute(select, (first,))) as blocks:
            for block_start, content in blocks:
                if block_start > last or limit <= 0:
                    break
                block = np.frombuffer(content, self._dtype)
                wanted = block[(block["seq"] >= first) & (block["seq"] <= last)][:limit]
                parts.append(wanted)
                limit -= len(wanted)
        return join_samples(parts)

    def count(self, first: int, last: int) -> int:
        """How many samples have seqs from `first` to `last`."""
        last = min(last, self._number("SELECT next_seq FROM run") - 1)
        if last < first:
            return 0
        in_gaps = self._number(
            "SELECT coalesce(sum(min(last, :last) - max(first, :first) + 1), 0) FROM gaps"
            " WHERE first <= :last AND last >= :first",
            {"first": first, "last": last},
        )
        return last - first + 1 - in_gaps

    def near(self, t: float) -> Records:
        """Some consecutive samples, among them those on either side of `t`."""
        rows = self._rows("SELECT samples FROM blocks WHERE last_t < ? ORDER BY last_t DESC LIMIT 1", (t,))
        rows += self._rows("SELECT samples FROM blocks WHERE last_t >= ? ORDER BY last_t LIMIT 1", (t,))
        return np.frombuffer(b"".join(row["samples"] for row in rows), self._dtype)

    def calibrations(self, first: int, last: int) -> list[Calibrated]:
        """Those in force at some seq from `first` to `last`."""
        start = "(SELECT coalesce(max(seq), 0) FROM calibrations WHERE seq <= ?)"
        rows = self._rows(f"SELECT * FROM calibrations WHERE seq BETWEEN {start} AND ? ORDER BY seq", (first, last))
        return [
            Calibrated(seq=seq, calibration=Calibration.model_validate_json(text) if text else None)
            for seq, text in rows
        ]

    def gaps(self, offset: int, limit: int) -> tuple[list[Gap], int]:
        """A page of the gaps, oldest first, and how many there are in all."""
        rows = self._rows("SELECT first, last, reason FROM gaps ORDER BY first LIMIT ? OFFSET ?", (limit, offset))
        return [Gap(**row) for row in rows], self._number("SELECT count(*) FROM gaps")

    def events(self, offset: int, limit: int) -> tuple[list[Event], int]:
        """A page of the events, oldest first, and how many there are in all."""
        rows = self._rows("SELECT event FROM events ORDER BY id LIMIT ? OFFSET ?", (limit, offset))
        return [Event.model_validate_json(row["event"]) for row in rows], self._number("SELECT count(*) FROM events")

    def close(self) -> None:
        """Later calls raise `NotStored`."""
        self._reader.close()
        self._writer.close()

    def _has_markers(self) -> bool:
        return bool(self._rows("SELECT 1 FROM sqlite_master WHERE name = 'markers'"))

    def _rows(self, statement: str, values: Any = ()) -> list[Any]:
        with self._reader.use() as db:
            return db.execute(statement, values).fetchall()

    def _number(self, statement: str, values: Any = ()) -> int:
        return int(self._rows(statement, values)[0][0])


def _insert_samples(db: sqlite3.Connection, samples: Records) -> None:
    per_block = max(1, BLOCK_BYTES // samples.itemsize)
    for start in range(0, len(samples), per_block):
        block = samples[start : start + per_block]
        db.execute(
            "INSERT INTO blocks (last_seq, first_seq, last_t, count, samples) VALUES (?,?,?,?,?)",
            (int(block["seq"][-1]), int(block["seq"][0]), float(block["t"][-1]), len(block), block.tobytes()),
        )
    seqs = samples["seq"]
    times = samples["t"]
    db.execute(
        "UPDATE run SET samples = samples + ?, first_seq = coalesce(first_seq, ?), first_t = coalesce(first_t, ?),"
        " last_seq = ?, last_t = ?",
        (len(samples), int(seqs[0]), float(times[0]), int(seqs[-1]), float(times[-1])),
    )


def _insert_entry(db: sqlite3.Connection, entry: Lost | Calibrated | Event) -> None:
    if isinstance(entry, Lost):
        gap = entry.gap
        db.execute("INSERT INTO gaps VALUES (?,?,?,?)", (gap.first, gap.last, gap.reason, entry.samples))
    elif isinstance(entry, Calibrated):
        text = entry.calibration.model_dump_json() if entry.calibration else None
        db.execute("REPLACE INTO calibrations VALUES (?,?)", (entry.seq, text))
    else:
        db.execute("INSERT INTO events (event) VALUES (?)", (entry.model_dump_json(),))


def _now() -> str:
    return datetime.now(UTC).isoformat()
