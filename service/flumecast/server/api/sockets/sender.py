"""What one socket is sent: its hello, and its frames."""

import asyncio
import time

import numpy as np

from flumecast.model import Model
from flumecast.server import metrics
from flumecast.server.api.sockets.payloads import PayloadArrays, SocketQuery, choose_payload
from flumecast.server.peer import Peer
from flumecast.server.runs.reading import Cursor
from flumecast.server.runs.run import Run
from flumecast.store.batch import Batch
from flumecast.wire import Hello, Reply, header_dtype

MOST_SKIPPED = 2**32 - 1  # that a header can state


class FrameSender:
    """Sends `peer` the frames of a run of `model`, as its `query` asks. `reply` is what they hold."""

    def __init__(self, peer: Peer, model: Model, query: SocketQuery, default: Reply) -> None:
        self._peer = peer
        self._model = model
        self._payload = choose_payload(model, query, default)
        self.reply = self._payload.reply
        if query.ahead:
            peer.credit = query.ahead

    def greet(self, name: str, run: Run | None, next_seq: int) -> None:
        """Queue the hello. `run` is None for one that has not begun."""
        model = self._model
        hello = Hello(
            run=name,
            run_id=run.id if run else None,
            model=run.model_name if run else model.name,
            digest=model.digest,
            next_seq=next_seq,
            last_t=run.last_t if run else None,
            rate=run.rate if run else model.rate,
            time_unit=model.time_unit,
            channels=model.channels,
            outputs=model.outputs,
            grid=model.grid,
            conditions=model.conditions,
            calibration=run.calibration if run else None,
            state=run.state if run else None,
            header_bytes=header_dtype(len(model.channels)).itemsize,
            reply=self.reply,
            shape=self._payload.shape,
            layers=self._payload.layers,
            x=self._payload.x,
            y=self._payload.y,
        )
        self._peer.tell(hello)

    async def allowance(self) -> int:
        """How many frames to send next, once the client will take one."""
        return await self._peer.allowance(self._payload.most_frames)

    async def send(self, run: Run, batch: Batch, skipped: int = 0, urgent: bool = False) -> None:
        """Send these frames, saying that `skipped` seqs were passed over just before them."""
        self._peer.credit -= len(batch)
        await self._transmit(batch, await self._payload.of(run, batch, urgent), skipped)

    async def send_all(self, cursor: Cursor, urgent: bool) -> None:
        """Every frame from the cursor on, until cancelled. `urgent` frames never queue behind a query."""
        if self.reply == "field":
            await self._send_all_overlapping(cursor, urgent)
        else:
            while True:
                await self.send(cursor.run, await cursor.take(await self.allowance()), urgent=urgent)

    async def _send_all_overlapping(self, cursor: Cursor, urgent: bool) -> None:
        """One batch of fields is decoded while the one before is sent."""
        sending: asyncio.Task[None] | None = None
        try:
            while True:
                batch = await cursor.take(await self.allowance())
                self._peer.credit -= len(batch)
                arrays = await self._payload.of(cursor.run, batch, urgent)
                if sending:
                    await sending
                sending = asyncio.create_task(self._transmit(batch, arrays))
                sending.add_done_callback(_silence)
        finally:
            if sending:
                sending.cancel()

    async def _transmit(self, batch: Batch, arrays: PayloadArrays, skipped: int = 0) -> None:
        peer = self._peer
        headers = batch.headers()
        if skipped:
            headers["skipped"][0] = min(skipped, MOST_SKIPPED)
            peer.skipped += skipped
            metrics.SKIPPED.inc(skipped)
        size = headers.itemsize
        packed = headers.tobytes()
        for row, array in enumerate(arrays):
            await peer.send(b"".join((packed[row * size : (row + 1) * size], np.ascontiguousarray(array).data)))
        if len(batch) > 1:
            await asyncio.sleep(0)  # sending yields only to a full socket, and a fast reader has none
        peer.latency = None if batch.arrived is None else time.perf_counter() - batch.arrived
        metrics.SENT.inc(len(batch))


def _silence(task: asyncio.Task[None]) -> None:
    """The last batch of a socket that has closed is never awaited, and asyncio would log its error."""
    if not task.cancelled():
        task.exception()
