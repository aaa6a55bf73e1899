"""REST: a run's frames, as one field or as coefficients."""

import io
from http import HTTPStatus
from typing import Annotated, Any, Literal, Self

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, model_validator

from flumecast.analysis.formats import FormatName
from flumecast.analysis.views import Cut, FieldView, LayerStack
from flumecast.arrays import Floats
from flumecast.model import Health, Model, Status
from flumecast.server import pools
from flumecast.server.api.parameters import TheRun
from flumecast.server.api.replies import (
    FILE_MEDIA_TYPES,
    OCTETS,
    FieldReply,
    Number,
    binary_replies,
    choose_format,
    field_response,
)
from flumecast.server.errors import Refusal
from flumecast.server.runs.reading import FRAMES_A_STEP, batches, interval_seqs, nearest_seq
from flumecast.server.runs.run import Run
from flumecast.store.batch import Batch
from flumecast.store.interval import Interval
from flumecast.wire import Seq

router = APIRouter(prefix="/v1/runs/{run}", tags=["frames"])

_COPIED_FORMATS = ("npy", "frame")  # these cost less to write than to hand to a thread
_HEALTH_NAMES = [health.name.lower() for health in Health]


class SnapshotQuery(Cut):
    """Which frame is wanted, which part of it, and in which format."""

    seq: Seq | None = None
    t: float | None = Field(None, description="The frame nearest to this time")
    format: FormatName | Literal["frame"] | None = Field(None, description="`frame` is the sockets' binary frame")

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.seq is not None and self.t is not None:
            raise ValueError("give seq or t, not both")
        return self


class FramesQuery(Interval):
    """An interval, and how many of its frames are wanted."""

    limit: int = Field(FRAMES_A_STEP, ge=1, le=FRAMES_A_STEP)


class SnapshotReply(FieldReply):
    """One field, with its frame's header."""

    seq: int
    t: float
    status: str
    condition: str
    misfit: Number
    uncertainty: Number
    scale: Number
    history: Number
    values: list[Number] = Field(description="The raw sample")
    health: list[str] = Field(description="By channel")


@router.get("/snapshot", response_model=SnapshotReply, responses=binary_replies(*FILE_MEDIA_TYPES, OCTETS))
async def snapshot(request: Request, run: TheRun, query: Annotated[SnapshotQuery, Query()]) -> Response:
    """One field, as it was streamed: the latest, unless `seq` or `t` is given."""
    format_name = choose_format(request, query.format)
    view = FieldView(run.model, query)
    frame = await run.frame(await _wanted_seq(run, query))

    def respond(field: Floats) -> Response:
        values = view.cut(field, frame.estimates)
        if format_name == "frame":
            return Response(frame.headers().tobytes() + values.tobytes(), media_type=OCTETS)
        stack = LayerStack(view.grid, values, _facts(run.model, frame))
        return field_response(stack, format_name, f"{run.name}-{frame.first}")

    if frame.last != run.last_seq:
        return await pools.query(lambda: respond(run.model.decode(frame.estimates)[0]))
    (newest_field,) = await run.decoder.fields(frame)  # shared with the sockets
    if format_name in _COPIED_FORMATS and not view.computes:
        return respond(newest_field)
    return await pools.query(respond, newest_field)


@router.get("/frames", response_class=Response, responses={**binary_replies(OCTETS), 204: {}})
async def frames(run: TheRun, query: Annotated[FramesQuery, Query()]) -> Response:
    """The first `limit` frames of the interval as coefficients, in an npz file. 204 if there are none."""
    first, last = await interval_seqs(run, query)
    batch = await anext(batches(run, first, last), None)
    if batch is None:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **batch[: query.limit].arrays())
    return Response(file.getvalue(), media_type=OCTETS)


async def _wanted_seq(run: Run, query: SnapshotQuery) -> int:
    if run.last_seq < 0:
        raise Refusal("not_found", f"Run {run.name!r} has no frames yet.")
    if query.t is not None:
        return await nearest_seq(run, query.t)
    return run.last_seq if query.seq is None else query.seq


def _facts(model: Model, frame: Batch) -> dict[str, Any]:
    """What `SnapshotReply` adds to a field."""
    estimates = frame.estimates
    return {
        "seq": frame.first,
        "t": float(estimates.t[0]),
        "status": Status(int(estimates.status[0])).name.lower(),
        "condition": model.conditions[estimates.condition[0]],
        "misfit": float(estimates.misfit[0]),
        "uncertainty": float(estimates.uncertainty[0]),
        "scale": float(estimates.scale[0]),
        "history": float(estimates.history[0]),
        "values": frame.samples["values"][0],
        "health": [_HEALTH_NAMES[health] for health in estimates.health[0].tolist()],
    }
