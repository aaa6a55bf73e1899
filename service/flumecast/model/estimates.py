"""What the first stage makes of samples: all that is known of each frame, short of its field."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.frozen import Frozen


class Status(IntEnum):
    """How far a frame can be trusted."""

    OK = 0
    DEGRADED = 1  # some channels are missing or set aside, or there is a `Doubt`
    OUT_OF_RANGE = 2  # the samples are unlike the training flow: do not trust the field
    NO_DATA = 3  # no usable channel


class Health(IntEnum):
    """Whether a channel's value was used, and why not."""

    OK = 0
    MISSING = 1
    SPIKE = 2
    STUCK = 3
    DISAGREES = 4


class Doubt(IntEnum):
    """What is amiss with the rig as a whole, though its channels are in use."""

    NONE = 0
    SLUGGISH = 1  # all probes answer too slowly
    MISPLACED = 2  # they do not agree as they should: misplaced, turned, late or miscalibrated
    RATE = 3  # the samples are far closer or further apart than the model expects
    SPEED = 4  # the readings suggest another speed, which cannot be followed
    INPUT = 5  # a known input is outside its training range


def in_words(name: str) -> str:
    """The name of a status or a health, for reading: OUT_OF_RANGE gives "out of range"."""
    return name.lower().replace("_", " ")


@dataclass(frozen=True, slots=True)
class Estimates:
    """One row a frame. The field is `scale * mean + coefficients @ modes`, in the basis of `condition`.

    It is indexed as an array is: `estimates[10:20]` are ten frames, and `estimates[0]` is one, without that axis.
    """

    t: Floats  # (frame,) float64
    coefficients: Floats  # (frame, mode) float32
    condition: Ints  # (frame,) uint8, an index into `Model.conditions`
    scale: Floats  # (frame,) float32, the flow's speed over the training speed, as read or as followed
    status: Ints  # (frame,) uint8, a `Status`
    health: Ints  # (frame, channel) uint8, a `Health`
    misfit: Floats  # (frame,) float32; over 1 is out of range, and NaN is no data
    uncertainty: Floats  # (frame,) float32, the expected r.m.s. error of the field, in its units
    history: Floats  # (frame,) float32, the share of the model's memory that the feed filled; 1 if it has none
    absent: Bools  # (frame, input), the estimator's inputs that were imputed
    doubt: Ints  # (frame,) uint8, a `Doubt`
    widening: Floats  # (frame,) float32, by which this frame and this rig multiply the usual error
    speed_error: Floats  # (frame,) float32, the standard deviation of `scale`, as a share of it
    outputs: Floats  # (frame, output) float32, in the order of `Model.outputs`
    output_uncertainty: Floats  # (frame, output) float32, the standard deviation of their errors

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, rows: int | slice | Ints | Bools | None) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in _COLUMNS))

    def __repr__(self) -> str:
        t = np.atleast_1d(self.t)
        if not len(t):
            return "<Estimates: no frames>"
        when = f"{len(t):,} frames, t = {t[0]:g} to {t[-1]:g}" if len(t) > 1 else f"1 frame, t = {t[0]:g}"
        counts = np.bincount(np.atleast_1d(self.status), minlength=len(Status))
        statuses = ", ".join(f"{counts[status]:,} {status.name.lower()}" for status in Status if counts[status])
        return f"<Estimates: {when}; {statuses}>"

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The frames of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))


_COLUMNS = [column.name for column in fields(Estimates)]


class Event(Frozen):
    """A change in how far the frames can be trusted, from the frame at `t` on."""

    t: float
    status: str  # a `Status` name in lower case
    condition: str
    channels: dict[str, str]  # the channels not in use, each with its `Health` name in lower case
    uses_memory: bool  # False while the feed is too slow for the model's memory
    cause: str  # one sentence; "" when all is well
