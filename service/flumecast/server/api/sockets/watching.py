"""A watcher's socket: waiting for its run, and heartbeats beside its frames."""

import asyncio
import time
from collections import deque

from pydantic import Field, ValidationError

from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.server import pools
from flumecast.server.api.sockets.pacing import catch_up, follow_live, replay_paced
from flumecast.server.api.sockets.payloads import SocketQuery
from flumecast.server.api.sockets.sender import FrameSender
from flumecast.server.errors import report_ignored
from flumecast.server.hub import Hub
from flumecast.server.peer import Peer
from flumecast.server.runs.reading import Cursor
from flumecast.server.runs.run import Run
from flumecast.wire import COMMAND, Change, Error, Heartbeat

HEARTBEAT_SECONDS = 0.5
RATE_BEATS = 4  # a heartbeat's rate is the mean over this many
REPLAY_RATE = 30  # frames a second in a paced replay, by default: enough for the eye


class WatchQuery(SocketQuery):
    """docs/protocol.md describes each parameter."""

    rate: float | None = Field(None, ge=1e-3, le=1e6)
    speed: float | None = Field(None, gt=0)


async def serve_watcher(hub: Hub, peer: Peer, name: str, query: WatchQuery) -> None:
    """Show the run, once it has begun, until the watcher leaves."""
    if query.reply == "ack":
        raise FlumecastError("A watcher's reply is field, coefficients or points.")
    if query.speed and query.start is None:
        raise FlumecastError("speed paces a replay; give from=SEQ too.")
    await peer.serve(_listen(peer), _show(hub, peer, name, query))


async def _listen(peer: Peer) -> None:
    async for message in peer.messages():
        try:
            peer.obey(COMMAND.validate_json(message))
        except ValidationError as error:
            peer.tell(report_ignored(error))


async def _show(hub: Hub, peer: Peer, name: str, query: WatchQuery) -> None:
    had_begun = await hub.exists(name)
    expected_model = None if had_begun else await _expected_model(hub, query)
    sender = None
    if expected_model:  # the watcher need not wait for its hello
        sender = FrameSender(peer, expected_model, query, default="field")
        sender.greet(name, run=None, next_seq=0)
    while not await hub.expect(name, HEARTBEAT_SECONDS):
        if sender:
            peer.tell(Heartbeat(live=False, next_seq=0, acked=-1))

    async with hub.use(name) as run:
        if expected_model and expected_model.digest != run.model.digest:
            peer.end(Error(code="restarting", message="The run began with another model."))
            return
        if sender is None:
            sender = FrameSender(peer, run.model, query, default="field")
            sender.greet(name, run, next_seq=run.last_seq + 1)
        elif run.state:  # which the early hello could not give
            peer.tell(Change(**dict(run.state)))
        default_start = max(run.last_seq, 0) if had_begun else 0
        cursor = Cursor(run, default_start if query.start is None else query.start)
        run.peers.add(peer)
        beating = asyncio.create_task(_keep_beating(peer, run))
        try:
            await _send_frames(sender, cursor, query)
        finally:
            beating.cancel()
            run.peers.discard(peer)


async def _expected_model(hub: Hub, query: WatchQuery) -> Model | None:
    """That of a run which has not begun, if it can be told."""
    if query.model or len(hub.library.served) == 1:
        return await pools.disk(hub.library.named, query.model)
    return None


async def _send_frames(sender: FrameSender, cursor: Cursor, query: WatchQuery) -> None:
    if query.start is not None:
        if query.speed:
            await replay_paced(sender, cursor, query.speed, query.rate or REPLAY_RATE)
        elif query.rate:
            await catch_up(sender, cursor)
        else:
            await sender.send_all(cursor, urgent=False)
    await follow_live(sender, cursor, query.rate)


async def _keep_beating(peer: Peer, run: Run) -> None:
    earlier_counts = deque([(time.perf_counter(), run.frames_since_opened)], maxlen=RATE_BEATS)
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        now = time.perf_counter()
        then, frames_then = earlier_counts[0]
        earlier_counts.append((now, run.frames_since_opened))
        beat = Heartbeat(
            live=run.live,
            next_seq=run.last_seq + 1,
            acked=run.acked,
            rate=(run.frames_since_opened - frames_then) / (now - then),
            idle=None if run.last_arrival is None else now - run.last_arrival,
            latency=peer.latency,
            skipped=peer.skipped,
            fault=run.fault,
        )
        peer.tell(beat)
