"""What one socket is sent: its hello, and its frames."""

import asyncio
import time
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from flumecast.analysis.views import Cut, FieldView, Points, coordinates
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.server import metrics, pools
from flumecast.server.peer import Peer
from flumecast.server.runs.decoder import batch_size
from flumecast.server.runs.run import Cursor, Run
from flumecast.store.batch import Batch
from flumecast.wire import Hello, Reply, Seq, header_dtype

FRESH_SECONDS = 0.25  # a frame older than this is no longer live
_INLINE_WORK = 2**17


class SocketQuery(Cut):
    model: str | None = None
    reply: Reply | None = None
    point: Points = Field(default_factory=list)
    start: Annotated[Seq | None, Field(alias="from")] = None
    ahead: int | None = Field(None, ge=1, le=2**31)


class Frames:
    def __init__(self, peer: Peer, model: Model, query: SocketQuery, default: Reply) -> None:
        self._peer, self._model = peer, model
        self.reply: Reply = query.reply or ("points" if query.point else default)
        if query.point and self.reply != "points":
            raise FlumecastError(f"point does not go with reply={self.reply}; use reply=points.")
        if (query.layers or query.box or query.stride > 1) and self.reply != "field":
            raise FlumecastError(f"layers, box and stride do not go with reply={self.reply}; use reply=field.")
        self._view = FieldView(model, query)
        self._points = coordinates(model, query.point) if self.reply == "points" else ((), ())
        self._most = batch_size(model) if self.reply == "field" else 256
        peer.credit = query.ahead or peer.credit

    def hello(self, name: str, run: Run | None, next_seq: int) -> Hello:
        """Without `run`, for one that has not begun."""
        model, grid = self._model, self._view.grid
        payloads: dict[Reply, tuple[Any, ...]] = {
            "ack": ((0,), (), (), ()),
            "coefficients": ((model.manifest.n_modes,), (), (), ()),
            "points": ((len(model.components), len(self._points[0])), model.components, *self._points),
            "field": (grid.shape, grid.components, grid.x, grid.y),
        }
        shape, layers, x, y = payloads[self.reply]
        return Hello(
            run=name,
            model=run.model_name if run else model.name,
            digest=model.digest,
            next_seq=next_seq,
            last_t=run.last_t if run else None,
            rate=run.rate if run else model.rate,
            time_unit=model.time_unit,
            channels=model.channels,
            grid=model.grid,
            conditions=model.conditions,
            calibration=run.calibration if run else None,
            state=run.state if run else None,
            header_bytes=header_dtype(len(model.channels)).itemsize,
            reply=self.reply,
            shape=shape,
            layers=layers,
            x=x,
            y=y,
        )

    async def allowance(self) -> int:
        return await self._peer.allowance(self._most)

    async def send_all(self, cursor: Cursor, urgent: bool) -> None:
        """Every frame from the cursor on. One batch of fields is decoded while the one before is sent."""
        sending: asyncio.Task[None] | None = None
        try:
            while True:
                batch = await cursor.take(await self.allowance())
                if self.reply != "field":
                    await self.send(cursor.run, batch, urgent=urgent)
                    continue
                payloads = await self._payloads(cursor.run, batch, urgent)
                if sending:
                    await sending
                sending = asyncio.create_task(self._transmit(batch, payloads))
                sending.add_done_callback(lambda task: task.cancelled() or task.exception())
        finally:
            if sending:
                sending.cancel()

    async def send(self, run: Run, batch: Batch, skipped: int = 0, urgent: bool = False) -> None:
        await self._transmit(batch, await self._payloads(run, batch, urgent), skipped)

    async def _payloads(self, run: Run, batch: Batch, urgent: bool) -> Sequence[Floats] | Floats:
        self._peer.credit -= len(batch)
        model, estimates = self._model, batch.estimates
        if self.reply == "coefficients":
            return estimates.coefficients
        if self.reply == "points":
            if len(batch) * model.manifest.n_modes * len(self._points[0]) <= _INLINE_WORK:
                return model.runtime.decode_places(estimates, np.column_stack(self._points))
            return await (pools.live if urgent else pools.query)(
                model.runtime.decode_places, estimates, np.column_stack(self._points)
            )
        # A replay must not lengthen the batches that the feeder is waiting for.
        shared = urgent or batch.last == run.last_seq or is_fresh(batch)
        fields = await run.decoder.fields(batch) if shared else await pools.query(model.decode, estimates)
        if self._view.computes:
            return await pools.query(lambda: [self._view.cut(f, estimates[i : i + 1]) for i, f in enumerate(fields)])
        return [self._view.cut(field) for field in fields]

    async def _transmit(self, batch: Batch, payloads: Sequence[Floats] | Floats, skipped: int = 0) -> None:
        peer, headers = self._peer, batch.headers()
        if skipped:
            headers["skipped"][0] = min(skipped, 2**32 - 1)
            peer.skipped += skipped
            metrics.SKIPPED.inc(skipped)
        size, packed = headers.itemsize, headers.tobytes()
        for row, payload in enumerate(payloads):
            await peer.send(b"".join((packed[row * size : (row + 1) * size], np.ascontiguousarray(payload).data)))
        if len(batch) > 1:
            await asyncio.sleep(0)  # sending yields only to a full socket, and a fast reader has none
        peer.latency = None if batch.arrived is None else time.monotonic() - batch.arrived
        metrics.SENT.inc(len(batch))


def is_fresh(batch: Batch) -> bool:
    return batch.arrived is not None and time.monotonic() - batch.arrived < FRESH_SECONDS
