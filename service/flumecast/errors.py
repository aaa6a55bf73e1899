"""The one error that users are meant to read."""

from pydantic import ValidationError


class FlumecastError(ValueError):
    """Something the user can mend. The message gives the cause and the remedy."""


def explain(error: ValidationError) -> str:
    """A validation error on one line, each fault after the name of its field."""
    faults = [(".".join(map(str, f["loc"])), f["msg"].removeprefix("Value error, ")) for f in error.errors()]
    return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults[:5])
