"""What routes are given: the hub, the run or model in their path, and parts of queries that several share.

Every query is `Frozen`, which refuses a misspelt parameter: ignoring it would give another answer than was meant.
"""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import Field

from flumecast.analysis.formats import FormatName
from flumecast.frozen import Frozen
from flumecast.model import Model
from flumecast.server import pools
from flumecast.server.api.limits import MOST_POINTS, limit_frames
from flumecast.server.hub import Hub
from flumecast.server.runs.run import Run
from flumecast.server.runs.source import ServedRun
from flumecast.store.folder import RUN_NAME
from flumecast.store.interval import Interval

RunName = Annotated[str, Path(pattern=RUN_NAME)]
Points = Annotated[list[str], Field(max_length=MOST_POINTS, description="`x,y`; repeat it for more points")]


class FormatQuery(Frozen):
    """For a reply that is one field."""

    format: FormatName | None = Field(None, description="By default, as the Accept header asks, or else JSON")


async def the_hub(request: Request) -> Hub:
    """The server's hub. It is async so that FastAPI does not hand it to a thread."""
    hub: Hub = request.app.state.hub
    return hub


TheHub = Annotated[Hub, Depends(the_hub)]


async def _the_run(request: Request, run: RunName) -> AsyncIterator[Run]:
    hub = await the_hub(request)
    async with hub.use(run) as opened:
        yield opened


async def _the_model(hub: TheHub, model: Annotated[str, Path(description="A name, or a run's `digest`")]) -> Model:
    return await pools.disk(hub.library.find, model)


TheRun = Annotated[Run, Depends(_the_run, scope="function")]
TheModel = Annotated[Model, Depends(_the_model)]


async def served(run: Run, interval: Interval) -> ServedRun:
    """The interval's frames, unless they are too many."""
    source = await ServedRun.of(run, interval)
    limit_frames(await source.most_frames())
    return source
