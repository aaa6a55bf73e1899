"""REST: the runs, and what is recorded of each."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from flumecast.frozen import Frozen
from flumecast.model import Event
from flumecast.server import pools
from flumecast.server.api.limits import LONGEST_NOTES, MOST_ON_A_PAGE
from flumecast.server.api.parameters import RunName, TheHub, TheRun
from flumecast.store.entries import RunInfo
from flumecast.wire import Gap

router = APIRouter(prefix="/v1/runs", tags=["runs"])


class PageQuery(Frozen):
    """Which part of a list is wanted."""

    offset: int = Field(0, ge=0, le=2**53)
    limit: int = Field(100, ge=1, le=MOST_ON_A_PAGE)


class RunPage(BaseModel):
    """Some of the runs, and how many there are in all."""

    runs: list[RunInfo]
    total: int


class EventPage(BaseModel):
    """Some of a run's events, and how many it has in all."""

    events: list[Event]
    total: int


class GapPage(BaseModel):
    """Some of a run's gaps, and how many it has in all."""

    gaps: list[Gap]
    total: int


class PostedNotes(BaseModel):
    """Free text about a run."""

    model_config = ConfigDict(extra="forbid")

    notes: str = Field(max_length=LONGEST_NOTES)


@router.get("")
async def list_runs(hub: TheHub, page: Annotated[PageQuery, Query()]) -> RunPage:
    """Newest first, with those of other servers on the same Redis."""
    runs = await hub.listing()
    return RunPage(runs=runs[page.offset : page.offset + page.limit], total=len(runs))


@router.get("/{run}")
async def get_run(opened: TheRun) -> RunInfo:
    """Counts and times are of what is on disk."""
    return await opened.info()


@router.patch("/{run}")
async def set_notes(hub: TheHub, opened: TheRun, body: PostedNotes) -> RunInfo:
    """Replaces the run's notes."""
    await pools.disk(opened.record.annotate, body.notes)
    if hub.bus:
        hub.bus.relist(opened.name)
    return await opened.info()


@router.delete("/{run}", status_code=204)
async def delete_run(hub: TheHub, run: RunName, force: bool = False) -> None:
    """For good. A run that is being fed needs `force`."""
    await hub.delete(run, force)


@router.get("/{run}/events")
async def list_events(opened: TheRun, page: Annotated[PageQuery, Query()]) -> EventPage:
    """Changes of status, channel health, condition and use of memory, oldest first."""
    events, total = await pools.query(opened.record.events, page.offset, page.limit)
    return EventPage(events=events, total=total)


@router.get("/{run}/gaps")
async def list_gaps(opened: TheRun, page: Annotated[PageQuery, Query()]) -> GapPage:
    """The seqs that were refused or never sent."""
    gaps, total = await pools.query(opened.record.gaps, page.offset, page.limit)
    return GapPage(gaps=gaps, total=total)
