"""What follows the header of a socket's frames: nothing, the coefficients, the outputs, a few points, or a field."""

import time
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from flumecast.analysis.cropping import parse_places
from flumecast.analysis.views import MOST_FRAMES_A_BATCH, Cut, FieldView, frames_per_decode
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.server import pools
from flumecast.server.api.parameters import Points
from flumecast.server.runs.run import Run
from flumecast.store.batch import Batch
from flumecast.wire import Reply, Seq

FRESH_SECONDS = 0.25  # a frame older than this is no longer live
INLINE_WORK = 2**17  # frames by modes by places that cost less than handing them to a thread

PayloadArrays = Sequence[Floats] | Floats  # one a frame


class SocketQuery(Cut):
    """The parameters that both sockets take."""

    model: str | None = None
    reply: Reply | None = None
    point: Points = Field(default_factory=list)
    start: Annotated[Seq | None, Field(alias="from")] = None
    ahead: int | None = Field(None, ge=1, le=2**31)


class Payload:
    """One kind of reply, as the hello describes it. This base is `ack`, which has no frames."""

    reply: Reply = "ack"
    shape: tuple[int, ...] = (0,)
    layers: tuple[str, ...] = ()
    x: tuple[float, ...] = ()
    y: tuple[float, ...] = ()
    most_frames = MOST_FRAMES_A_BATCH  # to prepare at once

    async def of(self, run: Run, batch: Batch, urgent: bool) -> PayloadArrays:
        """Each frame's array. `urgent` ones are for the feeder, and never queue behind a query."""
        return []


class CoefficientPayload(Payload):
    """`(mode,)`."""

    reply = "coefficients"

    def __init__(self, model: Model) -> None:
        self.shape = (model.manifest.n_modes,)

    async def of(self, run: Run, batch: Batch, urgent: bool) -> PayloadArrays:
        return batch.estimates.coefficients


class OutputPayload(Payload):
    """`(2, output)`: their values, then the standard deviations of their errors."""

    reply = "outputs"
    layers = ("value", "uncertainty")

    def __init__(self, model: Model) -> None:
        if not model.outputs:
            raise FlumecastError("This model has no outputs, so reply=outputs has nothing to give.")
        self.shape = (len(self.layers), len(model.outputs))

    async def of(self, run: Run, batch: Batch, urgent: bool) -> PayloadArrays:
        return np.concatenate((batch.estimates.outputs, batch.estimates.output_uncertainty), 1)


class PointPayload(Payload):
    """`(component, point)`, from virtual probes."""

    reply = "points"

    def __init__(self, model: Model, points: Sequence[str]) -> None:
        self._places = parse_places(model.grid, points)
        self._decode = model.runtime.decode_places
        self._work_a_frame = model.manifest.n_modes * len(self._places)
        self.shape = (len(model.components), len(self._places))
        self.layers = model.components
        self.x, self.y = map(tuple, self._places.T.tolist())

    async def of(self, run: Run, batch: Batch, urgent: bool) -> PayloadArrays:
        if len(batch) * self._work_a_frame <= INLINE_WORK:
            return self._decode(batch.estimates, self._places)
        pool = pools.live if urgent else pools.query
        return await pool(self._decode, batch.estimates, self._places)


class FieldPayload(Payload):
    """`(layer, y, x)`."""

    reply = "field"

    def __init__(self, model: Model, cut: Cut) -> None:
        self._model = model
        self._view = FieldView(model, cut)
        self.shape = self._view.grid.shape
        self.layers = self._view.grid.components
        self.x = self._view.grid.x
        self.y = self._view.grid.y
        self.most_frames = frames_per_decode(model.grid)

    async def of(self, run: Run, batch: Batch, urgent: bool) -> PayloadArrays:
        fields: PayloadArrays
        if urgent or batch.last == run.last_seq or is_fresh(batch):
            fields = await run.decoder.fields(batch)
        else:  # a replay must not lengthen the batches that the feeder is waiting for
            fields = await pools.query(self._model.decode, batch.estimates)
        if self._view.computes:
            return await pools.query(self._compute_layers, fields, batch)
        return [self._view.cut(field) for field in fields]

    def _compute_layers(self, fields: PayloadArrays, batch: Batch) -> list[Floats]:
        return [self._view.cut(field, batch.estimates[row : row + 1]) for row, field in enumerate(fields)]


def choose_payload(model: Model, query: SocketQuery, default: Reply) -> Payload:
    """The payload that `query` asks for, if `model` can give it."""
    reply = query.reply or ("points" if query.point else default)
    if query.point and reply != "points":
        raise FlumecastError(f"point does not go with reply={reply}; use reply=points.")
    if reply == "field":
        return FieldPayload(model, query)
    if query.layers or query.box or query.stride > 1:
        raise FlumecastError(f"layers, box and stride do not go with reply={reply}; use reply=field.")
    if reply == "points":
        return PointPayload(model, query.point)
    if reply == "outputs":
        return OutputPayload(model)
    return CoefficientPayload(model) if reply == "coefficients" else Payload()


def is_fresh(batch: Batch) -> bool:
    """Whether its samples have only just arrived."""
    return batch.arrived is not None and time.perf_counter() - batch.arrived < FRESH_SECONDS
