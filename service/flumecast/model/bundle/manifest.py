"""manifest.json: all that a bundle says about itself."""

from operator import not_
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, PositiveFloat, PositiveInt, StringConstraints, model_validator

from flumecast.frozen import Frozen
from flumecast.model.bundle.migrations import migrated
from flumecast.model.bundle.rules import Rules
from flumecast.model.channels import Channel, Role, repeated_name
from flumecast.model.geometry.grid import Grid
from flumecast.model.output import Output, OutputScore
from flumecast.model.parameter import Parameter

FORMAT = 2
MOST_CONDITIONS = 255  # a frame names its condition in one byte
FileName = Annotated[str, StringConstraints(pattern=r"^[a-z_]+(\.[0-9]+)?\.onnx$")]


class Score(Frozen):
    """One component's figures on frames that the model had not fitted."""

    error: float  # r.m.s. error over r.m.s. fluctuation
    correlation: float
    limit: float  # the error with perfect coefficients
    instant_error: float  # the error without history
    coverage: float  # the share of values inside the 95% band


class Memory(Frozen):
    """Which earlier samples a frame depends on, in the model's time unit."""

    lags: tuple[float, ...] = Field(min_length=1)  # the estimator reads the channels this long ago; the first is 0
    bridge: PositiveFloat  # samples further apart are not interpolated
    settle: PositiveFloat  # misfit, condition and free-stream speed are averaged over this
    stuck: PositiveFloat  # a value that holds this long is set aside

    @property
    def has_history(self) -> bool:
        """Whether the estimator reads more than the newest sample."""
        return len(self.lags) > 1


class Sparsity(Frozen):
    """The settings of an estimator that picks a few modes for each frame."""

    kept: PositiveInt
    ridge: PositiveFloat


class Manifest(Frozen):
    """docs/bundle.md describes each key."""

    format: int = FORMAT
    grid: Grid
    channels: tuple[Channel, ...] = Field(min_length=1)
    time_unit: str | None  # None: time counts frames
    rate: PositiveFloat
    lead: float = 0
    basis: str
    placement: str
    method: str
    refine: str | None = None
    n_modes: PositiveInt
    conditions: tuple[str, ...] = Field(min_length=1, max_length=MOST_CONDITIONS)
    parameter: Parameter | None = Field(None, exclude_if=not_)  # if the conditions are numbers
    memory: Memory
    rules: Rules
    screen: bool = True
    sparsity: Sparsity | None = None
    network_tolerance: float | None = None  # the network is off once a larger share of its inputs is imputed
    freestream: PositiveFloat | None = None  # the training speed, if a channel reads today's
    scores: dict[str, dict[str, Score]] = Field(default_factory=dict)  # by condition, then component
    outputs: tuple[Output, ...] = Field((), exclude_if=not_)
    output_scores: dict[str, dict[str, OutputScore]] = Field(default_factory=dict, exclude_if=not_)  # likewise
    provenance: dict[str, JsonValue] = Field(default_factory=dict)
    files: dict[FileName, str] = Field(default_factory=dict)  # SHA-256 by name

    @model_validator(mode="before")
    @classmethod
    def _of_any_format(cls, content: Any) -> Any:
        return migrated(content) if isinstance(content, dict) else content

    @model_validator(mode="after")
    def _channels_fit(self) -> Self:
        if name := repeated_name(self.channels):
            raise ValueError(f"two channels are named {name!r}")
        if len(self.columns(Role.FREE_STREAM)) != (self.freestream is not None):
            raise ValueError("a training speed goes with one free-stream channel")
        plan = self.columns(Role.PLAN)
        if plan and plan[0] != len(self.channels) - len(plan):
            raise ValueError("the channels of a plan come last")
        if not all(self.channels[column].range for column in self.columns(Role.INPUT)):
            raise ValueError("an input has no range")
        return self

    @model_validator(mode="after")
    def _parameter_fits(self) -> Self:
        if self.parameter and not (len(self.parameter.values) == len(self.conditions) and self.outputs):
            raise ValueError("a parameter has a value for each condition, and an output")
        last = len(self.channels) - len(self.columns(Role.PLAN)) - 1
        if self.columns(Role.PARAMETER) not in ([], [last] if self.parameter else []):
            raise ValueError("a parameter's channel comes last, but for any plan")
        return self

    @property
    def fitted_outputs(self) -> tuple[Output, ...]:
        """Those that each condition has an estimator for: all but a parameter, which comes last."""
        return self.outputs[:-1] if self.parameter else self.outputs

    def columns(self, role: Role) -> list[int]:
        """Where a sample holds the channels of this role."""
        return [column for column, channel in enumerate(self.channels) if channel.role is role]

    @property
    def scales_with_speed(self) -> bool:
        """Whether all its channels are velocities, and it is known how each output grows with the flow's speed."""
        are_velocities = all(each.speed_power == 1 and each.role is not Role.INPUT for each in self.sensing_channels)
        return are_velocities and all(output.speed_power is not None for output in self.outputs)

    @property
    def sensing_columns(self) -> list[int]:
        """Where a sample holds the channels that the estimator reads."""
        return [column for column, channel in enumerate(self.channels) if channel.role.is_sensing]

    @property
    def sensing_channels(self) -> list[Channel]:
        """The channels that the estimator reads, in its order."""
        return [self.channels[column] for column in self.sensing_columns]
