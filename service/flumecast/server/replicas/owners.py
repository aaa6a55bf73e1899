"""A replica's requests to the server that records a run."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import httpx
import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from flumecast.analysis.markers import Marker, MarkerList
from flumecast.client.rest import download_model, http_options
from flumecast.errors import FlumecastError
from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.store.batch import Batch
from flumecast.store.entries import RunInfo
from flumecast.store.folder import pinned_path

FORWARD_TIMEOUT = httpx.Timeout(600, connect=2)  # seconds; the statistics of a long run take a while
_FORWARDED = "x-flumecast-forwarded"  # a header that stops a request from going round in circles
_PASSED_ON = ("accept", "content-type")
_PASSED_BACK = ("content-type", "content-disposition", "www-authenticate", "x-flumecast-")  # as prefixes


class Owners:
    """One HTTP client for all other servers, which share this one's `token`."""

    def __init__(self, token: str | None) -> None:
        self._token = token
        self._http = httpx.AsyncClient(**http_options(token))

    async def frames(self, run: RunInfo, first: int, last: int, limit: int) -> Batch | None:
        """The earliest `limit` frames with seqs from `first` to `last`, if there are any."""
        with _reaching(run.owner):
            reply = await self._http.get(
                f"{run.owner}/v1/runs/{run.name}/frames",
                params={"from": first, "to": last, "limit": limit},
                headers={_FORWARDED: "1"},
            )
            reply.raise_for_status()
        if reply.status_code == HTTPStatus.NO_CONTENT:
            return None
        with np.load(io.BytesIO(reply.content)) as arrays:
            return Batch.from_arrays(arrays)

    async def markers(self, run: RunInfo) -> list[Marker]:
        """Earliest first."""
        with _reaching(run.owner):
            reply = await self._http.get(f"{run.owner}/v1/runs/{run.name}/markers", headers={_FORWARDED: "1"})
            reply.raise_for_status()
        return MarkerList.model_validate_json(reply.content).markers

    async def fetch_model(self, run: RunInfo, data: Path) -> None:
        """Pin the run's model in this server's `data` folder."""
        folder = pinned_path(data, run.digest)
        with _reaching(run.owner):
            await pools.query(download_model, str(run.owner), run.digest, folder, self._token)

    async def forward(self, owner: str, request: Request) -> Response:
        """The owner's answer to `request`. The guard has checked the caller's rights, and the owner checks ours."""
        if _FORWARDED in request.headers:
            raise Refusal("unavailable", f"The run's server, {owner}, does not have it. Check its --url.")
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        with _reaching(owner):
            reply = await self._http.request(
                request.method,
                f"{owner}{request.url.path}",
                params=request.url.query,
                content=await request.body(),
                headers=headers | {_FORWARDED: "1"},
                timeout=FORWARD_TIMEOUT,
            )
        passed_back = {name: value for name, value in reply.headers.items() if name.startswith(_PASSED_BACK)}
        return Response(reply.content, reply.status_code, passed_back)

    async def close(self) -> None:
        """Close its connections."""
        await self._http.aclose()


@contextmanager
def _reaching(owner: str | None) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, FlumecastError) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        remedy = "It must be up, at its --url, and have the same token."
        raise Refusal("unavailable", f"This needs the server at {owner}, which failed: {cause}. {remedy}") from error
