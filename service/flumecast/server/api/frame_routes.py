"""REST: the frames of a run, one at a time or over an interval."""

import io
from typing import Annotated, Any, Literal, Self

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from flumecast.analysis.formats import Format, json_of
from flumecast.analysis.moments import Moments
from flumecast.analysis.views import Crop, Cut, FieldView, Picture, Points, Window, coordinates
from flumecast.errors import FlumecastError
from flumecast.model import Health, Model, Status
from flumecast.server import pools
from flumecast.server.api.replies import (
    ANY_FORMAT,
    BINARY,
    FieldReply,
    Formatted,
    Number,
    TheRun,
    chosen,
    picture_response,
    require_size,
)
from flumecast.server.errors import Refusal
from flumecast.server.runs import intervals
from flumecast.server.runs.intervals import Interval
from flumecast.store.batch import Batch
from flumecast.wire import MAX_SEQ, Seq

router = APIRouter(prefix="/v1/runs/{run}", tags=["frames"])
OCTETS = "application/octet-stream"
_SHORTER = "Ask for a shorter interval, or thin it with `every`."
_STATUS, _HEALTH = ([member.name.lower() for member in kind] for kind in (Status, Health))
_FIGURES = ("misfit", "uncertainty", "scale", "history")


class SnapshotQuery(Cut):
    seq: Seq | None = None
    t: float | None = Field(None, description="The frame nearest to this time")
    format: Format | Literal["frame"] | None = Field(None, description="`frame` is the sockets' binary frame")

    @model_validator(mode="after")
    def _one_of(self) -> Self:
        if self.seq is not None and self.t is not None:
            raise ValueError("give seq or t, not both")
        return self


class Thinned(Interval):
    every: int = Field(1, ge=1, le=MAX_SEQ, description="Keep every Nth")


class SeriesQuery(Thinned):
    point: Points


class StatisticsQuery(Interval, Crop, Formatted):
    layers: str | None = Field(None, max_length=500, description="Such as `mean_u,rms_u,stress_uv`; all by default")


class FramesQuery(Interval):
    limit: int = Field(intervals.STEP, ge=1, le=intervals.STEP)


class Snapshot(FieldReply):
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


class Samples(BaseModel):
    channels: list[str]
    seq: list[int]
    t: list[float]
    values: list[list[Number]] = Field(description="By sample and channel")


class Series(BaseModel):
    components: list[str]
    x: list[float]
    y: list[float]
    seq: list[int]
    t: list[float]
    status: list[int] = Field(description="0 ok, 1 degraded, 2 out of range, 3 no data")
    values: list[list[list[Number]]] = Field(description="By frame, component and point")


class Statistics(FieldReply):
    frames: int
    untrusted_frames: int = Field(description="Those among them that were out of range, or had no data")


@router.get(
    "/snapshot", response_model=Snapshot, responses={200: {"content": ANY_FORMAT[200]["content"] | {OCTETS: BINARY}}}
)
async def snapshot(request: Request, run: TheRun, query: Annotated[SnapshotQuery, Query()]) -> Response:
    """One field, as it was streamed: the latest, unless `seq` or `t` is given."""
    form, view = chosen(request, query.format), FieldView(run.model, query)
    if run.last_seq < 0:
        raise Refusal("not_found", f"Run {run.name!r} has no frames yet.")
    seq = query.seq if query.t is None else await intervals.nearest(run, query.t)
    frame = await run.frame(run.last_seq if seq is None else seq)
    shared = await run.decoder.fields(frame) if frame.last == run.last_seq else None

    def reply() -> Response:
        picture = view.picture((run.model.decode(frame.estimates) if shared is None else shared)[0], frame.estimates)
        if form == "frame":
            return Response(frame.headers().tobytes() + picture.values.tobytes(), media_type=OCTETS)
        return picture_response(picture, describe(run.model, frame), form, f"{run.name}-{frame.first}")

    return reply() if shared and form in ("npy", "frame") and not view.computes else await pools.query(reply)


@router.get("/samples", response_model=Samples)
async def samples(run: TheRun, query: Annotated[Thinned, Query()]) -> Response:
    """The raw samples on disk, before any calibration."""
    record, (first, last) = run.record, await query.of(run)
    channels = [channel.name for channel in run.model.channels]
    require_size(await intervals.count(run, first, last) // query.every * (len(channels) + 2), _SHORTER)
    parts, seen = [await pools.query(record.samples, 0, -1, 0)], 0
    while len(part := await pools.query(record.samples, first, last, 8 * intervals.STEP)):
        parts.append(part[-seen % query.every :: query.every].copy())
        first, seen = int(part["seq"][-1]) + 1, seen + len(part)
    return await _columns({"channels": channels}, {name: [p[name] for p in parts] for name in ("seq", "t", "values")})


@router.get("/series", response_model=Series)
async def series(run: TheRun, query: Annotated[SeriesQuery, Query()]) -> Response:
    """Virtual probes: every component at each point, over time."""
    model, (first, last) = run.model, await query.of(run)
    x, y = coordinates(model, query.point)
    require_size(
        await intervals.count(run, first, last) // query.every * (len(model.components) * len(x) + 3), _SHORTER
    )
    columns: dict[str, list[Any]] = {"seq": [], "t": [], "status": [], "values": []}
    async for batch in intervals.batches(run, first, last, query.every):
        values = await pools.query(model.runtime.decode_places, batch.estimates, np.column_stack((x, y)))
        for name, part in zip(
            columns, (batch.samples["seq"], batch.estimates.t, batch.estimates.status, values), strict=True
        ):
            columns[name].append(part.copy())
    return await _columns({"components": model.components, "x": x, "y": y}, columns)


@router.get("/statistics", response_model=Statistics, responses=ANY_FORMAT)
async def statistics(request: Request, run: TheRun, query: Annotated[StatisticsQuery, Query()]) -> Response:
    """Mean, r.m.s. fluctuation and Reynolds stress of the reconstruction. Each frame counts equally."""
    form, window, (first, last) = chosen(request, query.format), Window(run.model.grid, query), await query.of(run)
    await intervals.count(run, first, last)
    moments, untrusted = Moments(run.model), 0
    async for batch in intervals.batches(run, first, last):
        await pools.query(moments.add, batch.estimates)
        untrusted += int((batch.estimates.status >= Status.OUT_OF_RANGE).sum())
    if not moments.counts.any():
        raise Refusal("not_found", f"Run {run.name!r} has no frames in that interval.")

    def reply() -> Response:
        layers = moments.layers()
        names = list(dict.fromkeys(query.layers.split(","))) if query.layers else list(layers)
        if unknown := set(names) - layers.keys():
            raise FlumecastError(f"There is no layer {min(unknown)!r}; there are {', '.join(layers)}.")
        values = np.stack([layers[name][1][window.rows, window.columns] for name in names]).astype(np.float32)
        picture = Picture(window.grid({name: layers[name][0] for name in names}), values)
        facts = {"frames": int(moments.counts.sum()), "untrusted_frames": untrusted}
        return picture_response(picture, facts, form, f"{run.name}-statistics")

    return await pools.query(reply)


@router.get("/frames", response_class=Response, responses={200: {"content": {OCTETS: BINARY}}, 204: {}})
async def frames(run: TheRun, query: Annotated[FramesQuery, Query()]) -> Response:
    """The first `limit` frames of the interval as coefficients, in an npz file. 204 if there are none."""
    async for batch in intervals.batches(run, *await query.of(run)):
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **batch[: query.limit].arrays())
        return Response(file.getvalue(), media_type=OCTETS)
    return Response(status_code=204)


def describe(model: Model, frame: Batch) -> dict[str, Any]:
    estimates = frame.estimates
    return {
        "seq": frame.first,
        "t": float(estimates.t[0]),
        "status": _STATUS[estimates.status[0]],
        "condition": model.conditions[estimates.condition[0]],
        **{name: float(getattr(estimates, name)[0]) for name in _FIGURES},
        "values": frame.samples["values"][0],
        "health": [_HEALTH[health] for health in estimates.health[0].tolist()],
    }


async def _columns(fixed: dict[str, Any], columns: dict[str, list[Any]]) -> Response:
    def reply() -> bytes:
        return json_of(fixed | {name: np.concatenate(parts) if parts else [] for name, parts in columns.items()})

    return Response(await pools.query(reply), media_type="application/json")
