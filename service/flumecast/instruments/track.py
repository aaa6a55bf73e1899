"""A track: the columns of a log that share one clock."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePath
from typing import NamedTuple

from flumecast.arrays import Floats
from flumecast.labels import SECONDS_IN, key
from flumecast.model.samples.times import Receiver

TIE = 1e-9  # times this close are one time, written with different rounding

Rows = tuple[Floats, Floats]  # times (row,) and values (row, column)
Note = Callable[[str], None]  # gets what the user should know, though it is no error


class LossKind(StrEnum):
    """Why a row is not in the record."""

    UNREADABLE = "unreadable"
    LATE = "too late to merge"
    UNPLACED = "not matched to channels"
    REFUSED = "refused by the server"
    GAP = "gap"  # no row, but a place where some may be missing


@dataclass(frozen=True)
class Loss:
    """A row that is set aside. It is known by its source and its position there, never by its time."""

    kind: LossKind
    source: str
    line: int
    reason: str
    text: str
    generation: int = 0  # tells the files that have had the source's name apart


OnLoss = Callable[[Loss], None]


def ignore_loss(_loss: Loss) -> None:
    """For a file that is only read: its rows stay in it, and the notes name them."""


class StatedProbe(NamedTuple):
    """Where a log says that a column was measured."""

    x: float
    y: float
    component: str  # "" for a scalar


@dataclass(frozen=True)
class LogColumn:
    """A column of values."""

    name: str  # "" without a header
    unit: str
    number: int  # its place in the file, from 1
    probe: StatedProbe | None = None


@dataclass(frozen=True)
class Track:
    """What is known of some columns before their rows are read."""

    source: str  # a file's path, or a live source's name
    columns: tuple[LogColumn, ...]
    time_unit: str | None  # "s"; "" for times without a unit; None where rows are only counted
    is_silent: bool = False  # a live source that has yet to show its columns


class OpenTrack(NamedTuple):
    """A track of a file, and its rows as they are read."""

    track: Track
    blocks: Iterator[Rows]


def seconds_per_unit(model: Receiver) -> float:
    """The length of the model's unit of time. One that is unknown counts as a second."""
    return SECONDS_IN.get(model.time_unit or "", 1.0)


def is_source(name: str, source: str) -> bool:
    """Whether the user means `source` by `name`: in full, or its file name with or without the extension."""
    return name == source or key(name) in (key(PurePath(source).name), key(PurePath(source).stem))
