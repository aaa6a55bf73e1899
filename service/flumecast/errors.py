"""The one error that users are meant to read, and how its messages name options.

A message names an option as Python does, in backticks: `rate=`, or `method="auto"` with a value.
The command line passes every message and note through `as_flags`, which gives --rate and --method auto.
"""

import re
from collections.abc import Callable, Collection, Container, Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

Place = tuple[int | str, ...]  # the keys that lead to a fault
MOST_FAULTS = 5  # one wrong list can hold thousands, and the first few show the cause
MOST_LISTED = 16  # names in a message, which should stay readable for a model of 500 channels
_ARGUMENT = re.compile(r"`([a-z_]+)=([^`]*)`")
_IRREGULAR_FLAGS = {"probe_logs": "probe-log", "conditions": "condition", "inputs": "input", "folder": "output"}


class FlumecastError(ValueError):
    """Something the user can mend. The message gives the cause and the remedy."""


@contextmanager
def naming_the_extra() -> Iterator[None]:
    """Around whatever may load the trainer: a library that the light install lacks is named with its remedy."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'This needs {error.name}, which comes with the "train" extra: pip install ".[train]"'
        raise ModuleNotFoundError(message, name=error.name) from None


def listing(names: Collection[str], most: int = MOST_LISTED) -> str:
    """For a message: the first few of `names`, and how many more there are."""
    shown = ", ".join(list(names)[:most]) or "none"
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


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
    return _faults(error, lambda place: ".".join(map(str, place)))


def explain_arguments(error: ValidationError, tables: Container[str] = ()) -> str:
    """The same for options, each fault after its argument. An option inside one of `tables` goes by its own name."""

    def argument(place: Place) -> str:
        return f"`{place[1] if place[0] in tables and place[1:] else place[0]}=`"

    return _faults(error, argument)


def checked[Options: BaseModel](kind: type[Options], /, **arguments: object) -> Options:
    """A user's `arguments` as `kind`, or an error that names those at fault."""
    try:
        return kind.model_validate(arguments)
    except ValidationError as error:
        raise FlumecastError(explain_arguments(error)) from None


def _faults(error: ValidationError, name: Callable[[Place], str]) -> str:
    phrases = []
    for fault in error.errors()[:MOST_FAULTS]:
        cause = fault["msg"].removeprefix("Value error, ")
        phrases.append(f"{name(fault['loc'])}: {cause}" if fault["loc"] else cause)
    return "; ".join(phrases)
