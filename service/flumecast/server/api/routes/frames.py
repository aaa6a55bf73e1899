"""REST: a run's frames, as one field or as coefficients."""

import io
from http import HTTPStatus
from typing import Annotated, Any, Literal, Self

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, model_validator

from flumecast.analysis.formats import FormatName
from flumecast.analysis.markers import MarkerName, named
from flumecast.analysis.views import Cut, FieldView
from flumecast.arrays import Floats
from flumecast.model import Health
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
from flumecast.server.runs.reading import FRAMES_A_STEP, batches, interval_ranges, nearest_seq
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
    marker: MarkerName | None = Field(None, description="The frame nearest to the start of the first of this name")
    format: FormatName | Literal["frame"] | None = Field(None, description="`frame` is the sockets' binary frame")

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.seq is not None and self.t is not None:
            raise ValueError("give seq or t, not both")
        if self.marker and (self.seq, self.t) != (None, None):
            raise ValueError("give a marker, or seq or t, not both")
        return self


class FramesQuery(Interval):
    """An interval, and how many of its frames are wanted."""

    limit: int = Field(FRAMES_A_STEP, ge=1, le=FRAMES_A_STEP)


class SnapshotReply(FieldReply):
    """One field, with its frame's header. Each output is there under its name, with `NAME_uncertainty`."""

    seq: int
    t: float
    status: str
    condition: str
    misfit: Number = Field(description="Null in a frame with no data")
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
        stack = view.stack(values, frame.estimates, **_of_sample(frame))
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
    batch = await _first_batch(run, query)
    if batch is None:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **batch[: query.limit].arrays())
    return Response(file.getvalue(), media_type=OCTETS)


async def _first_batch(run: Run, interval: Interval) -> Batch | None:
    for first, last in await interval_ranges(run, interval):
        if batch := await anext(batches(run, first, last), None):
            return batch
    return None


async def _wanted_seq(run: Run, query: SnapshotQuery) -> int:
    if run.last_seq < 0:
        raise Refusal("not_found", f"Run {run.name!r} has no frames yet.")
    if query.marker:
        return await nearest_seq(run, named(query.marker, await run.markers())[0].start)
    if query.t is not None:
        return await nearest_seq(run, query.t)
    return run.last_seq if query.seq is None else query.seq


def _of_sample(frame: Batch) -> dict[str, Any]:
    """What only a frame of a run has."""
    health = [_HEALTH_NAMES[health] for health in frame.estimates.health[0].tolist()]
    return {"seq": frame.first, "values": frame.samples["values"][0], "health": health}
