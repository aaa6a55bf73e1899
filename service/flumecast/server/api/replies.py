"""Replies that are one field or one table: the choice of format, and the response in it."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from pydantic import BaseModel, Field

from flumecast.analysis.formats import TABLE_WRITERS, WRITERS
from flumecast.analysis.labelled import Labelled
from flumecast.analysis.views import HEADLINE, LayerStack
from flumecast.server.errors import Refusal

OCTETS = "application/octet-stream"
MEDIA_TYPES = {  # by format; the first is the default
    "json": "application/json",
    "npy": "application/x-npy",
    "npz": "application/x-npz",
    "csv": "text/csv",
    "nc": "application/x-netcdf",
    "mat": "application/x-matlab-data",
    "vtk": "application/x-vtk",
    "png": "image/png",
}
FILE_MEDIA_TYPES = [media_type for name, media_type in MEDIA_TYPES.items() if name != "json"]
TABLE_MEDIA_TYPES = [MEDIA_TYPES[name] for name in TABLE_WRITERS if name != "json"]

Number = float | None  # null where there is no fluid, or no value


class FieldReply(BaseModel):
    """One field as JSON."""

    layers: list[str]
    units: list[str]
    x: list[float]
    y: list[float]
    length_unit: str
    y_unit: str
    y_down: bool
    model_digest: str
    quantity_units: dict[str, str] = Field(description="Of single numbers, such as t and the outputs")
    field: list[list[list[Number]]] = Field(description="By layer, y and x")


class TableReply(BaseModel, extra="allow"):
    """Each coordinate and variable under its name, as nested lists."""

    units: dict[str, str] = Field(description="By name, where it is known")
    frames: int = Field(description="Those that were used")
    untrusted_frames: int = Field(description="Those left out, since they were out of range or had no data")
    model_digest: str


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
    return _file_response(WRITERS[format_name](stack), stack.headline(), format_name, file_stem)


def table_response(table: Labelled, format_name: str, file_stem: str) -> Response:
    """The same for a table."""
    headline = {name: table.facts[name] for name in HEADLINE if name in table.facts}
    return _file_response(TABLE_WRITERS[format_name](table), headline, format_name, file_stem)


def headline_headers(headline: Mapping[str, Any]) -> dict[str, str]:
    """For a format that cannot hold these itself. A unit is the user's text, so it is escaped as in a URL."""
    names = {name: name.title().replace("_", "-") for name in headline}
    return {f"X-Flumecast-{names[name]}": quote(str(value), safe="/+") for name, value in headline.items()}


def _file_response(content: bytes, headline: Mapping[str, Any], format_name: str, file_stem: str) -> Response:
    headers = headline_headers(headline)
    headers["Content-Disposition"] = f"inline; filename*=UTF-8''{quote(file_stem, safe='')}.{format_name}"
    headers["Vary"] = "Accept"
    return Response(content, headers=headers, media_type=MEDIA_TYPES[format_name])
