"""A channel: what it is for, and what it reads in a field."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.frozen import Frozen
from flumecast.model.geometry.interface import Geometry

PROBE_COLUMNS = ("name", "probe", "component", "x", "y", "angle", "unit")  # of a table of probes
_FREE_STREAM = "freestream"  # the `component` of that channel, and its name
_SIGNAL = "signal"  # the `component` of a logged instrument


class Role(StrEnum):
    """What a channel is for. Screening, scaling and placement ask this, never a channel's place in the list."""

    PROBE = "probe"  # reads a component of the field at a known place
    LOGGED = "logged"  # an instrument that is known from its log alone
    FREE_STREAM = "free stream"  # today's speed, by which the others are rescaled

    @property
    def senses_flow(self) -> bool:
        """Whether the estimator reads it, and it is screened against the other such channels."""
        return self is not Role.FREE_STREAM


class Channel(Frozen):
    """One number that a probe measures."""

    name: str
    probe: str  # shared by the channels of one probe
    component: str  # a component of the field, "freestream", or "signal" for a logged instrument
    x: float | None = None
    y: float | None = None
    angle: float | None = None  # degrees by which the probe's axes are turned from x towards y
    unit: str = ""
    speed_power: float = 1  # the reading grows as the free-stream speed to this power

    @classmethod
    def logged(cls, name: str, unit: str = "", speed_power: float = 1) -> Self:
        """The channel of a log's column."""
        return cls(name=name, probe=name, component=_SIGNAL, unit=unit, speed_power=speed_power)

    @classmethod
    def free_stream(cls, unit: str) -> Self:
        """The channel that reads the free-stream speed."""
        return cls(name=_FREE_STREAM, probe=_FREE_STREAM, component=_FREE_STREAM, unit=unit)

    @property
    def place(self) -> tuple[float, ...] | None:
        """Its coordinates, if it is a placed probe."""
        return None if self.x is None or self.y is None else (self.x, self.y)

    @property
    def role(self) -> Role:
        """What it is for."""
        if self.place is not None:
            return Role.PROBE
        return Role.FREE_STREAM if self.component == _FREE_STREAM else Role.LOGGED


def repeated_name(channels: Sequence[Channel]) -> str | None:
    """A name that two of the channels share, if there is one."""
    names = [channel.name for channel in channels]
    return max(names, key=names.count) if len(set(names)) < len(names) else None


def channel_weights(geometry: Geometry, channels: Sequence[Channel], fluid: Bools) -> tuple[Ints, Floats]:
    """Each channel as a weighted sum of a flat field's values: indices and weights, both `(channel, term)`.

    `fluid` is `(point,)`. A turned probe mixes the first two components.
    """
    for channel in channels:
        if channel.role is not Role.PROBE:
            raise FlumecastError(f"Channel {channel.name} cannot be read from a field; it needs its probe log.")
    if not channels:
        return np.zeros((0, 1), int), np.zeros((0, 1))
    points, shares = geometry.stencil(np.array([channel.place for channel in channels]), fluid)
    if (solid := np.isnan(shares).any(1)).any():
        lost = channels[int(solid.argmax())]
        place = ", ".join(f"{coordinate:g}" for coordinate in lost.place or ())
        raise FlumecastError(f"Channel {lost.name} at ({place}) is where there is no flow.")

    along = np.array([[geometry.component_index(channel.component)] for channel in channels])
    can_turn = (along < 2) & (len(geometry.components) >= 2)
    turn = np.radians([[channel.angle or 0] for channel in channels]) * can_turn
    across = np.where(turn != 0, 1 - along, along)
    cells = np.hstack((points + along * geometry.n_points, points + across * geometry.n_points))
    weights = np.hstack((shares * np.cos(turn), shares * np.sin(turn) * (across - along)))
    return cells, weights


def read_cells(values: Floats, cells: Ints, weights: Floats) -> Floats:
    """What channels with these `channel_weights` read in flat fields or modes: `(row, value)` to `(row, channel)`."""
    readings: Floats = (values[:, cells] * weights).sum(-1)
    return readings
