"""What a report is to hold beyond its statistics. Each option is a flag of `flumecast analyse` too."""

from pydantic import Field, PositiveFloat

from flumecast.analysis.averages.phase_average import BINS, MOST_BINS
from flumecast.frozen import Frozen

MOST_POINTS = 12  # each has a row of charts


class ReportRequest(Frozen):
    """A section that is asked for by name must succeed. One that comes by default gives way to a sentence."""

    point: tuple[str, ...] = Field((), max_length=MOST_POINTS)  # each as "x,y"; by default the liveliest
    resolution: PositiveFloat | None = None
    phase: str | None = None  # by default the leading pair of modes
    bins: int = Field(BINS, ge=2, le=MOST_BINS)
    frequency: PositiveFloat | None = None
    when: str | None = None  # what a conditional average is on
    above: float | None = None
    below: float | None = None
