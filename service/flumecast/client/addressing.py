"""The parts of a request to a server: its address, its token and its query."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal
from urllib.parse import urlsplit

from flumecast.errors import FlumecastError


def address(url: str, scheme: Literal["http", "ws"]) -> str:
    """`url` under `scheme`, keeping its TLS."""
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.scheme not in ("http", "https", "ws", "wss") or not parts.netloc:
        raise FlumecastError(f"{url!r} is not a server's address, such as http://127.0.0.1:8000.")
    secure = "s" if parts.scheme in ("https", "wss") else ""
    return f"{scheme}{secure}://{parts.netloc}{parts.path.rstrip('/')}"


def authorization(token: str | None) -> dict[str, str]:
    """The header for `token`, or for FLUMECAST_TOKEN; none if there is neither."""
    token = (token or os.environ.get("FLUMECAST_TOKEN", "")).strip()
    return {"Authorization": f"Bearer {token}"} if token else {}


def view_query(
    layers: Sequence[str] | None,
    box: Sequence[float] | None,
    stride: int | None,
    points: Sequence[Sequence[float]] | None,
) -> dict[str, Any]:
    """The parameters that say what a frame holds. One that is None is not sent."""
    return {
        "layers": _with_commas(layers),
        "box": _with_commas(box),
        "stride": stride,
        "point": None if points is None else [_with_commas(point) for point in points],
    }


def _with_commas(items: Iterable[object] | None) -> str | None:
    return items if items is None or isinstance(items, str) else ",".join(map(str, items))
