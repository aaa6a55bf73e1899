"""The flags that say how to read field files and probe logs, for every command that reads them."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from pydantic import BaseModel, ValidationError

from flumecast.errors import FlumecastError, as_flags, explain
from flumecast.field_options import ReadOptions
from flumecast.instruments.options import LogOptions
from flumecast.model import Calibration
from flumecast_offline.readers.numbering import family

Command = Callable[..., None]


def flag(name: str, kind: Any, text: str | None, metavar: str | None = None) -> inspect.Parameter:
    option = typer.Option("--" + name.replace("_", "-"), help=text, metavar=metavar, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def with_flags(
    parameter: str, flags: Sequence[inspect.Parameter], build: Callable[[dict[str, Any]], Any]
) -> Callable[[Command], Command]:
    """A decorator that puts `flags` in place of a command's `parameter`, which `build` makes from those given."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {f.name: value for f in flags if (value := arguments.pop(f.name, None)) is not None}
            try:
                built = build(given)
            except ValidationError as error:
                raise FlumecastError(explain(error)) from None
            command(**arguments, **{parameter: built})

        parameters = [*(p for p in inspect.signature(command).parameters.values() if p.name != parameter), *flags]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


def _flags_for(options: type[BaseModel], parameter: str) -> Callable[[Command], Command]:
    """One flag for each field of `options`. A list is given with commas, or by repeating its flag."""
    fields = options.model_fields
    lists = {name for name, field in fields.items() if get_origin(field.annotation) is tuple}

    def build(given: dict[str, Any]) -> BaseModel:
        for name in lists & set(given):
            given[name] = [part.strip() for text in given[name] for part in text.split(",")]
        return options(**given)

    flags = [
        flag(name, list[str], field.description, "A,B,...")
        if name in lists
        else flag(name, field.annotation, field.description)
        for name, field in fields.items()
    ]
    return with_flags(parameter, flags, build)


with_read_options = _flags_for(ReadOptions, "read")
with_log_options = _flags_for(LogOptions, "log")


def tell(note: str) -> None:
    erase = "\x1b[K" * sys.stderr.isatty()  # what is left of a progress line
    print(f"Note: {as_flags(note)}{erase}", file=sys.stderr, flush=True)


def read_calibration(path: Path | None) -> Calibration | None:
    try:
        return Calibration.model_validate_json(path.read_text("utf-8-sig", "replace")) if path else None
    except ValidationError as error:
        raise FlumecastError(f"{path} is no calibration from `flumecast check --calibrate`: {explain(error)}") from None


def require_new(output: Path, inputs: Sequence[Path]) -> None:
    if not output.exists():
        return
    is_a_frame = sum(family(path) == family(output) for path in output.parent.iterdir()) > 1
    targets = [output, output.parent] if is_a_frame else [output]
    if any(path.exists() and target.samefile(path) for path in inputs for target in targets):
        raise FlumecastError(f"{output} is one of the inputs. Give another name after -o.")
