"""A track: the columns of a log that share one clock."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from flumecast.arrays import Floats
from flumecast.labels import key

Rows = tuple[Floats, Floats]  # times (row,) and values (row, column)
Note = Callable[[str], None]


@dataclass(frozen=True)
class Column:
    name: str  # "" without a header
    unit: str
    number: int  # its place in the file, from 1
    place: tuple[float, float, str] | None = None  # x, y and component, where the log gives them


@dataclass(frozen=True)
class Track:
    source: str  # a file's path, or a live source's name
    columns: tuple[Column, ...]
    time_unit: str | None  # "s"; "" for times without a unit; None where rows are only counted


def is_source(name: str, source: str) -> bool:
    """Whether the user means `source` by `name`: in full, or its file name with or without the extension."""
    return name == source or key(name) in (key(PurePath(source).name), key(PurePath(source).stem))
