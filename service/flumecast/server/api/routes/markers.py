"""REST: a run's markers."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from flumecast.analysis.markers import Marker, MarkerList, MarkerName
from flumecast.errors import FlumecastError
from flumecast.frozen import Frozen
from flumecast.server import pools
from flumecast.server.api.parameters import TheRun
from flumecast.wire import MAX_SEQ

router = APIRouter(prefix="/v1/runs/{run}/markers", tags=["runs"])


class PostedMarker(Frozen):
    """An instant, or with `end` an interval."""

    name: MarkerName
    start: float | None = Field(None, description="In the model's time unit; by default that of the latest frame")
    end: float | None = None


@router.get("")
async def list_markers(opened: TheRun) -> MarkerList:
    """Earliest first."""
    return MarkerList(markers=await pools.query(opened.record.markers))


@router.post("", status_code=201)
async def add_marker(opened: TheRun, body: PostedMarker) -> Marker:
    """It is on disk when this answers. Several may share a name."""
    record = opened.record
    start = opened.last_t if body.start is None else body.start
    if start is None:
        raise FlumecastError(f"Run {opened.name!r} has no frame yet to set the marker at. Give its `start`.")
    if body.end is not None and body.end < start:
        raise FlumecastError(f"The marker runs backwards, from {start:g} to {body.end:g}.")
    return await pools.disk(record.mark, Marker(name=body.name, start=start, end=body.end))


@router.delete("/{id}", status_code=204)
async def delete_marker(opened: TheRun, marker_id: Annotated[int, Path(alias="id", ge=0, le=MAX_SEQ)]) -> None:
    """By the `id` that it is listed with."""
    await pools.disk(opened.record.unmark, marker_id)
