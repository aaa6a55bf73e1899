"""A track: the columns of a log that share one clock."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from flumecast.arrays import Floats
from flumecast.labels import key

Rows = tuple[Floats, Floats]  # times (row,) and values (row, column)
Note = Callable[[str], None]  # gets what the user should know, though it is no error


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


class OpenTrack(NamedTuple):
    """A track of a file, and its rows as they are read."""

    track: Track
    blocks: Iterator[Rows]


def is_source(name: str, source: str) -> bool:
    """Whether the user means `source` by `name`: in full, or its file name with or without the extension."""
    return name == source or key(name) in (key(PurePath(source).name), key(PurePath(source).stem))
