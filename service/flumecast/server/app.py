"""The application, put together: its hub, its guard, its routes and the viewer's files."""

import mimetypes
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import Scope

from flumecast.errors import FlumecastError
from flumecast.server.api.failures import ERROR_REPLIES, EXCEPTION_HANDLERS
from flumecast.server.api.guard import Guard
from flumecast.server.api.routes import frames, intervals, markers, models, operations, reconstruction, runs, statistics
from flumecast.server.api.sockets import routes as sockets
from flumecast.server.hub import Hub
from flumecast.server.library import Library
from flumecast.server.settings import Settings
from flumecast.server.tokens import Tokens
from flumecast.store.folder import runs_folder

VIEWER = Path(__file__).parents[1] / "viewer" / "static"
LOCK_SECONDS = 1  # to wait for a server that is just leaving the data folder


def create_app(settings: Settings, library: Library | None = None) -> FastAPI:
    """The server as an ASGI app. Routes added to it follow the same access rules as /v1.

    Its `state` has the `hub`, the `tokens`, and the `url` at which other servers reach it.
    """
    library = library or Library(settings)
    runs_folder(settings.data).mkdir(parents=True, exist_ok=True)
    tokens = Tokens(settings)
    hub = Hub(settings, library, tokens.write)
    lock = _lock_data_folder(settings.data)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if hub.bus:
            await hub.bus.start(app.state.url)
        try:
            yield
        finally:
            await hub.close()
            lock.close()

    app = FastAPIOffline(
        title="flumecast",
        version="1",
        summary="The whole velocity field, live, from a few probes.",
        description="The sockets `/v1/runs/{run}/feed` and `/v1/runs/{run}/watch` are described in docs/protocol.md.",
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
        lifespan=lifespan,
        exception_handlers=EXCEPTION_HANDLERS,
    )
    app.state.hub = hub
    app.state.tokens = tokens
    app.state.url = settings.url or f"http://{settings.host}:{settings.port}"
    app.add_middleware(Guard, tokens=tokens)
    _add_routes(app, tokens)
    _add_viewer(app)
    return app


def _add_routes(app: FastAPI, tokens: Tokens) -> None:
    bearer = [Depends(HTTPBearer(auto_error=False))] if tokens.write else []  # for the Authorize button of /docs
    for module in (frames, intervals, statistics, runs, markers, models, reconstruction):
        app.include_router(module.router, responses=ERROR_REPLIES, dependencies=bearer)
    app.include_router(sockets.router)
    app.include_router(operations.router)


class _ViewerFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update({"Cache-Control": "no-cache", "X-Frame-Options": "SAMEORIGIN"})
        return response


def _add_viewer(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry often says text/plain, which stops modules
    files = _ViewerFiles(directory=VIEWER, check_dir=False)
    app.mount("/static", files)

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)


def _lock_data_folder(data: Path) -> sqlite3.Connection:
    """SQLite's lock works on every platform, and ends with the process however that ends."""
    lock = sqlite3.connect(data / "lock", timeout=LOCK_SECONDS, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        raise FlumecastError(f"Another server is using {data} ({error}). Give each its own --data.") from None
    return lock
