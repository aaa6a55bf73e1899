"""A feeder's socket, from its claim on a run to its last ack."""

from pydantic import Field

from flumecast.server import pools
from flumecast.server.api.sockets.payloads import SocketQuery, choose_payload
from flumecast.server.api.sockets.sender import FrameSender
from flumecast.server.errors import DELETED, Elsewhere, Refusal
from flumecast.server.hub import Hub
from flumecast.server.peer import Peer
from flumecast.server.runs.intake.messages import Intake
from flumecast.server.runs.reading import Cursor
from flumecast.server.runs.recorder import Recorder
from flumecast.wire import Error, Reply

# Seconds between commits. Each commit interrupts the frames a little, but acks and replicas wait for it.
PAUSE_FOR_ACKS = 0.005  # the feeder wants no frames, and may be waiting for its acks
PAUSE_FOR_REPLICAS = 0.02  # it wants frames, and so may replicas
PAUSE_FOR_FRAMES = 0.05  # it wants frames, and there are no replicas


class FeedQuery(SocketQuery):
    """docs/protocol.md describes each parameter."""

    rate: float | None = Field(None, ge=1e-12, le=1e12)
    feeder: str | None = Field(None, min_length=1, max_length=200)
    exclusive: bool = False


async def serve_feeder(hub: Hub, peer: Peer, name: str, query: FeedQuery) -> None:
    """Start the run or carry it on, until the feeder leaves."""
    if not await hub.exists(name):
        model = await pools.disk(hub.library.named, query.model)
        choose_payload(model, query, default="ack")  # a bad query starts no run
        await hub.create(name, query.model, query.rate)
    async with hub.use(name) as run:
        if not isinstance(run, Recorder):
            raise Elsewhere(name, str(run.owner))
        sender = FrameSender(peer, run.model, query, default="ack")
        await _claim(hub, run, peer, query)
        try:
            await _make_ready(run, _commit_pause(sender.reply, has_replicas=hub.bus is not None))
            await _record(run, peer, sender, query)
        finally:
            run.peers.discard(peer)
            if run.feeder is peer:
                run.feeder = None
            hub.runs.changed.set()


async def _claim(hub: Hub, run: Recorder, peer: Peer, query: FeedQuery) -> None:
    """Make `peer` the run's one feeder, or refuse it."""
    if query.model not in (None, run.model_name):
        raise Refusal("conflict", f"Run {run.name!r} uses the model {run.model_name!r}. Start a new run for another.")
    if query.rate not in (None, run.rate):
        raise Refusal("conflict", f"Run {run.name!r} has the rate {run.rate!r}. Start a new run for another.")
    is_returning = query.feeder is not None and query.feeder == run.feeder_id
    replaced = Error(code="replaced", message="This feeder has connected again, on another socket.")
    await run.let_feeder_leave(replaced if is_returning else None)
    if run.live:
        remedy = "A feeder that gives ?feeder=ID can replace its own socket."
        raise Refusal("conflict", f"Run {run.name!r} already has a feeder. {remedy}")
    if hub.runs.open.get(run.name) is not run:
        raise Refusal("deleted", DELETED.message)
    run.feeder = peer
    run.feeder_id = query.feeder
    hub.runs.changed.set()


def _commit_pause(reply: Reply, has_replicas: bool) -> float:
    if reply == "ack":
        return PAUSE_FOR_ACKS
    return PAUSE_FOR_REPLICAS if has_replicas else PAUSE_FOR_FRAMES


async def _make_ready(run: Recorder, commit_pause: float) -> None:
    """The hello promises that all before its `next_seq` is on disk."""
    await run.flush()
    if run.fault:
        raise Refusal("storage", run.fault)
    await run.restore_memory()
    run.commit_pause = commit_pause


async def _record(run: Recorder, peer: Peer, sender: FrameSender, query: FeedQuery) -> None:
    sender.greet(run.name, run, run.next_seq)
    run.peers.add(peer)
    intake = Intake(run, peer, query.exclusive)
    if sender.reply == "ack":
        await peer.serve(intake.listen())
    else:
        cursor = Cursor(run, run.next_seq if query.start is None else query.start)
        await peer.serve(intake.listen(), sender.send_all(cursor, urgent=True))
    await run.flush()
