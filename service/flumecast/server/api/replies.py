"""What the REST routes share: their parameters, their reply types and the choice of format."""

import re
from collections.abc import AsyncIterator
from fnmatch import fnmatchcase
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Path, Request, Response
from pydantic import BaseModel, Field

from flumecast.analysis.formats import FORMATS, Facts, Format
from flumecast.analysis.views import Picture, Query
from flumecast.server.errors import Refusal
from flumecast.server.runs.hub import Hub
from flumecast.server.runs.run import Run
from flumecast.server.settings import MAX_QUERY_VALUES
from flumecast.store.record import NAME
from flumecast.wire import Error

Number = float | None  # null where there is no fluid, or no value
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused"},
    "5XX": {"model": Error, "description": "The disk, Redis or the run's own server is failing"},
    422: {"model": Error, "description": "Invalid"},
}
BINARY = {"schema": {"type": "string", "format": "binary"}}
ANY_FORMAT: dict[int | str, dict[str, Any]] = {
    200: {"content": {media: BINARY for name, (media, _) in FORMATS.items() if name != "json"}}
}


async def the_hub(request: Request) -> Hub:
    hub: Hub = request.app.state.hub
    return hub


TheHub = Annotated[Hub, Depends(the_hub)]
RunName = Annotated[str, Path(pattern=NAME)]


async def _run(request: Request, run: RunName) -> AsyncIterator[Run]:
    async with (await the_hub(request)).use(run) as opened:
        yield opened


TheRun = Annotated[Run, Depends(_run, scope="function")]


class Formatted(Query):
    format: Format | None = Field(None, description="By default, as the Accept header asks, or else JSON")


class Page(Query):
    offset: int = Field(0, ge=0, le=2**53)
    limit: int = Field(100, ge=1, le=1000)


class FieldReply(BaseModel):
    layers: list[str]
    units: list[str]
    x: list[float]
    y: list[float]
    length_unit: str
    y_down: bool
    field: list[list[list[Number]]] = Field(description="By layer, y and x")


def chosen(request: Request, given: str | None, offered: tuple[str, ...] = tuple(FORMATS)) -> str:
    """The format that was asked for, by name or else by the Accept header."""
    if given:
        return given
    names = {FORMATS[name][0]: name for name in offered}
    for media in sorted((request.headers.get("accept") or "*/*").lower().split(","), key=_preference):
        for known, name in names.items():
            if fnmatchcase(known, media.partition(";")[0].strip()):
                return name
    raise Refusal("not_acceptable", f"The Accept header allows none of {', '.join(names)}.")


def _preference(media: str) -> tuple[float, int]:
    quality = re.search(r";\s*q=(\d(\.\d*)?)", media)
    return -float(quality[1]) if quality else -1, media.count("*")


def picture_response(picture: Picture, facts: Facts, form: str, name: str) -> Response:
    media, write = FORMATS[form]
    headers = {f"X-Flumecast-{key.title()}": str(facts[key]) for key in ("seq", "t", "status") if key in facts}
    headers["Content-Disposition"] = f"inline; filename*=UTF-8''{quote(name, safe='')}.{form}"
    return Response(write(picture, facts), headers=headers | {"Vary": "Accept"}, media_type=media)


def require_size(values: int, remedy: str) -> None:
    if values > MAX_QUERY_VALUES:
        raise Refusal(
            "too_large", f"The reply would hold {values:,} numbers; the limit is {MAX_QUERY_VALUES:,}. {remedy}"
        )
