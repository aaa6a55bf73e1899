"""A replica's requests to the server that records a run."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from fastapi import Request, Response

from flumecast.client.rest import download_model, http_options
from flumecast.errors import FlumecastError
from flumecast.server import pools
from flumecast.server.access import error_response
from flumecast.server.errors import Refusal
from flumecast.server.library import pinned_path
from flumecast.store.batch import Batch
from flumecast.store.record import RunInfo

_FORWARDED = "x-flumecast-forwarded"
_PASSED_ON = ("accept", "content-type")
_PASSED_BACK = ("content-type", "content-disposition", "www-authenticate", "x-flumecast-")


class Owners:
    def __init__(self, token: str | None) -> None:
        self._token, self._http = token, httpx.AsyncClient(**http_options(token))

    async def frames(self, run: RunInfo, first: int, last: int, limit: int) -> Batch | None:
        with _reaching(run.owner):
            query = {"from": first, "to": last, "limit": limit}
            reply = await self._http.get(
                f"{run.owner}/v1/runs/{run.name}/frames", params=query, headers={_FORWARDED: "1"}
            )
            if reply.raise_for_status().status_code == 204:
                return None
        with np.load(io.BytesIO(reply.content)) as arrays:
            return Batch.from_arrays(arrays)

    async def fetch_bundle(self, run: RunInfo, data: Path) -> None:
        folder = pinned_path(data, run.digest)
        with _reaching(run.owner):
            await pools.query(download_model, str(run.owner), run.digest, folder, self._token)

    async def forward(self, owner: str, request: Request) -> Response:
        """The guard has checked the caller's rights here, and the owner checks this server's."""
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        try:
            if _FORWARDED in request.headers:
                raise Refusal("unavailable", f"The run's server, {owner}, does not have it. Check its --url.")
            with _reaching(owner):
                reply = await self._http.request(
                    request.method,
                    f"{owner}{request.url.path}",
                    params=request.url.query,
                    content=await request.body(),
                    headers=headers | {_FORWARDED: "1"},
                    timeout=httpx.Timeout(600, connect=2),
                )
        except FlumecastError as error:
            return error_response(error)
        passed = {name: value for name, value in reply.headers.items() if name.startswith(_PASSED_BACK)}
        return Response(reply.content, reply.status_code, passed)

    async def close(self) -> None:
        await self._http.aclose()


@contextmanager
def _reaching(owner: str | None) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, FlumecastError) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        remedy = "It must be up, at its --url, and have the same token."
        raise Refusal("unavailable", f"This needs the server at {owner}, which failed: {cause}. {remedy}") from error
