"""A server's model, on the client's own machine."""

import ssl
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flumecast.client.link import address, authorization
from flumecast.errors import FlumecastError
from flumecast.model import Manifest, Model, load
from flumecast.model.bundle.folder import MANIFEST, read_bundle


def fetch_model(url: str, model: str, folder: str | PathLike[str] | None = None, token: str | None = None) -> Model:
    """The server's `model`, by name or by `hello.digest`, for `decode`. Given `folder`, it is kept there."""
    if folder is not None:
        return load(download_model(url, model, Path(folder), token))
    with tempfile.TemporaryDirectory() as scratch:
        return load(download_model(url, model, Path(scratch, "model"), token))


def http_options(token: str | None) -> dict[str, Any]:
    """No proxy from the environment: the server is on the lab's own network."""
    timeout = (2, 60, 60, 60)  # to connect, then to read, write and queue
    return {
        "headers": authorization(token),
        "trust_env": False,
        "verify": ssl.create_default_context(),
        "timeout": timeout,
    }


def download_model(url: str, model: str, folder: Path, token: str | None) -> Path:
    import httpx  # slow to import, and feeding does not need it

    def get(path: str) -> httpx.Response:
        try:
            reply = http.get(f"{address(url, 'http')}/v1/models/{path}")
        except httpx.HTTPError as error:
            raise FlumecastError(f"Cannot reach the server at {url}: {error}.") from None
        if reply.is_error:
            raise FlumecastError(reply.json()["message"] if "json" in reply.headers["content-type"] else reply.text)
        return reply

    with httpx.Client(**http_options(token)) as http:
        details = get(quote(model, safe="")).json()
        digest = details["digest"]
        if folder.exists():
            if read_bundle(folder).digest != digest:
                raise FlumecastError(f"{folder} holds another model than the server's. Choose a new folder.")
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            (draft := Path(scratch, "model")).mkdir()
            for name in (MANIFEST, *Manifest.model_validate(details["manifest"]).files):  # validated as plain names
                (draft / name).write_bytes(get(f"{digest}/files/{name}").content)
            if read_bundle(draft).digest != digest:
                raise FlumecastError(f"The files of {model} changed on the server. Reload its models, and try again.")
            if not folder.exists():
                draft.rename(folder)
    return folder
