"""REST: an interval of a run, as raw samples, or as virtual probes and outputs along time or frequency."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, PositiveFloat

from flumecast.analysis.formats import TABLE_WRITERS, TableFormatName
from flumecast.analysis.formats.text import json_object
from flumecast.analysis.labelled import STATUS_NUMBERS, Labelled
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.sequence.thinning import Thinning
from flumecast.analysis.series import series
from flumecast.analysis.spectra.spectrum import spectrum
from flumecast.model.output import UNCERTAINTY
from flumecast.server import pools
from flumecast.server.api.limits import MOST_POINTS, limit_numbers, limit_traced
from flumecast.server.api.parameters import Points, TheRun, served
from flumecast.server.api.replies import (
    MEDIA_TYPES,
    TABLE_MEDIA_TYPES,
    Number,
    TableReply,
    binary_replies,
    choose_format,
    table_response,
)
from flumecast.server.runs.reading import FRAMES_A_STEP, interval_ranges
from flumecast.store.interval import Interval
from flumecast.wire import MAX_SEQ, sample_dtype

router = APIRouter(prefix="/v1/runs/{run}", tags=["frames"])

SAMPLES_A_STEP = 8 * FRAMES_A_STEP  # read at once; more than frames, since they need no estimating
THIN_IT = "Ask for a shorter interval, or thin it with `every`."


class ThinnedQuery(Interval):
    """An interval, or every so many of its frames."""

    every: int = Field(1, ge=1, le=MAX_SEQ, description="Keep every Nth")


class SignalQuery(Interval):
    """Where the virtual probes are, and what they read."""

    point: Points = []  # noqa: RUF012
    layers: str | None = Field(None, max_length=200, description="As for a snapshot; by default the components")
    format: TableFormatName | None = Field(None, description="By default, as the Accept header asks, or else JSON")


class SeriesQuery(SignalQuery, ThinnedQuery):
    """Without a point it gives the outputs alone."""


class SpectrumQuery(SignalQuery):
    """Without a point or a signal it is of every output."""

    signal: list[str] = Field([], max_length=MOST_POINTS, description="An output or a channel; repeat it for more")
    resolution: PositiveFloat | None = Field(None, description="The spacing of the frequencies")


class SamplesReply(BaseModel):
    """Raw samples."""

    channels: list[str]
    seq: list[int]
    t: list[float]
    values: list[list[Number]] = Field(description="By sample and channel")


class SeriesReply(BaseModel):
    """What virtual probes read, and the outputs."""

    components: list[str] = Field(description="The layers")
    x: list[float]
    y: list[float]
    seq: list[int]
    t: list[float]
    status: list[int] = Field(description=STATUS_NUMBERS)
    values: list[list[list[Number]]] = Field(description="By frame, layer and point")
    outputs: list[str]
    output_values: list[list[Number]] = Field(description="By frame and output")
    output_uncertainty: list[list[Number]] = Field(description="The standard deviations of their errors")
    units: dict[str, str] = Field(description="Of t, x, y, each layer and each output, where it is known")
    model_digest: str


@router.get("/samples", response_model=SamplesReply)
async def samples(run: TheRun, query: Annotated[ThinnedQuery, Query()]) -> Response:
    """The raw samples on disk, before any calibration."""
    record = run.record
    channels = [channel.name for channel in run.model.channels]
    source = await served(run, query)
    limit_numbers(await source.most_frames() // query.every * (len(channels) + 2), THIN_IT)  # with seq and t

    kept = [np.empty(0, sample_dtype(len(channels)))]
    thinning = Thinning(query.every)
    for first, last in await interval_ranges(run, query):
        while len(step := await pools.query(record.samples, first, last, SAMPLES_A_STEP)):
            kept.append(step[thinning.rows(len(step))].copy())  # a view would keep all that was thinned out
            first = int(step["seq"][-1]) + 1

    def respond() -> Response:
        columns = {name: np.concatenate([piece[name] for piece in kept]) for name in ("seq", "t", "values")}
        return Response(json_object({"channels": channels} | columns), media_type=MEDIA_TYPES["json"])

    return await pools.query(respond)


@router.get("/series", response_model=SeriesReply, responses=binary_replies(*TABLE_MEDIA_TYPES))
async def get_series(request: Request, run: TheRun, query: Annotated[SeriesQuery, Query()]) -> Response:
    """Virtual probes at each point, and every output, over time."""
    format_name = choose_format(request, query.format, TABLE_WRITERS)
    signals = Signals(run.model, query.point, query.layers)
    source = await served(run, query)
    numbers_a_row = len(signals) + 2 * len(run.model.outputs) + 3  # with seq, t and status
    limit_numbers(await source.most_frames() // query.every * numbers_a_row, THIN_IT)

    def respond(selection: Selection) -> Response:
        table = series(selection, signals, query.every)
        if format_name == "json":
            return Response(json_object(_series_reply(table, signals)), media_type=MEDIA_TYPES["json"])
        return table_response(table, format_name, f"{run.name}-series")

    return await source.analyse(respond)


@router.get("/spectrum", response_model=TableReply, responses=binary_replies(*TABLE_MEDIA_TYPES), tags=["analysis"])
async def get_spectrum(request: Request, run: TheRun, query: Annotated[SpectrumQuery, Query()]) -> Response:
    """Power densities, as `v[frequency][point]`, with `v_resolved`, `v_peak`, `v_coherence` and its band."""
    format_name = choose_format(request, query.format, TABLE_WRITERS)
    signals = Signals(run.model, query.point, query.layers, query.signal)
    source = await served(run, query)
    limit_traced(await source.most_frames() * len(signals))

    def respond(selection: Selection) -> Response:
        return table_response(spectrum(selection, signals, query.resolution), format_name, f"{run.name}-spectrum")

    return await source.analyse(respond)


def _series_reply(table: Labelled, signals: Signals) -> dict[str, Any]:
    arrays = {name: variable.values for name, variable in table.everything().items()}
    n_frames = len(arrays["t"])

    def stacked(names: list[str]) -> Any:
        return np.stack([arrays[name] for name in names], 1) if names else np.empty((n_frames, 0))

    return {
        **table.facts,
        "components": list(signals.layers),
        **{name: arrays.get(name, []) for name in (*signals.model.grid.axes, "seq", "t", "status")},
        "values": stacked(list(signals.layers)),
        "outputs": list(signals.outputs),
        "output_values": stacked(list(signals.outputs)),
        "output_uncertainty": stacked([name + UNCERTAINTY for name in signals.outputs]),
        "units": table.units(),
    }
