"""Samples whose seqs the run already has, as a feeder sends after losing its connection."""

import asyncio

import numpy as np

from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.peer import Peer
from flumecast.server.runs.recorder import Recorder
from flumecast.store.record import Record
from flumecast.wire import Ack, Error, Records

POLL_SECONDS = 0.1  # between looks at whether a failing disk works again


async def answer_repeats(run: Recorder, peer: Peer, repeats: Records, is_exclusive: bool) -> None:
    """A true repeat is acknowledged again. Any other is reported, and the record stays as it is.

    An exclusive feeder is acknowledged only what has been compared, and is refused at the first that differs.
    """
    await run.flush()
    while not run.settled:
        await asyncio.sleep(POLL_SECONDS)
    differing, late = await pools.disk(_mismatches, run.record, repeats)
    if is_exclusive and differing:
        if differing[0] > repeats["seq"][0] and not late:
            peer.tell(Ack(seq=differing[0] - 1))
        raise Refusal("conflict", f"Seq {differing[0]} of run {run.name!r} is recorded from another feeder.")
    if differing:
        cause = "is already recorded with other values or another time; the first is kept"
        peer.tell(_error("conflict", differing, cause, run.next_seq))
    if late:
        peer.tell(_error("late", late, "is already recorded as a gap", run.next_seq))
    peer.tell(Ack(seq=int(repeats["seq"].max()) if is_exclusive else run.acked))


def _error(code: str, seqs: list[int], cause: str, next_seq: int) -> Error:
    more = f" The same holds for {len(seqs) - 1} more." if len(seqs) > 1 else ""
    message = f"Seq {seqs[0]} {cause}.{more} The run's next seq is {next_seq}."
    return Error(code=code, message=message, seq=seqs[0], last=seqs[-1])


def _mismatches(record: Record, repeats: Records) -> tuple[list[int], list[int]]:
    """The seqs recorded with other contents, and those recorded as gaps."""
    differing = []
    late = []
    recorded: dict[int, np.void] = {}  # by seq; read ahead, since repeats mostly come in order
    for repeat in repeats:
        seq = int(repeat["seq"])
        if seq not in recorded:
            ahead = record.samples(seq, seq + len(repeats), limit=len(repeats))
            recorded = dict(zip(ahead["seq"].tolist(), ahead, strict=True))
        if seq not in recorded:
            late.append(seq)
        elif not _are_equal(recorded[seq], repeat):
            differing.append(seq)
    return sorted(differing), sorted(late)


def _are_equal(recorded: np.void, repeat: np.void) -> bool:
    return bool(recorded["t"] == repeat["t"]) and np.array_equal(recorded["values"], repeat["values"], equal_nan=True)
