"""REST: the models, and reconstruction without a run."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field

from flumecast.analysis.formats import FORMATS, json_of, npy_of
from flumecast.analysis.views import Cut, FieldView
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Calibration, Channel, Grid, Manifest, Model, Status
from flumecast.model.bundle.folder import MANIFEST, PROBE_PICTURE, PROBE_TABLE
from flumecast.model.samples.numbers import sample_array
from flumecast.server import pools
from flumecast.server.api.replies import (
    ANY_FORMAT,
    BINARY,
    FieldReply,
    Formatted,
    Number,
    TheHub,
    chosen,
    picture_response,
    require_size,
)
from flumecast.server.errors import Refusal
from flumecast.server.settings import MAX_POSTED

router = APIRouter(prefix="/v1/models", tags=["models"])


class ModelInfo(BaseModel):
    name: str
    digest: str
    method: str
    grid: Grid
    channels: tuple[Channel, ...]
    rate: float
    time_unit: str | None
    lead: float
    window: float
    modes: int
    conditions: tuple[str, ...]
    files: list[str]


class ModelDetails(ModelInfo):
    manifest: Manifest


class Reloaded(BaseModel):
    models: list[str]
    refused: dict[str, str]


class MapQuery(Cut, Formatted):
    condition: int = Field(0, ge=0, description="An index into the model's conditions")


class BatchQuery(Cut):
    format: Literal["json", "npy"] | None = None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class PostedSamples(Body):
    samples: list[list[Number]] = Field(min_length=1, description="By time and channel; null is missing")
    t: list[float] | None = Field(None, description="Ascending; 1 / rate apart by default")
    calibration: Calibration | None = Field(None, strict=False)


class PostedPoints(Body):
    """Equally long lists: one measured number an entry."""

    x: list[float]
    y: list[float]
    components: list[str]
    values: list[Number]


class Reconstruction(BaseModel):
    layers: list[str]
    x: list[float]
    y: list[float]
    t: list[float]
    status: list[int] = Field(description="0 ok, 1 degraded, 2 out of range, 3 no data")
    condition: list[int]
    misfit: list[Number]
    uncertainty: list[Number]
    history: list[Number]
    health: list[list[int]] = Field(description="0 ok, 1 missing, 2 spike, 3 stuck, 4 disagrees")
    fields: list[list[list[list[Number]]]] = Field(description="By time, layer, y and x")


async def _model(hub: TheHub, model: Annotated[str, Path(description="A name, or a run's `digest`")]) -> Model:
    return hub.library.served.get(model) or await pools.disk(hub.library.find, model)


TheModel = Annotated[Model, Depends(_model)]


@router.get("")
async def list_models(hub: TheHub) -> list[ModelInfo]:
    return [ModelInfo(**_summary(model)) for model in hub.library.served.values()]


@router.post("/reload")
async def reload(hub: TheHub) -> Reloaded:
    """Reads the models' folder again. Runs that have begun keep the model they began with."""
    await pools.disk(hub.library.reload)
    return Reloaded(models=list(hub.library.served), refused=hub.library.problems)


@router.get("/{model}")
async def get_model(model: TheModel) -> ModelDetails:
    return ModelDetails(**_summary(model), manifest=model.manifest)


@router.get("/{model}/files/{file}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def get_file(hub: TheHub, model: TheModel, file: str) -> Response:
    """One of the model's `files`, or its probes.csv or probes.png."""
    folder = model.path if model.path and file in (PROBE_TABLE, PROBE_PICTURE) else hub.library.folder(model)
    if file not in (MANIFEST, PROBE_TABLE, PROBE_PICTURE, *model.manifest.files) or not (folder / file).is_file():
        raise Refusal("not_found", f"The model {model.name!r} has no file {file[:100]!r}.")
    return FileResponse(folder / file)


@router.get("/{model}/mean", response_model=FieldReply, responses=ANY_FORMAT)
async def mean(request: Request, model: TheModel, query: Annotated[MapQuery, Query()]) -> Response:
    """The mean of the training frames."""
    return await _map(request, model, query, "mean", model.mean)


@router.get("/{model}/fluctuation", response_model=FieldReply, responses=ANY_FORMAT)
async def fluctuation(request: Request, model: TheModel, query: Annotated[MapQuery, Query()]) -> Response:
    """The r.m.s. fluctuation of the training frames."""
    if "vorticity" in (query.layers or "") and "vorticity" not in model.components:
        raise FlumecastError("The fluctuation of vorticity does not follow from that of the components.")
    return await _map(request, model, query, "fluctuation", model.runtime.fluctuation)


@router.post("/{model}/reconstruct-points", response_model=FieldReply, responses=ANY_FORMAT)
async def reconstruct_points(
    request: Request, model: TheModel, query: Annotated[MapQuery, Query()], body: PostedPoints
) -> Response:
    """Sensors that move: one field from values at any points."""

    def solve(condition: int) -> Floats:
        return model.reconstruct_points(body.x, body.y, body.components, np.array(body.values, float), condition)

    return await _map(request, model, query, "field", solve)


@router.post(
    "/{model}/reconstruct", response_model=Reconstruction, responses={200: {"content": {FORMATS["npy"][0]: BINARY}}}
)
async def reconstruct(
    request: Request, model: TheModel, query: Annotated[BatchQuery, Query()], body: PostedSamples
) -> Response:
    """A field for each sample, as a new run would give. Nothing is recorded."""
    form, view = chosen(request, query.format, ("json", "npy")), FieldView(model, query)
    require_size(len(body.samples) * view.grid.size, "Post fewer samples, or use `box` and `stride`.")
    if len(body.samples) > MAX_POSTED:
        raise Refusal("too_large", f"There are {len(body.samples):,} samples; the limit is {MAX_POSTED:,}.")

    def reply() -> Response:
        if wrong := {len(sample) for sample in body.samples} - {len(model.channels)}:
            raise FlumecastError(f"A sample has {min(wrong)} values; the model takes {len(model.channels)}.")
        samples = sample_array(np.array(body.samples, float), len(model.channels))
        if body.calibration:
            body.calibration.require(model.channels)
            samples = body.calibration.apply(samples)
        frames = model.estimate(samples, body.t)
        fields = np.empty((len(frames), *view.grid.shape), np.float32)
        for row, (_, picture) in enumerate(view.pictures(frames)):
            fields[row] = picture.values
        if form == "npy":
            worst = {"X-Flumecast-Status": Status(frames.status.max()).name.lower()}
            return Response(npy_of(fields), headers=worst, media_type=FORMATS[form][0])
        facts = {name: getattr(frames, name) for name in Reconstruction.model_fields if hasattr(frames, name)}
        axes = {"layers": view.grid.components, "x": view.grid.x, "y": view.grid.y}
        return Response(json_of(axes | facts | {"fields": fields}), media_type=FORMATS[form][0])

    return await pools.query(reply)


async def _map(request: Request, model: Model, query: MapQuery, name: str, make: Callable[[int], Floats]) -> Response:
    if query.condition >= len(model.conditions):
        raise FlumecastError(f"condition is {query.condition}; this model has 0 to {len(model.conditions) - 1}.")
    form, view = chosen(request, query.format), FieldView(model, query)
    return await pools.query(
        lambda: picture_response(view.picture(make(query.condition)), {}, form, f"{model.name}-{name}")
    )


def _summary(model: Model) -> dict[str, Any]:
    own = {name: getattr(model, name) for name in ModelInfo.model_fields if hasattr(model, name)}
    return own | {
        "lead": model.manifest.lead,
        "method": model.manifest.method,
        "modes": model.manifest.n_modes,
        "files": [MANIFEST, *model.manifest.files],
    }
