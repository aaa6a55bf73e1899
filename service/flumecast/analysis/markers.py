"""Markers: named instants and intervals of a run, and the spans of time that a name stands for."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from flumecast.errors import FlumecastError, listing
from flumecast.frozen import Frozen

MarkerName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")
]
Span = tuple[float, float]  # of time; both ends count
ALL_TIME: Span = (-math.inf, math.inf)


class Marker(Frozen):
    """Several may share a name, as when a flap is raised again and again."""

    name: MarkerName
    start: float = Field(description="In the model's time unit")
    end: float | None = Field(None, description="None for an instant")
    id: int | None = Field(None, description="Given by the record that keeps it")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end is not None and self.end < self.start:
            raise ValueError(f"the marker runs backwards, from {self.start:g} to {self.end:g}")
        return self


class MarkerList(BaseModel):
    """All of a run's markers."""

    markers: list[Marker]


class NoSuchMarker(FlumecastError):
    """The run has no marker of that name."""


def named(name: str, markers: Sequence[Marker]) -> list[Marker]:
    """Those of this name, earliest first. There is at least one."""
    found = sorted((marker for marker in markers if marker.name == name), key=lambda marker: marker.start)
    if not found:
        names = dict.fromkeys(marker.name for marker in markers)
        raise NoSuchMarker(f"There is no marker {name[:100]!r}; the run has {listing(names)}.")
    return found


def spans_of(name: str, markers: Sequence[Marker]) -> list[Span]:
    """All the time under a name, in order. An instant lasts until just before the next instant of any name."""
    instants = sorted(marker.start for marker in markers if marker.end is None)
    spans = []
    for marker in named(name, markers):
        end = marker.end
        if end is None:
            later = next((instant for instant in instants if instant > marker.start), None)
            end = math.inf if later is None else math.nextafter(later, -math.inf)
        spans.append((marker.start, end))
    return _joined(spans)


def between(start: float | None, end: float | None) -> Span:
    """None leaves an end open."""
    return -math.inf if start is None else start, math.inf if end is None else end


def common(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    """The time that is in both."""
    overlaps = ((max(one[0], other[0]), min(one[1], other[1])) for one in spans for other in others)
    return [(start, end) for start, end in overlaps if start <= end]


def _joined(spans: Iterable[Span]) -> list[Span]:
    """No frame counts twice where they overlap."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
