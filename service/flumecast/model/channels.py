"""A channel: one number of a sample, and what it is for."""

from collections.abc import Sequence
from enum import StrEnum
from operator import not_
from typing import Self

from pydantic import Field, NonNegativeFloat

from flumecast.frozen import Frozen
from flumecast.model.instrument import PERFECT, Instrument
from flumecast.model.parameter import Parameter

PROBE_COLUMNS = ("name", "probe", "component", "x", "y", "angle", "unit")  # of a table of probes
_FREE_STREAM = "freestream"  # the `component` of that channel, and its name
_SIGNAL = "signal"  # the `component` of a logged instrument
_INPUT = "input"  # and of a known quantity, now or planned
_PARAMETER = "parameter"  # and of the conditions' number


class Role(StrEnum):
    """What a channel is for. Screening, scaling and placement ask this, never a channel's place in the list."""

    PROBE = "probe"  # reads a component of the field at a known place
    LOGGED = "logged"  # an instrument that is known from its log alone
    FREE_STREAM = "free stream"  # today's speed, by which the others are rescaled
    INPUT = "input"  # a quantity that is known and not sensed, such as an actuator's command; never set aside
    PLAN = "plan"  # what an input is going to be
    PARAMETER = "parameter"  # a known input that picks the condition

    @property
    def is_sensing(self) -> bool:
        """Whether the estimator reads a window of its samples."""
        return self not in (Role.FREE_STREAM, Role.PLAN, Role.PARAMETER)


class Channel(Frozen):
    """One number that a probe measures."""

    name: str
    probe: str  # shared by the channels of one probe
    component: str  # a component of the field, "freestream", "input", "parameter", or "signal" if it is logged
    x: float | None = None
    y: float | None = None
    angle: float | None = None  # degrees by which the probe's axes are turned from x towards y
    unit: str = ""
    speed_power: float = 1  # the reading grows as the free-stream speed to this power
    instrument: Instrument = Field(PERFECT, exclude_if=lambda instrument: instrument == PERFECT)
    range: tuple[float, float] | None = Field(None, exclude_if=not_)  # of an input, in training
    ahead: NonNegativeFloat = Field(0, exclude_if=not_)  # of a plan: how long after the sample it is for

    @classmethod
    def logged(cls, name: str, unit: str = "", speed_power: float = 1) -> Self:
        """The channel of a log's column."""
        return cls(name=name, probe=name, component=_SIGNAL, unit=unit, speed_power=speed_power)

    @classmethod
    def free_stream(cls, unit: str) -> Self:
        """The channel that reads the free-stream speed."""
        return cls(name=_FREE_STREAM, probe=_FREE_STREAM, component=_FREE_STREAM, unit=unit)

    @classmethod
    def input(cls, name: str, range: tuple[float, float], unit: str = "", speed_power: float = 0) -> Self:
        """The channel of a known quantity."""
        return cls(name=name, probe=name, component=_INPUT, unit=unit, speed_power=speed_power, range=range)

    @classmethod
    def of_parameter(cls, parameter: Parameter) -> Self:
        """The channel that gives the conditions' number."""
        return cls.input(parameter.name, parameter.range, parameter.unit).model_copy(update={"component": _PARAMETER})

    def plan(self, lead: float, steps: int) -> list[Self]:
        """The channels of what is planned for this input, evenly over the `lead`."""
        return [
            self.model_copy(update={"name": f"{self.name}_ahead{step}", "ahead": lead * step / steps})
            for step in range(1, steps + 1)
        ]

    def describe_range(self) -> str:
        """Such as "-5 to 20 deg"; "" unless it is an input."""
        return f"{self.range[0]:.4g} to {self.range[1]:.4g} {self.unit}".strip() if self.range else ""

    @property
    def place(self) -> tuple[float, ...] | None:
        """Its coordinates, if it is a placed probe."""
        return None if self.x is None or self.y is None else (self.x, self.y)

    @property
    def role(self) -> Role:
        """What it is for."""
        if self.place is not None:
            return Role.PROBE
        if self.component == _PARAMETER:
            return Role.PARAMETER
        if self.component == _INPUT:
            return Role.PLAN if self.ahead else Role.INPUT
        return Role.FREE_STREAM if self.component == _FREE_STREAM else Role.LOGGED


def repeated_name(channels: Sequence[Channel]) -> str | None:
    """A name that two of the channels share, if there is one."""
    names = [channel.name for channel in channels]
    return max(names, key=names.count) if len(set(names)) < len(names) else None
