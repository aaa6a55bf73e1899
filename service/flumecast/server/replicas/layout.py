"""What lies in Redis, and under which keys. docs/protocol.md describes it for other programs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from flumecast.model import Event
from flumecast.server.runs.run import Run
from flumecast.store.batch import Batch
from flumecast.store.entries import RunInfo

RedisClient = Any  # its own annotations allow for every protocol and decoding; ours is RESP2, in bytes
RUNS_KEY = "flumecast:runs"  # a hash: each run's listing, by its name
_EVENTS = TypeAdapter(list[Event])


def stream_key(run: str) -> str:
    """The stream of a run's latest frames."""
    return f"flumecast:run:{run}"


def server_key(url: str | None) -> str:
    """A key that expires unless its server keeps renewing it."""
    return f"flumecast:server:{url}"


def entry_id(last_seq: int) -> str:
    """Explicit, so that an entry sent twice cannot be added twice."""
    return f"{last_seq}-1"


def listing_text(info: RunInfo, owner: str) -> str:
    """A run's value under `RUNS_KEY`. `owner` is the URL of the server that records it."""
    return info.model_copy(update={"owner": owner}).model_dump_json()


def parse_listing(text: bytes | None) -> RunInfo | None:
    """The reverse of `listing_text`; None for a run that is not listed."""
    return RunInfo.model_validate_json(text) if text else None


class StreamEntry(NamedTuple):
    """All of a run's frames from seq `since` to the last of `batch`, and the events at them."""

    since: int
    batch: Batch
    events: list[Event]


def entry_fields(run: Run, entry: StreamEntry) -> dict[str, Any]:
    """`entry` as Redis holds it."""
    return {
        "id": run.id,
        "since": entry.since,
        "last": entry.batch.last,
        "count": len(entry.batch),
        "events": _EVENTS.dump_json(entry.events),
        **{name: array.tobytes() for name, array in entry.batch.arrays().items()},
    }


def parse_entry(run: Run, fields: Mapping[bytes, bytes], arrived: float | None) -> StreamEntry | None:
    """The reverse of `entry_fields`; None for an entry of another run that had the same name."""
    if fields[b"id"].decode() != run.id:
        return None
    count = int(fields[b"count"])
    arrays = {
        name: np.frombuffer(fields[name.encode()], dtype.base).reshape(count, *dtype.shape)
        for name, dtype in run.frame_types.items()
    }
    return StreamEntry(
        since=int(fields[b"since"]),
        batch=Batch.from_arrays(arrays, arrived),
        events=_EVENTS.validate_json(fields[b"events"]),
    )
