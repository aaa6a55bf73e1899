"""REST: fields from a model alone, without a run. Nothing is recorded."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from flumecast.analysis.formats.npy import npy_array
from flumecast.analysis.formats.text import json_object
from flumecast.analysis.labelled import STATUS_NUMBERS, model_facts, time_unit
from flumecast.analysis.views import Cut, FieldView, LayerStack, layer_units
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Calibration, Estimates, Model, Status
from flumecast.model.geometry.derived import OF_SLOPES
from flumecast.model.samples.numbers import sample_array
from flumecast.server import pools
from flumecast.server.api.limits import MOST_POSTED_SAMPLES, limit_numbers
from flumecast.server.api.parameters import FormatQuery, TheModel
from flumecast.server.api.replies import (
    FILE_MEDIA_TYPES,
    MEDIA_TYPES,
    FieldReply,
    Number,
    binary_replies,
    choose_format,
    field_response,
    headline_headers,
)
from flumecast.server.errors import Refusal

router = APIRouter(prefix="/v1/models/{model}", tags=["models"])


class FieldQuery(Cut, FormatQuery):
    """Which part of one field is wanted, under which condition, and in which format."""

    condition: int = Field(0, ge=0, description="An index into the model's conditions")


class ReconstructionQuery(Cut):
    """Which part of each field is wanted, and in which format."""

    format: Literal["json", "npy"] | None = None


class PostedSamples(BaseModel):
    """Samples, as a feeder would send them."""

    model_config = ConfigDict(extra="forbid", strict=True)

    samples: list[list[Number]] = Field(min_length=1, description="By time and channel; null is missing")
    t: list[float] | None = Field(None, description="Ascending; 1 / rate apart by default")
    calibration: Calibration | None = Field(None, strict=False)


class PostedPoints(BaseModel):
    """Equally long lists: one measured number an entry."""

    model_config = ConfigDict(extra="forbid", strict=True)

    x: list[float]
    y: list[float]
    components: list[str]
    values: list[Number]


class ReconstructionReply(BaseModel):
    """A field for each sample, with how far it can be trusted."""

    layers: list[str]
    units: list[str]
    length_unit: str
    y_unit: str
    time_unit: str
    model_digest: str
    x: list[float]
    y: list[float]
    t: list[float]
    status: list[int] = Field(description=STATUS_NUMBERS)
    condition: list[int]
    misfit: list[Number]
    uncertainty: list[Number]
    history: list[Number]
    health: list[list[int]] = Field(description="0 ok, 1 missing, 2 spike, 3 stuck, 4 disagrees")
    outputs: list[str]
    output_units: list[str]
    output_values: list[list[Number]] = Field(description="By time and output")
    output_uncertainty: list[list[Number]] = Field(description="The standard deviations of their errors")
    fields: list[list[list[list[Number]]]] = Field(description="By time, layer, y and x")


@router.get("/mean", response_model=FieldReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def mean(request: Request, model: TheModel, query: Annotated[FieldQuery, Query()]) -> Response:
    """The mean of the training frames."""
    return await _one_field(request, model, query, name="mean", field_under=model.mean)


@router.get("/fluctuation", response_model=FieldReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def fluctuation(request: Request, model: TheModel, query: Annotated[FieldQuery, Query()]) -> Response:
    """The r.m.s. fluctuation of the training frames."""
    if of_slopes := set(layer_units(model.grid, query.layers)).intersection(OF_SLOPES) - set(model.components):
        raise FlumecastError(f"The fluctuation of {min(of_slopes)} does not follow from that of the components.")
    return await _one_field(request, model, query, name="fluctuation", field_under=model.runtime.fluctuation)


@router.post("/reconstruct-points", response_model=FieldReply, responses=binary_replies(*FILE_MEDIA_TYPES))
async def reconstruct_points(
    request: Request, model: TheModel, query: Annotated[FieldQuery, Query()], body: PostedPoints
) -> Response:
    """Sensors that move: one field from values at any points."""

    def solve(condition: int) -> Floats:
        return model.reconstruct_points(body.x, body.y, body.components, np.array(body.values, float), condition)

    return await _one_field(request, model, query, name="field", field_under=solve)


@router.post("/reconstruct", response_model=ReconstructionReply, responses=binary_replies(MEDIA_TYPES["npy"]))
async def reconstruct(
    request: Request, model: TheModel, query: Annotated[ReconstructionQuery, Query()], body: PostedSamples
) -> Response:
    """A field for each sample, as a new run would give. Nothing is recorded."""
    format_name = choose_format(request, query.format, offered=("json", "npy"))
    view = FieldView(model, query)
    n_samples = len(body.samples)
    limit_numbers(n_samples * view.grid.size, "Post fewer samples, or use `box` and `stride`.")
    if n_samples > MOST_POSTED_SAMPLES:
        raise Refusal("too_large", f"There are {n_samples:,} samples; the limit is {MOST_POSTED_SAMPLES:,}.")
    return await pools.query(lambda: _fields_response(model, view, _estimate(model, body), format_name))


async def _one_field(
    request: Request, model: Model, query: FieldQuery, *, name: str, field_under: Callable[[int], Floats]
) -> Response:
    """`field_under` gives the whole field under a condition. `name` goes into that of the file."""
    if query.condition >= len(model.conditions):
        raise FlumecastError(f"condition is {query.condition}; this model has 0 to {len(model.conditions) - 1}.")
    format_name = choose_format(request, query.format)
    view = FieldView(model, query)

    def respond() -> Response:
        facts = {"condition": model.conditions[query.condition], **model_facts(model)}
        stack = LayerStack(view.grid, view.cut(field_under(query.condition)), facts)
        return field_response(stack, format_name, f"{model.name}-{name}")

    return await pools.query(respond)


def _estimate(model: Model, body: PostedSamples) -> Estimates:
    n_channels = len(model.channels)
    if wrong_lengths := {len(sample) for sample in body.samples} - {n_channels}:
        raise FlumecastError(f"A sample has {min(wrong_lengths)} values; the model takes {n_channels}.")
    samples = sample_array(np.array(body.samples, float), n_channels)
    if body.calibration:
        body.calibration.require(model.channels)
        samples = body.calibration.apply(samples)
    return model.estimate(samples, body.t)


def _fields_response(model: Model, view: FieldView, frames: Estimates, format_name: str) -> Response:
    fields = np.empty((len(frames), *view.grid.shape), np.float32)
    for row, values in enumerate(view.cuts(frames)):
        fields[row] = values
    if format_name == "npy":
        worst = Status(int(frames.status.max())).name.lower()
        return Response(
            npy_array(fields),
            headers=headline_headers({"status": worst, "model_digest": model.digest}),
            media_type=MEDIA_TYPES["npy"],
        )
    content = {
        "layers": view.grid.components,
        "units": view.grid.units,
        "length_unit": view.grid.length_unit,
        "y_unit": view.grid.coordinate_unit("y"),
        "time_unit": time_unit(model),
        "model_digest": model.digest,
        "x": view.grid.x,
        "y": view.grid.y,
        "t": frames.t,
        "status": frames.status,
        "condition": frames.condition,
        "misfit": frames.misfit,
        "uncertainty": frames.uncertainty,
        "history": frames.history,
        "health": frames.health,
        "outputs": [output.name for output in model.outputs],
        "output_units": [output.unit for output in model.outputs],
        "output_values": frames.outputs,
        "output_uncertainty": frames.output_uncertainty,
        "fields": fields,
    }
    return Response(json_object(content), media_type=MEDIA_TYPES["json"])
