"""Refusals, and the one shape in which sockets and REST report every error."""

from typing import Literal

from pydantic import ValidationError

from flumecast.analysis.markers import NoSuchMarker
from flumecast.analysis.sequence.source import NoFrames
from flumecast.errors import FlumecastError, explain
from flumecast.store.errors import NotStored, StorageFailure
from flumecast.wire import Error

LONGEST_CAUSE = 500  # characters; the cause may quote whatever a client sent

Code = Literal[
    "unauthorized", "forbidden", "not_found", "not_acceptable", "conflict", "deleted", "too_large", "invalid", "busy",
    "unavailable", "storage",
]  # fmt: skip
HTTP_STATUS: dict[str, int] = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "not_acceptable": 406,
    "conflict": 409,
    "deleted": 410,
    "too_large": 413,
    "invalid": 422,
    "busy": 429,
    "unavailable": 503,
    "storage": 507,
}
INTERNAL = Error(code="internal", message="The server failed; its log has the cause.")
DELETED = Error(code="deleted", message="The run was deleted.")


class Refusal(FlumecastError):
    """An error with a code other than "invalid", which is that of a plain `FlumecastError`."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


class Elsewhere(Refusal):
    """Only the server that records the run can answer. `owner` is its URL."""

    def __init__(self, run: str, owner: str) -> None:
        super().__init__("conflict", f"Run {run!r} is recorded by the server at {owner}. Connect to that one.")
        self.owner = owner


def report(error: FlumecastError) -> Error:
    """`error` as a client is told it."""
    return Error(code=_code(error), message=str(error))


def report_ignored(error: ValidationError) -> Error:
    """What a client is told of a command that makes no sense."""
    return Error(code="invalid", message=f"The message was ignored: {explain(error)[:LONGEST_CAUSE]}.")


def _code(error: FlumecastError) -> Code:
    if isinstance(error, Refusal):
        return error.code
    if isinstance(error, NotStored | NoFrames | NoSuchMarker):
        return "not_found"
    if isinstance(error, StorageFailure):
        return "storage"
    return "invalid"
