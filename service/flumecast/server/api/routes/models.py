"""REST: the models, and their files."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from flumecast.model import Channel, Grid, Manifest, Model, Output
from flumecast.model.bundle.folder import MANIFEST
from flumecast.server import pools
from flumecast.server.api.parameters import TheHub, TheModel
from flumecast.server.api.replies import OCTETS
from flumecast.server.errors import Refusal

router = APIRouter(prefix="/v1/models", tags=["models"])

PIECE_BYTES = 2**18  # of a file, sent at once; a whole graph would be copied into the socket's buffer


class ModelInfo(BaseModel):
    """What a client needs to know of a model. `files` are those that it takes to run it."""

    name: str
    digest: str
    method: str
    grid: Grid
    channels: tuple[Channel, ...]
    outputs: tuple[Output, ...]
    rate: float
    time_unit: str | None
    lead: float
    window: float
    modes: int
    conditions: tuple[str, ...]
    files: list[str]


class ModelDetails(ModelInfo):
    """The same, with all that the model states of itself."""

    manifest: Manifest


class ReloadReply(BaseModel):
    """The models now served, and why each other folder was refused."""

    models: list[str]
    refused: dict[str, str]


@router.get("")
async def list_models(hub: TheHub) -> list[ModelInfo]:
    """The models that a new run can use."""
    await pools.disk(hub.library.refresh)
    return [_info(model) for model in hub.library.served.values()]


@router.post("/reload")
async def reload(hub: TheHub) -> ReloadReply:
    """Reads the models' folder again. Runs that have begun keep the model they began with."""
    await pools.disk(hub.library.reload)
    return ReloadReply(models=list(hub.library.served), refused=hub.library.problems)


@router.get("/{model}")
async def get_model(model: TheModel) -> ModelDetails:
    """One model, with its manifest."""
    return ModelDetails(**dict(_info(model)), manifest=model.manifest)


@router.get("/{model}/files/{file}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def get_file(model: TheModel, file: str) -> Response:
    """One of the model's `files`, or its probes.csv or probes.png, as it was when the model was loaded."""
    content = await pools.query(model.runtime.bundle.files.get, file)
    if content is None:
        raise Refusal("not_found", f"The model {model.name!r} has no file {file[:100]!r}.")
    media_type = mimetypes.guess_type(file)[0] or OCTETS
    return StreamingResponse(_in_pieces(content), headers={"Content-Length": str(len(content))}, media_type=media_type)


async def _in_pieces(content: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(content), PIECE_BYTES):
        yield content[start : start + PIECE_BYTES]
        await asyncio.sleep(0)  # sending yields only to a full socket, and a fast reader has none


def _info(model: Model) -> ModelInfo:
    return ModelInfo(
        name=model.name,
        digest=model.digest,
        method=model.manifest.method,
        grid=model.grid,
        channels=model.channels,
        outputs=model.outputs,
        rate=model.rate,
        time_unit=model.time_unit,
        lead=model.manifest.lead,
        window=model.window,
        modes=model.manifest.n_modes,
        conditions=model.conditions,
        files=[MANIFEST, *model.manifest.files],
    )
