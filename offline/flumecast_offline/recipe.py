"""Everything a user can choose about a model. Each job's options stand beside its code; this joins them."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, field_validator, model_validator

from flumecast.errors import FlumecastError, explain
from flumecast.field_options import ReadOptions
from flumecast.model.parameter import Parameter
from flumecast_offline.flows.options import FlowOptions
from flumecast_offline.interpolation.labels import parameter_of
from flumecast_offline.methods import METHODS, Method, MethodOptions, option_refusal
from flumecast_offline.options.files import read_toml
from flumecast_offline.options.keywords import overridden, validated
from flumecast_offline.probes.placement.options import PlacementOptions, Rig


class Recipe(PlacementOptions, MethodOptions, FlowOptions):
    """The options of `train`, which docs/methods.md describes. It never changes.

    >>> Recipe(probes=7, noise=0.01, rig={"spacing": 3}, read={"frames": ":1400"})
    """

    method: str = "auto"
    screen: bool = True  # set faulty live values aside
    conditions: tuple[str, ...] = ()  # one label a recording
    interpolate: bool = True  # between conditions whose labels are numbers
    parameter_is_input: bool = False  # that number is fed live; naming it among the `inputs` sets this
    read: ReadOptions = ReadOptions()

    def __repr__(self) -> str:
        settings = self._given()
        return f"Recipe({', '.join(f'{name}={value!r}' for name, value in settings.items())})"

    __str__ = __repr__

    @model_validator(mode="before")
    @classmethod
    def _with_parameter_apart(cls, given: Any) -> Any:
        """The labels state it, so unlike the other inputs it is in no log."""
        labels, inputs = (given.get(key) if isinstance(given, dict) else None for key in ("conditions", "inputs"))
        if not (isinstance(labels, list | tuple) and isinstance(inputs, list | tuple)):
            return given
        parameter = parameter_of([str(label) for label in labels])
        if parameter is None or parameter.name not in inputs:
            return given
        return given | {"inputs": [name for name in inputs if name != parameter.name], "parameter_is_input": True}

    @field_validator("basis", "placement", "method", "refine", "clean", mode="before")
    @classmethod
    def _in_any_case(cls, choice: Any) -> Any:
        return choice.strip().lower() if isinstance(choice, str) else choice

    @field_validator("method")
    @classmethod
    def _is_a_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"Input should be one of {', '.join(map(repr, METHODS))}")
        return name

    @model_validator(mode="after")
    def _jobs_agree(self) -> Self:
        if not (self.places_probes or self.rig.installed or self.probe_logs):
            raise ValueError("give `channels=N` or `probes=N` with N at least 1, or `installed=` or `probe_logs=`")
        says_where = self.places_probes or self.rig != Rig(focus=self.rig.focus)
        if self.probe_logs and says_where and (self.has_logged_instruments or not self.reads_logged_quantities):
            raise ValueError(
                "`probe_logs=` trains on the logged instruments, so no probes can be placed or installed beside it, "
                "unless it gives them `inputs=` or `predict=`"
            )
        if refusal := self.make_method().refusal() or option_refusal(self.make_method()):
            raise ValueError(refusal)
        if len(set(self.conditions)) > 1 and self.placement_needs_one_basis:
            raise ValueError(
                'several conditions need `placement="auto"` or `placement="random"`, which do not hang on one basis'
            )
        if self.parameter_is_input and not self.parameter:
            raise ValueError("the conditions' number can be an input only of a model that interpolates between them")
        return self

    @property
    def parameter(self) -> Parameter | None:
        """The number by which its conditions are interpolated, if they are."""
        return parameter_of(self.conditions) if self.interpolate else None

    def make_method(self) -> Method:
        """The chosen method, with these options."""
        return METHODS[self.method](self)

    def without_folders(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as JSON, with files by name alone: a model may be shared."""
        return dict(json.loads(json.dumps(self._given(), default=_bare_name)))

    def _given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True, exclude_unset=True)


def _bare_name(file_or_function: Any) -> str:
    if isinstance(file_or_function, Path):
        return file_or_function.name
    return str(getattr(file_or_function, "__name__", type(file_or_function).__name__))


def make_recipe(base: Recipe | str | PathLike[str] | None, options: Mapping[str, Any]) -> Recipe:
    """`base`, which is a recipe or its TOML file, overridden by `options`. Those of its tables may be given flat."""
    if not isinstance(base, Recipe | str | PathLike | None):
        raise FlumecastError(f"`recipe=` is a Recipe or a TOML file, not {base!r}. Give options by keyword.")
    file = Path(base) if isinstance(base, str | PathLike) else None
    settings = read_toml(file) if file else {}
    if isinstance(base, Recipe):
        settings = {name: getattr(base, name) for name in base.model_fields_set}
    if "channels" in options or "probes" in options:
        settings = {name: value for name, value in settings.items() if name not in ("channels", "probes")}
    settings = overridden(Recipe, settings, options)
    if file is None:
        return validated(Recipe, settings)
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise FlumecastError(f"{file}: {explain(error)}.") from None
