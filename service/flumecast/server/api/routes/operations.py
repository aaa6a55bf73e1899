"""REST: health, metrics, and what a token may do."""

from http import HTTPStatus
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from flumecast.server.api.failures import ERROR_REPLIES
from flumecast.server.api.parameters import TheHub
from flumecast.server.tokens import Rights

router = APIRouter(tags=["operations"])


class Liveness(BaseModel):
    """The process answers."""

    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    """The state of the models, the record and Redis."""

    status: Literal["ok", "degraded", "failing"]
    models: int
    refused_models: int
    record: Literal["ok", "failing"]
    redis: Literal["off", "up", "down"]


class Access(BaseModel):
    """What a token may do."""

    role: Rights


@router.get("/health/live")
async def live() -> Liveness:
    """Answers while the process does."""
    return Liveness()


@router.get("/health/ready", responses={503: {"model": Readiness, "description": "Samples cannot be recorded"}})
async def ready(hub: TheHub, response: Response) -> Readiness:
    """With Redis down or a model refused the server is degraded, but still ready."""
    is_disk_failing = any(run.fault for run in hub.runs.recorders().values())
    readiness = Readiness(
        status="ok",
        models=len(hub.library.served),
        refused_models=len(hub.library.problems),
        record="failing" if is_disk_failing else "ok",
        redis="off",
    )
    if hub.bus:
        readiness.redis = "up" if hub.bus.up else "down"
    if is_disk_failing or hub.admission.closing:
        readiness.status = "failing"
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
    elif readiness.redis == "down" or readiness.refused_models:
        readiness.status = "degraded"
    return readiness


@router.get("/v1/access")
async def access(request: Request) -> Access:
    """What the token sent with this request may do."""
    return Access(role=request.scope["rights"])


@router.get("/metrics", response_class=PlainTextResponse, responses=ERROR_REPLIES)
async def prometheus() -> Response:
    """Counters, gauges and histograms, for Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
