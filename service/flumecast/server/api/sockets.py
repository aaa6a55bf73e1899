"""The feed and watch sockets."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TypeVar

from fastapi import APIRouter, WebSocket
from pydantic import Field, ValidationError

from flumecast.errors import FlumecastError, explain
from flumecast.server import pools
from flumecast.server.api.frames import Frames, SocketQuery, is_fresh
from flumecast.server.errors import Refusal, report
from flumecast.server.peer import Peer
from flumecast.server.runs.hub import Hub
from flumecast.server.runs.intake import Intake
from flumecast.server.runs.recorder import Recorder
from flumecast.server.runs.run import Cursor, Run
from flumecast.wire import COMMAND, Change, Error, Heartbeat

Q = TypeVar("Q", bound=SocketQuery)
HEARTBEAT_SECONDS = 0.5
router = APIRouter(prefix="/v1/runs/{name}")


class FeedQuery(SocketQuery):
    rate: float | None = Field(None, ge=1e-12, le=1e12)
    feeder: str | None = Field(None, min_length=1, max_length=200)


class WatchQuery(SocketQuery):
    rate: float | None = Field(None, ge=1e-3, le=1e6)
    speed: float | None = Field(None, gt=0)


@router.websocket("/feed")
async def feed(socket: WebSocket, name: str) -> None:
    await _attend(socket, name, "feeder", FeedQuery, _feed)


@router.websocket("/watch")
async def watch(socket: WebSocket, name: str) -> None:
    await _attend(socket, name, "watcher", WatchQuery, _watch)


async def _attend(
    socket: WebSocket, name: str, kind: str, form: type[Q], session: Callable[[Hub, Peer, str, Q], Awaitable[None]]
) -> None:
    hub: Hub = socket.app.state.hub
    await socket.accept()  # even to refuse, or the client would never learn why
    peer, given = Peer(socket), socket.query_params
    with ExitStack() as stack:
        try:
            stack.enter_context(hub.admit(peer, kind))
            await session(hub, peer, name, form.model_validate({**given, "point": given.getlist("point")}))
        except ValidationError as error:
            peer.end(Error(code="invalid", message=explain(error)))
        except FlumecastError as error:
            peer.end(report(error))
        await peer.close()


async def _feed(hub: Hub, peer: Peer, name: str, query: FeedQuery) -> None:
    if not await hub.exists(name):
        Frames(peer, await pools.disk(hub.library.named, query.model), query, "ack")  # a bad query starts no run
        await hub.create(name, query.model, query.rate)
    async with hub.use(name) as run:
        run.record  # noqa: B018 - raises on a replica
        assert isinstance(run, Recorder)
        frames = Frames(peer, run.model, query, "ack")
        await _claim(hub, run, peer, query)
        try:
            await run.flush()
            if run.fault:
                raise Refusal("storage", run.fault)
            await run.prepare()
            # Each commit interrupts the frames a little; a feeder that wants none may be waiting for its acks.
            # Replicas get their frames by the commit, too.
            run.commit_pause = 0.005 if frames.reply == "ack" else 0.02 if hub.bus else 0.05
            peer.tell(frames.hello(name, run, run.next_seq))
            run.peers.add(peer)
            cursor = Cursor(run, run.next_seq if query.start is None else query.start)
            replies = [] if frames.reply == "ack" else [frames.send_all(cursor, urgent=True)]
            await peer.serve(_take_samples(peer, Intake(run, peer)), *replies)
            await run.flush()
        finally:
            run.peers.discard(peer)
            if run.feeder is peer:
                run.feeder = None
            hub.committed.set()


async def _claim(hub: Hub, run: Recorder, peer: Peer, query: FeedQuery) -> None:
    if query.model not in (None, run.model_name):
        raise Refusal("conflict", f"Run {run.name!r} uses the model {run.model_name!r}. Start a new run for another.")
    if query.rate not in (None, run.rate):
        raise Refusal("conflict", f"Run {run.name!r} has the rate {run.rate!r}. Start a new run for another.")
    returning = query.feeder is not None and query.feeder == run.feeder_id
    replaced = Error(code="replaced", message="This feeder has connected again, on another socket.")
    if not await hub.vacate(run, replaced if returning else None):
        remedy = "A feeder that gives ?feeder=ID can replace its own socket."
        raise Refusal("conflict", f"Run {run.name!r} already has a feeder. {remedy}")
    if hub.open.get(run.name) is not run:
        raise Refusal("deleted", "The run was deleted.")
    run.feeder, run.feeder_id = peer, query.feeder
    hub.committed.set()


async def _take_samples(peer: Peer, intake: Intake) -> None:
    async for message in peer.messages():
        await intake.take(message)


async def _watch(hub: Hub, peer: Peer, name: str, query: WatchQuery) -> None:
    if query.reply == "ack":
        raise FlumecastError("A watcher's reply is field, coefficients or points.")
    if query.speed and query.start is None:
        raise FlumecastError("speed paces a replay; give from=SEQ too.")
    await peer.serve(_take_commands(peer), _show(hub, peer, name, query))


async def _take_commands(peer: Peer) -> None:
    async for message in peer.messages():
        try:
            peer.obey(COMMAND.validate_json(message))
        except ValidationError as error:
            peer.tell(Error(code="invalid", message=f"The message was ignored: {explain(error)[:500]}."))


async def _show(hub: Hub, peer: Peer, name: str, query: WatchQuery) -> None:
    frames, expected, begun = None, None, await hub.exists(name)
    if not begun and (query.model or len(hub.library.served) == 1):
        expected = await pools.disk(hub.library.named, query.model)
        frames = Frames(peer, expected, query, "field")
        peer.tell(frames.hello(name, None, 0))
    while not await hub.expect(name, HEARTBEAT_SECONDS):
        if frames:
            peer.tell(Heartbeat(live=False, next_seq=0, acked=-1))
    async with hub.use(name) as run:
        if expected and expected.digest != run.model.digest:
            return peer.end(Error(code="restarting", message="The run began with another model."))
        start = query.start if query.start is not None else max(run.last_seq, 0) if begun else 0
        if frames is None:
            frames = Frames(peer, run.model, query, "field")
            peer.tell(frames.hello(name, run, run.last_seq + 1))
        elif run.state:
            peer.tell(Change(**dict(run.state)))
        run.peers.add(peer)
        beating = asyncio.create_task(_beat(peer, run))
        try:
            await _follow(frames, Cursor(run, start), query)
        finally:
            beating.cancel()
            run.peers.discard(peer)


async def _follow(frames: Frames, cursor: Cursor, query: WatchQuery) -> None:
    run = cursor.run
    if query.speed:
        await _replay_paced(frames, cursor, query.speed, query.rate or 30)
    elif query.start is not None and query.rate is None:
        await frames.send_all(cursor, urgent=False)
    while query.start is not None and cursor.seq <= run.last_seq:
        await frames.send(run, await cursor.take(await frames.allowance()))
    while True:
        await run.reach(cursor.seq)
        most = await frames.allowance()
        batch = None if query.rate else run.recent(cursor.seq, most)
        if batch and is_fresh(batch):
            await frames.send(run, batch)
        else:
            batch = await run.frame(run.last_seq)
            await frames.send(run, batch, skipped=batch.first - cursor.seq)
        cursor.seq = batch.last + 1
        if query.rate:
            await _tick(query.rate)


async def _replay_paced(frames: Frames, cursor: Cursor, speed: float, rate: float) -> None:
    """At each tick, the newest frame that is due, until the replay has caught up."""
    run = cursor.run
    batch = await cursor.take(1)
    await frames.send(run, batch)
    origin, sent = float(batch.estimates.t[0]) - speed * time.monotonic(), cursor.seq
    while cursor.seq <= run.last_seq:
        await _tick(rate)
        await frames.allowance()
        newest, now = None, origin + speed * time.monotonic()
        while cursor.seq <= run.last_seq:
            batch = await cursor.take(256)
            if due := int(batch.estimates.t.searchsorted(now, "right")):
                newest = batch[due - 1 : due]
            if due < len(batch):
                cursor.seq = batch[due:].first
                break
        if newest:
            await frames.send(run, newest, skipped=newest.first - sent)
            sent = newest.last + 1


async def _tick(rate: float) -> None:
    """Watchers with one rate wake together, so they share one decode."""
    period = 1 / rate
    wait = period - time.monotonic() % period
    await asyncio.sleep(wait if wait > min(0.002, period / 2) else wait + period)  # timers fire up to 1 ms early


async def _beat(peer: Peer, run: Run) -> None:
    counts = deque([(time.monotonic(), run.frames)], maxlen=4)
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        now, (then, frames) = time.monotonic(), counts[0]
        counts.append((now, run.frames))
        beat = Heartbeat(
            live=run.live,
            next_seq=run.last_seq + 1,
            acked=run.acked,
            rate=(run.frames - frames) / (now - then),
            idle=None if run.arrived is None else now - run.arrived,
            latency=peer.latency,
            skipped=peer.skipped,
            fault=run.fault,
        )
        peer.tell(beat)
