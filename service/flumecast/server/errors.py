"""Refusals, and the one shape in which sockets and REST report them."""

from typing import Literal

from flumecast.errors import FlumecastError
from flumecast.wire import Error

Code = Literal[
    "unauthorized", "forbidden", "not_found", "not_acceptable", "conflict", "deleted", "too_large", "invalid", "busy",
    "unavailable", "storage",
]  # fmt: skip
STATUS: dict[str, int] = {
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


class Refusal(FlumecastError):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


class Elsewhere(Refusal):
    """Only the server that records the run can answer."""

    def __init__(self, run: str, owner: str) -> None:
        super().__init__("conflict", f"Run {run!r} is recorded by the server at {owner}. Connect to that one.")
        self.owner = owner


def report(error: FlumecastError) -> Error:
    return Error(code=error.code if isinstance(error, Refusal) else "invalid", message=str(error))
