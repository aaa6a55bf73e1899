"""REST: the runs, and what is recorded of each."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from flumecast.model import Event
from flumecast.server import pools
from flumecast.server.api.replies import Page, RunName, TheHub, TheRun
from flumecast.store.record import RunInfo
from flumecast.wire import Gap

router = APIRouter(prefix="/v1/runs", tags=["runs"])


class Runs(BaseModel):
    runs: list[RunInfo]
    total: int


class Events(BaseModel):
    events: list[Event]
    total: int


class Gaps(BaseModel):
    gaps: list[Gap]
    total: int


class Notes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    notes: str = Field(max_length=20_000)


@router.get("")
async def list_runs(hub: TheHub, page: Annotated[Page, Query()]) -> Runs:
    """Newest first, with those of other servers on the same Redis."""
    others = await hub.bus.others() if hub.bus else []
    runs = {info.name: info for info in (*others, *await hub.recorded())}
    ordered = sorted(runs.values(), key=lambda info: (info.created, info.name), reverse=True)
    return Runs(runs=ordered[page.offset : page.offset + page.limit], total=len(ordered))


@router.get("/{run}")
async def get_run(opened: TheRun) -> RunInfo:
    """Counts and times are of what is on disk."""
    return await opened.info()


@router.patch("/{run}")
async def set_notes(hub: TheHub, opened: TheRun, body: Notes) -> RunInfo:
    await pools.disk(opened.record.annotate, body.notes)
    if hub.bus:
        hub.bus.announce_again(opened.name)
    return await opened.info()


@router.delete("/{run}", status_code=204)
async def delete_run(hub: TheHub, run: RunName, force: bool = False) -> None:
    """For good. A run that is being fed needs `force`."""
    await hub.delete(run, force)


@router.get("/{run}/events")
async def list_events(opened: TheRun, page: Annotated[Page, Query()]) -> Events:
    """Changes of status, channel health, condition and use of memory, oldest first."""
    events, total = await pools.query(opened.record.events, page.offset, page.limit)
    return Events(events=events, total=total)


@router.get("/{run}/gaps")
async def list_gaps(opened: TheRun, page: Annotated[Page, Query()]) -> Gaps:
    """The seqs that were refused or never sent."""
    gaps, total = await pools.query(opened.record.gaps, page.offset, page.limit)
    return Gaps(gaps=gaps, total=total)
