"""The one error that users are meant to read, and how its messages name options.

A message names an option as Python does, in backticks: `rate=`, or `method="auto"` with a value.
The command line passes every message and note through `as_flags`, which gives --rate and --method auto.
"""

import re

from pydantic import ValidationError

MOST_FAULTS = 5  # one wrong list can hold thousands, and the first few show the cause
_ARGUMENT = re.compile(r"`([a-z_]+)=([^`]*)`")
_IRREGULAR_FLAGS = {"probe_logs": "probe-log", "conditions": "condition", "folder": "output"}


class FlumecastError(ValueError):
    """Something the user can mend. The message gives the cause and the remedy."""


def as_flags(message: str) -> str:
    """`message` for the command line: each Python argument in it becomes its flag."""
    return _ARGUMENT.sub(lambda match: _flag(match[1], match[2]), message)


def _flag(argument: str, value: str) -> str:
    name = _IRREGULAR_FLAGS.get(argument, argument.replace("_", "-"))
    if value == "False":
        return f"--no-{name}"
    if value in ("", "True"):
        return f"--{name}"
    typed = re.sub(r"""[\[\]"']""", "", value).replace(", ", ",")
    return f"--{name} {typed}"


def explain(error: ValidationError) -> str:
    """A validation error of a file or a message on one line, each fault after the path of its key."""
    return _faults(error, as_arguments=False)


def explain_arguments(error: ValidationError) -> str:
    """A validation error of options on one line, each fault after the name of its argument."""
    return _faults(error, as_arguments=True)


def _faults(error: ValidationError, as_arguments: bool) -> str:
    phrases = []
    for fault in error.errors()[:MOST_FAULTS]:
        place = fault["loc"]
        cause = fault["msg"].removeprefix("Value error, ")
        if not place:
            phrases.append(cause)
        elif as_arguments:
            phrases.append(f"`{place[0]}=`: {cause}")
        else:
            phrases.append(f"{'.'.join(map(str, place))}: {cause}")
    return "; ".join(phrases)
