"""Turns a class of options into a command's flags, so that each option is declared once."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_origin

import typer
from pydantic import BaseModel, ValidationError

from flumecast.errors import FlumecastError, explain_arguments
from flumecast.field_options import ReadOptions
from flumecast.instruments.options import LogOptions

Command = Callable[..., None]


def flag(name: str, kind: Any, text: str | None, metavar: str | None = None) -> inspect.Parameter:
    """The flag for the option `name`, with `text` as its help. Its value is None unless it is given."""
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
        def with_built_parameter(**arguments: Any) -> None:
            values = {option.name: arguments.pop(option.name, None) for option in flags}
            try:
                arguments[parameter] = build({name: value for name, value in values.items() if value is not None})
            except ValidationError as error:
                raise FlumecastError(explain_arguments(error)) from None  # `main` turns the arguments into flags
            command(**arguments)

        # typer finds a command's flags in its signature and annotations.
        kept = [other for other in inspect.signature(command).parameters.values() if other.name != parameter]
        shown = [*kept, *flags]
        with_built_parameter.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        with_built_parameter.__annotations__ = {option.name: option.annotation for option in shown}
        return with_built_parameter

    return decorate


def _with_options(options: type[BaseModel], parameter: str) -> Callable[[Command], Command]:
    """One flag for each field of `options`. A list is given with commas, or by repeating its flag."""
    flags = []
    lists = set()
    for name, field in options.model_fields.items():
        if get_origin(field.annotation) is tuple:
            lists.add(name)
            flags.append(flag(name, list[str], field.description, metavar="A,B,..."))
        else:
            flags.append(flag(name, field.annotation, field.description))

    def build(given: dict[str, Any]) -> BaseModel:
        for name in lists & given.keys():
            given[name] = [entry.strip() for text in given[name] for entry in text.split(",")]
        return options(**given)

    return with_flags(parameter, flags, build)


with_read_options = _with_options(ReadOptions, "read")
with_log_options = _with_options(LogOptions, "log")
