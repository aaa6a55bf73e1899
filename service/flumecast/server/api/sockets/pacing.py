"""Which frames a watcher is sent, and when."""

import asyncio
import time

from flumecast.analysis.views import MOST_FRAMES_A_BATCH
from flumecast.server.api.sockets.payloads import is_fresh
from flumecast.server.api.sockets.sender import FrameSender
from flumecast.server.runs.reading import Cursor
from flumecast.store.batch import Batch

EARLY_SECONDS = 0.002  # timers fire up to 1 ms early, so a tick that is this near is the one just served


async def follow_live(sender: FrameSender, cursor: Cursor, rate: float | None) -> None:
    """Each new frame, or the newest at most `rate` times a second. A watcher that falls behind skips to the newest."""
    run = cursor.run
    while True:
        await run.reach(cursor.seq)
        allowance = await sender.allowance()
        batch = None if rate else run.recent(cursor.seq, allowance)
        if batch and is_fresh(batch):
            await sender.send(run, batch)
        else:
            batch = await run.frame(run.last_seq)
            await sender.send(run, batch, skipped=batch.first - cursor.seq)
        cursor.seq = batch.last + 1
        if rate:
            await _next_tick(rate)


async def catch_up(sender: FrameSender, cursor: Cursor) -> None:
    """Every frame, as fast as it is read, until none is waiting."""
    while cursor.is_behind:
        await sender.send(cursor.run, await cursor.take(await sender.allowance()))


async def replay_paced(sender: FrameSender, cursor: Cursor, speed: float, rate: float) -> None:
    """At `speed` time units a second: `rate` times a second, the newest frame that is due, until none is waiting."""
    first = await cursor.take(1)
    await sender.send(cursor.run, first)
    first_t = float(first.estimates.t[0])
    started = time.perf_counter()
    unsent_seq = cursor.seq
    while cursor.is_behind:
        await _next_tick(rate)
        await sender.allowance()
        frame = await _advance(cursor, to_t=first_t + speed * (time.perf_counter() - started))
        if frame:
            await sender.send(cursor.run, frame, skipped=frame.first - unsent_seq)
            unsent_seq = frame.last + 1


async def _advance(cursor: Cursor, to_t: float) -> Batch | None:
    """Move the cursor past the frames up to this time, and give the newest of them."""
    newest = None
    while cursor.is_behind:
        batch = await cursor.take(MOST_FRAMES_A_BATCH)
        n_due = int(batch.estimates.t.searchsorted(to_t, "right"))
        if n_due:
            newest = batch[n_due - 1 : n_due]
        if n_due < len(batch):
            cursor.seq = batch[n_due:].first
            break
    return newest


async def _next_tick(rate: float) -> None:
    """Watchers with one rate wake together, so they share one decode."""
    period = 1 / rate
    wait = period - time.perf_counter() % period
    if wait <= min(EARLY_SECONDS, period / 2):
        wait += period
    await asyncio.sleep(wait)
