"""A server's model, on the client's own machine. httpx loads on use, since feeding does not need it."""

import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter, ValidationError

from flumecast.client.addressing import address, authorization
from flumecast.errors import FlumecastError
from flumecast.model import Model, load
from flumecast.model.bundle.folder import MANIFEST, Bundle, read_bundle
from flumecast.model.bundle.manifest import FileName
from flumecast.model.inference.engine import THREADS, Engine
from flumecast.wire import Error

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 2
TRANSFER_SECONDS = 60  # for each read or write, not for a whole file


# Of each reply, only what is needed here is read, so a newer server may add to it.
class _WithDigest(BaseModel):
    digest: str


class _WithFiles(BaseModel):
    files: dict[FileName, str]  # plain names, so none can lead out of the folder


class _ModelListing(_WithDigest):
    manifest: _WithFiles


def fetch_model(url: str, model: str, folder: str | PathLike[str] | None = None, token: str | None = None) -> Model:
    """The server's `model`, by name or by `hello.digest`, for `decode`. Given `folder`, it is kept there."""
    if folder is not None:
        return load(download_model(url, model, Path(folder), token))
    with session(url, token) as http, tempfile.TemporaryDirectory() as scratch:
        bundle = _download(http, _listing(http, model), Path(scratch, "model"))
    return Model(bundle, Engine(THREADS))


def download_model(url: str, model: str, folder: Path, token: str | None) -> Path:
    """Put the server's `model` in `folder`, whole or not at all, unless it is there already. Gives `folder`."""
    with session(url, token) as http:
        listing = _listing(http, model)
        if folder.exists():
            if read_bundle(folder).digest != listing.digest:
                raise FlumecastError(f"{folder} holds another model than the server's. Choose a new folder.")
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            draft = Path(scratch, "model")
            _download(http, listing, draft)
            if not folder.exists():  # another download may have finished first
                draft.rename(folder)
    return folder


def foreseen_model(url: str, run: str, model: str | None, token: str | None) -> str | None:
    """The name or digest of the model that a feeder of `run` would get, without starting the run. None if unclear."""
    with session(url, token) as http:
        existing = http.get(run_path(run))
        if existing.is_success:
            return _WithDigest.model_validate_json(existing.content).digest
        if model is not None:
            return model
        served = TypeAdapter(list[_WithDigest]).validate_json(_get(http, "/v1/models"))
    return served[0].digest if len(served) == 1 else None


def http_options(token: str | None) -> dict[str, Any]:
    """For an httpx client. No proxy from the environment: the server is on the lab's own network."""
    return {
        "headers": authorization(token),
        "trust_env": False,
        "verify": ssl.create_default_context(),
        "timeout": (CONNECT_SECONDS, TRANSFER_SECONDS, TRANSFER_SECONDS, TRANSFER_SECONDS),  # then read, write, queue
    }


@contextmanager
def session(url: str, token: str | None) -> Iterator[httpx.Client]:
    """A client for one server, whose failure to answer becomes an error with a remedy."""
    import httpx

    try:
        with httpx.Client(base_url=address(url, "http"), **http_options(token)) as http:
            yield http
    except httpx.HTTPError as error:
        raise FlumecastError(f"Cannot reach the server at {url}: {error}. Is `flumecast serve` running?") from None


def run_path(run: str) -> str:
    """That of a run's routes."""
    return f"/v1/runs/{quote(run, safe='')}"


def _get(http: httpx.Client, path: str) -> bytes:
    return answer(http.get(path))


def answer(reply: httpx.Response) -> bytes:
    """Its content, or the server's refusal as an error."""
    if not reply.is_error:
        return reply.content
    message = reply.text
    with suppress(ValidationError):  # a proxy's error has another shape
        message = Error.model_validate_json(reply.content).message
    raise FlumecastError(message)


def _listing(http: httpx.Client, model: str) -> _ModelListing:
    return _ModelListing.model_validate_json(_get(http, f"/v1/models/{quote(model, safe='')}"))


def _download(http: httpx.Client, listing: _ModelListing, folder: Path) -> Bundle:
    """Write the model's files to a new `folder`, and verify them."""
    folder.mkdir()
    for name in (MANIFEST, *listing.manifest.files):
        (folder / name).write_bytes(_get(http, f"/v1/models/{listing.digest}/files/{name}"))
    bundle = read_bundle(folder)
    if bundle.digest != listing.digest:
        raise FlumecastError("The model's files changed on the server. Reload its models, and try again.")
    return bundle
