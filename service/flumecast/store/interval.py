"""Which of a run's frames somebody wants: an interval of seqs or times, or those under a marker."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from flumecast.analysis.markers import ALL_TIME, Marker, MarkerName, Span, between, common, spans_of
from flumecast.errors import FlumecastError, explain
from flumecast.frozen import Frozen
from flumecast.store.record import Record
from flumecast.wire import MAX_SEQ, Records, Seq


class Interval(Frozen):
    """The whole run unless limited. Both ends count."""

    first: Annotated[Seq | None, Field(alias="from", description="The first seq")] = None
    to: Seq | None = Field(None, description="The last seq")
    start: float | None = Field(None, description="The earliest time")
    end: float | None = Field(None, description="The latest time")
    last: int | None = Field(None, ge=1, le=MAX_SEQ, description="Only the last so many seqs of the interval")
    marker: MarkerName | None = Field(None, description="Only the time under the markers of this name")

    @classmethod
    def checked(cls, parameters: Mapping[str, Any]) -> Self:
        """From what a user gave."""
        try:
            return cls.model_validate(parameters)
        except ValidationError as error:
            raise FlumecastError(explain(error)) from None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for low, high in ((self.first, self.to), (self.start, self.end)):
            if low is not None and high is not None and low > high:
                raise ValueError(f"the interval runs backwards, from {low} to {high}")
        return self

    def parts(self, markers: Sequence[Marker], within: Sequence[Span] = (ALL_TIME,)) -> list[Self]:
        """One for each span of its marker, in order. `seqs` knows nothing of markers, so it is asked of these."""
        spans = common(within, [between(self.start, self.end)])
        if self.marker:
            spans = common(spans, spans_of(self.marker, markers))
        ends = ([t if math.isfinite(t) else None for t in span] for span in spans)
        return [self.model_copy(update={"start": start, "end": end, "marker": None}) for start, end in ends]

    def seqs(self, newest_seq: int, near_start: Records | None, near_end: Records | None) -> tuple[int, int]:
        """The first and last seq, given the samples around `start` and `end`. Last < first if there are none."""
        first = self.first or 0
        last = newest_seq if self.to is None else min(newest_seq, self.to)
        if near_start is not None:
            from_start = near_start["seq"][near_start["t"] >= self.start]
            first = max(first, int(from_start.min(initial=newest_seq + 1)))
        if near_end is not None:
            until_end = near_end["seq"][near_end["t"] <= self.end]
            last = min(last, int(until_end.max()) if len(until_end) else -1)
        if self.last:
            first = max(first, last + 1 - self.last)
        return first, last

    def seqs_in(self, record: Record) -> tuple[int, int]:
        """`seqs` among what is on disk."""
        newest_seq = record.info().newest_seq
        near_start = None if self.start is None else record.near(self.start)
        near_end = None if self.end is None else record.near(self.end)
        return self.seqs(newest_seq, near_start, near_end)
