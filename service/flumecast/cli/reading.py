"""The flags that say how to read field files and probe logs, for every command that reads them."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from pydantic import BaseModel, ValidationError

from flumecast.model import Calibration, FlumecastError
from flumecast.model.errors import explain
from flumecast_offline.logs import LogOptions
from flumecast_offline.readers.options import ReadOptions

Command = Callable[..., None]


def _flags_for(options: type[BaseModel], parameter: str) -> Callable[[Command], Command]:
    """A decorator that puts one flag for each field of `options` in place of the command's `parameter`."""
    lists = {name for name, field in options.model_fields.items() if get_origin(field.annotation) is tuple}

    def flag(name: str) -> inspect.Parameter:
        field = options.model_fields[name]
        kind: Any = list[str] if name in lists else field.annotation
        option = typer.Option(
            "--" + name.replace("_", "-"), help=field.description, metavar="A,B,..." if name in lists else None
        )
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
        )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: value for name in options.model_fields if (value := arguments.pop(name, None)) is not None}
            for name in lists & set(given):
                given[name] = [part.strip() for text in given[name] for part in text.split(",")]
            try:
                parsed = options(**given)
            except ValidationError as error:
                raise FlumecastError(explain(error)) from None
            command(**arguments, **{parameter: parsed})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != parameter]
        parameters = [*own, *map(flag, options.model_fields)]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


with_read_options = _flags_for(ReadOptions, "read")
with_log_options = _flags_for(LogOptions, "log")


def tell(note: str) -> None:
    erase = "\x1b[K" * sys.stderr.isatty()  # what is left of a progress line
    print(f"Note: {note}{erase}", file=sys.stderr, flush=True)


def read_calibration(path: Path | None) -> Calibration | None:
    try:
        return Calibration.model_validate_json(path.read_text("utf-8-sig", "replace")) if path else None
    except ValidationError as error:
        raise FlumecastError(f"{path} is no calibration from `flumecast check --calibrate`: {explain(error)}") from None


def require_new(output: Path, inputs: Sequence[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise FlumecastError(f"{output} is one of the inputs. Give another name after -o.")
