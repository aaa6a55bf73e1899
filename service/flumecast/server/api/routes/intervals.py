"""REST: an interval of a run, as raw samples, virtual probes or statistics."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from flumecast.analysis.cropping import Crop, CroppedGrid, parse_places
from flumecast.analysis.formats.text import json_object
from flumecast.analysis.moments import Moments
from flumecast.analysis.views import LayerStack
from flumecast.errors import FlumecastError
from flumecast.server import pools
from flumecast.server.api.limits import limit_frames, limit_numbers
from flumecast.server.api.parameters import FormatQuery, Points, TheRun
from flumecast.server.api.replies import (
    FILE_MEDIA_TYPES,
    MEDIA_TYPES,
    STATUS_NUMBERS,
    FieldReply,
    Number,
    binary_replies,
    choose_format,
    field_response,
)
from flumecast.server.errors import Refusal
from flumecast.server.runs.reading import FRAMES_A_STEP, batches, interval_seqs, most_frames
from flumecast.server.runs.run import Run
from flumecast.store.interval import Interval, Thinning
from flumecast.wire import MAX_SEQ

router = APIRouter(prefix="/v1/runs/{run}", tags=["frames"])

SAMPLES_A_STEP = 8 * FRAMES_A_STEP  # read at once; more than frames, since they need no estimating

Columns = dict[str, list[NDArray[Any]]]  # by name, each in pieces that follow each other in time


class ThinnedQuery(Interval):
    """An interval, or every so many of its frames."""

    every: int = Field(1, ge=1, le=MAX_SEQ, description="Keep every Nth")


class SeriesQuery(ThinnedQuery):
    """Where the virtual probes are, and when they are read."""

    point: Points


class StatisticsQuery(Interval, Crop, FormatQuery):
    """Which statistics are wanted, where, and of which interval."""

    layers: str | None = Field(None, max_length=500, description="Such as `mean_u,rms_u,stress_uv`; all by default")


class SamplesReply(BaseModel):
    """Raw samples."""

    channels: list[str]
    seq: list[int]
    t: list[float]
    values: list[list[Number]] = Field(description="By sample and channel")


class SeriesReply(BaseModel):
    """What virtual probes read."""

    components: list[str]
    x: list[float]
    y: list[float]
    seq: list[int]
    t: list[float]
    status: list[int] = Field(description=STATUS_NUMBERS)
    values: list[list[list[Number]]] = Field(description="By frame, component and point")


class StatisticsReply(FieldReply):
    """One layer a statistic."""

    frames: int
    untrusted_frames: int = Field(description="Those among them that were out of range, or had no data")


@router.get("/samples", response_model=SamplesReply)
async def samples(run: TheRun, query: Annotated[ThinnedQuery, Query()]) -> Response:
    """The raw samples on disk, before any calibration."""
    record = run.record
    first, last = await interval_seqs(run, query)
    channels = [channel.name for channel in run.model.channels]
    await _limit_rows(run, first, last, every=query.every, numbers_a_row=len(channels) + 2)  # with seq and t

    columns: Columns = {"seq": [], "t": [], "values": []}
    thinning = Thinning(query.every)
    while len(step := await pools.query(record.samples, first, last, SAMPLES_A_STEP)):
        kept = step[thinning.rows(len(step))]
        _append(columns, seq=kept["seq"], t=kept["t"], values=kept["values"])
        first = int(step["seq"][-1]) + 1
    return await pools.query(_table_response, {"channels": channels}, columns)


@router.get("/series", response_model=SeriesReply)
async def series(run: TheRun, query: Annotated[SeriesQuery, Query()]) -> Response:
    """Virtual probes: every component at each point, over time."""
    model = run.model
    first, last = await interval_seqs(run, query)
    places = parse_places(model.grid, query.point)
    n_values = len(model.components) * len(places)
    await _limit_rows(run, first, last, every=query.every, numbers_a_row=n_values + 3)  # with seq, t and status

    columns: Columns = {"seq": [], "t": [], "status": [], "values": []}
    async for batch in batches(run, first, last, query.every):
        values = await pools.query(model.runtime.decode_places, batch.estimates, places)
        _append(columns, seq=batch.samples["seq"], t=batch.estimates.t, status=batch.estimates.status, values=values)
    x, y = places.T
    return await pools.query(_table_response, {"components": model.components, "x": x, "y": y}, columns)


@router.get("/statistics", response_model=StatisticsReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def statistics(request: Request, run: TheRun, query: Annotated[StatisticsQuery, Query()]) -> Response:
    """Mean, r.m.s. fluctuation and Reynolds stress of the reconstruction. Each frame counts equally."""
    format_name = choose_format(request, query.format)
    cropped = CroppedGrid(run.model.grid, query)
    first, last = await interval_seqs(run, query)
    limit_frames(await most_frames(run, first, last))

    moments = Moments(run.model)
    async for batch in batches(run, first, last):
        await pools.query(moments.add, batch.estimates)
    if not moments.frames:
        raise Refusal("not_found", f"Run {run.name!r} has no frames in that interval.")
    stack = await pools.query(_statistics_stack, moments, cropped, query.layers)
    return await pools.query(field_response, stack, format_name, f"{run.name}-statistics")


def _statistics_stack(moments: Moments, cropped: CroppedGrid, asked: str | None) -> LayerStack:
    offered = moments.layers()
    names = asked.split(",") if asked else list(offered)
    if unknown := set(names) - offered.keys():
        raise FlumecastError(f"There is no layer {min(unknown)!r}; there are {', '.join(offered)}.")
    layers = {name: offered[name] for name in names}
    return LayerStack(
        grid=cropped.holding({name: layer.unit for name, layer in layers.items()}),
        values=cropped.stack([layer.values for layer in layers.values()]),
        facts={"frames": moments.frames, "untrusted_frames": moments.untrusted_frames},
    )


async def _limit_rows(run: Run, first: int, last: int, *, every: int, numbers_a_row: int) -> None:
    n_frames = await most_frames(run, first, last)
    limit_frames(n_frames)
    limit_numbers(n_frames // every * numbers_a_row, "Ask for a shorter interval, or thin it with `every`.")


def _append(columns: Columns, **pieces: NDArray[Any]) -> None:
    for name, piece in pieces.items():
        columns[name].append(piece.copy())  # a view would keep all that was thinned out in memory


def _table_response(heading: dict[str, Any], columns: Columns) -> Response:
    joined: dict[str, Any] = {name: np.concatenate(pieces) if pieces else [] for name, pieces in columns.items()}
    return Response(json_object(heading | joined), media_type=MEDIA_TYPES["json"])
