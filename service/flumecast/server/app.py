"""The application: routes, access, health, the viewer's files, and the one shape of errors."""

import mimetypes
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import Scope

from flumecast.errors import FlumecastError
from flumecast.server.access import Guard, Role, Tokens, error_response
from flumecast.server.api import frame_routes, model_routes, run_routes, sockets
from flumecast.server.api.replies import ERRORS, TheHub, the_hub
from flumecast.server.errors import STATUS, Elsewhere
from flumecast.server.library import Library
from flumecast.server.runs.hub import Hub
from flumecast.server.runs.recorder import Recorder
from flumecast.server.settings import Settings
from flumecast.wire import Error

VIEWER = Path(__file__).parents[1] / "viewer" / "static"
operations = APIRouter(tags=["operations"])


class Liveness(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    status: Literal["ok", "degraded", "failing"]
    models: int
    refused_models: int
    record: Literal["ok", "failing"]
    redis: Literal["off", "up", "down"]


class Access(BaseModel):
    role: Role


@operations.get("/health/live")
async def live() -> Liveness:
    return Liveness()


@operations.get("/health/ready", responses={503: {"model": Readiness, "description": "Samples cannot be recorded"}})
async def ready(hub: TheHub, response: Response) -> Readiness:
    """With Redis down or a model refused the server is degraded, but still ready."""
    failing = any(run.fault for run in hub.open.values() if isinstance(run, Recorder))
    redis: Literal["off", "up", "down"] = "off" if hub.bus is None else "up" if hub.bus.up else "down"
    response.status_code = 503 if failing or hub.closing else 200
    return Readiness(
        status="failing" if failing or hub.closing else "degraded" if redis == "down" or hub.library.problems else "ok",
        models=len(hub.library.served),
        refused_models=len(hub.library.problems),
        record="failing" if failing else "ok",
        redis=redis,
    )


@operations.get("/v1/access")
async def access(request: Request) -> Access:
    """What the token sent with this request may do."""
    return Access(role=request.scope["role"])


@operations.get("/metrics", response_class=PlainTextResponse, responses=ERRORS)
async def prometheus() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Viewer(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update({"Cache-Control": "no-cache", "X-Frame-Options": "SAMEORIGIN"})
        return response


def create_app(settings: Settings, library: Library | None = None) -> FastAPI:
    """Routes added to the result follow the same access rules as /v1."""
    hub = Hub(settings, library or Library(settings))
    (settings.data / "runs").mkdir(parents=True, exist_ok=True)
    tokens = Tokens(settings)
    if settings.redis:
        from flumecast.server.replicas.bus import Bus

        hub.bus = Bus(hub, settings.redis.get_secret_value(), tokens.write)
    lock = _lock(settings.data)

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
        exception_handlers=dict.fromkeys((FlumecastError, HTTPException, RequestValidationError, Exception), _refuse),
    )
    app.state.hub, app.state.tokens, app.state.url = (
        hub,
        tokens,
        settings.url or f"http://{settings.host}:{settings.port}",
    )
    app.add_middleware(Guard, tokens=tokens)
    bearer = [Depends(HTTPBearer(auto_error=False))] if tokens.write else []  # for the Authorize button of /docs
    for routes in (frame_routes, run_routes, model_routes):
        app.include_router(routes.router, responses=ERRORS, dependencies=bearer)
    app.include_router(sockets.router)
    app.include_router(operations)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry often says text/plain, which stops modules
    app.mount("/static", viewer := _Viewer(directory=VIEWER, check_dir=False))

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await viewer.get_response("index.html", request.scope)

    return app


def _lock(data: Path) -> sqlite3.Connection:
    """SQLite's lock works on every platform, and ends with the process however that ends."""
    lock = sqlite3.connect(data / "lock", timeout=1, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        raise FlumecastError(f"Another server is using {data} ({error}). Give each its own --data.") from None
    return lock


async def _refuse(request: Request, error: Exception) -> Response:
    bus = (await the_hub(request)).bus
    if isinstance(error, Elsewhere) and bus:
        return await bus.owners.forward(error.owner, request)
    if isinstance(error, FlumecastError):
        return error_response(error)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, f['loc'][1:] or f['loc']))}: {f['msg']}" for f in error.errors()[:5])
        return error_response(FlumecastError("; ".join(faults).replace("Value error, ", "")))
    if isinstance(error, HTTPException):
        status = error.status_code
        code = next((code for code in STATUS if STATUS[code] == status), HTTPStatus(status).name.lower())
        return JSONResponse(Error(code=code, message=error.detail).model_dump(), status, error.headers)
    return JSONResponse(Error(code="internal", message="The server failed; its log has the cause.").model_dump(), 500)
