"""Replies that are one field: the choice of format, and the response in it."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from pydantic import BaseModel, Field

from flumecast.analysis.formats import WRITERS
from flumecast.analysis.views import LayerStack
from flumecast.server.errors import Refusal

OCTETS = "application/octet-stream"
MEDIA_TYPES = {  # by format; the first is the default
    "json": "application/json",
    "npy": "application/x-npy",
    "csv": "text/csv",
    "nc": "application/x-netcdf",
    "mat": "application/x-matlab-data",
    "vtk": "application/x-vtk",
    "png": "image/png",
}
FILE_MEDIA_TYPES = [media_type for name, media_type in MEDIA_TYPES.items() if name != "json"]
STATUS_NUMBERS = "0 ok, 1 degraded, 2 out of range, 3 no data"

Number = float | None  # null where there is no fluid, or no value


class FieldReply(BaseModel):
    """One field as JSON."""

    layers: list[str]
    units: list[str]
    x: list[float]
    y: list[float]
    length_unit: str
    y_down: bool
    field: list[list[list[Number]]] = Field(description="By layer, y and x")


def binary_replies(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI schema: a route may answer in these types, beside any JSON."""
    binary = {"schema": {"type": "string", "format": "binary"}}
    return {200: {"content": dict.fromkeys(media_types, binary)}}


def choose_format(request: Request, named: str | None, offered: Iterable[str] = MEDIA_TYPES) -> str:
    """The format that was asked for, by name or else by the Accept header."""
    if named:
        return named
    formats = {MEDIA_TYPES[name]: name for name in offered}
    accepted = (request.headers.get("accept") or "*/*").lower().split(",")
    for entry in sorted(accepted, key=_rank):
        pattern = entry.partition(";")[0].strip()
        for media_type, name in formats.items():
            if fnmatchcase(media_type, pattern):
                return name
    raise Refusal("not_acceptable", f"The Accept header allows none of {', '.join(formats)}.")


def _rank(accepted: str) -> tuple[float, int]:
    """The highest quality comes first, and then the fewest wildcards."""
    stated = re.search(r";\s*q=(\d(\.\d*)?)", accepted)
    quality = float(stated[1]) if stated else 1
    return -quality, accepted.count("*")


def field_response(stack: LayerStack, format_name: str, file_stem: str) -> Response:
    """`stack` as a file, with headers that say which frame it is. This may block."""
    headers = {f"X-Flumecast-{name.title()}": str(value) for name, value in stack.headline().items()}
    headers["Content-Disposition"] = f"inline; filename*=UTF-8''{quote(file_stem, safe='')}.{format_name}"
    headers["Vary"] = "Accept"
    return Response(WRITERS[format_name](stack), headers=headers, media_type=MEDIA_TYPES[format_name])
