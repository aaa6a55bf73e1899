"""Whatever goes wrong in a request, answered in the one shape of errors."""

from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from flumecast.errors import MOST_FAULTS, FlumecastError
from flumecast.server.api.parameters import the_hub
from flumecast.server.errors import HTTP_STATUS, INTERNAL, Elsewhere, report
from flumecast.wire import Error

ERROR_REPLIES: dict[int | str, dict[str, Any]] = {  # for the OpenAPI schema
    "4XX": {"model": Error, "description": "Refused"},
    "5XX": {"model": Error, "description": "The disk, Redis or the run's own server is failing"},
    422: {"model": Error, "description": "Invalid"},
}
_CODES = {status: code for code, status in HTTP_STATUS.items()}


def error_response(error: FlumecastError) -> JSONResponse:
    """`error` with the HTTP status of its code."""
    body = report(error)
    challenge = {"WWW-Authenticate": "Bearer"} if body.code == "unauthorized" else None
    return JSONResponse(body.model_dump(), HTTP_STATUS[body.code], challenge)


async def _on_refusal(request: Request, error: FlumecastError) -> Response:
    """A request that only the run's own server can answer is passed on to it."""
    bus = (await the_hub(request)).bus
    if not (isinstance(error, Elsewhere) and bus):
        return error_response(error)
    try:
        return await bus.owners.forward(error.owner, request)
    except FlumecastError as failure:
        return error_response(failure)


async def _on_invalid_request(request: Request, error: RequestValidationError) -> Response:
    phrases = []
    for fault in error.errors()[:MOST_FAULTS]:
        place = fault["loc"][1:] or fault["loc"]  # the first only says whether it is in the path, query or body
        phrases.append(f"{'.'.join(map(str, place))}: {fault['msg'].removeprefix('Value error, ')}")
    return error_response(FlumecastError("; ".join(phrases)))


async def _on_http_error(request: Request, error: HTTPException) -> Response:
    code = _CODES.get(error.status_code) or HTTPStatus(error.status_code).name.lower()
    return JSONResponse(Error(code=code, message=error.detail).model_dump(), error.status_code, error.headers)


async def _on_bug(request: Request, error: Exception) -> Response:
    return JSONResponse(INTERNAL.model_dump(), HTTPStatus.INTERNAL_SERVER_ERROR)


EXCEPTION_HANDLERS: dict[Any, Any] = {
    FlumecastError: _on_refusal,
    RequestValidationError: _on_invalid_request,
    HTTPException: _on_http_error,
    Exception: _on_bug,
}
