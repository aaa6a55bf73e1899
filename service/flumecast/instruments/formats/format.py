"""How a text log is laid out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from flumecast.instruments.tables.table import TableLayout
from flumecast.instruments.track import StatedProbe

TIME_LABEL = "time [s]"
UNUSED_LABEL = "-"


@dataclass
class LogFormat:
    """A table, and what its header adds."""

    table: TableLayout
    rate: float | None = None  # of rows, where no column holds times
    start: float = 0.0  # and the time of the first
    probes: dict[int, StatedProbe] = field(default_factory=dict)  # by column
    clutter: re.Pattern[str] | None = None  # to be taken out of each row
    has_segments: bool = False  # headers recur between the rows

    def clean(self, lines: Sequence[str]) -> Sequence[str]:
        """`lines` as rows of the table."""
        return [self.clutter.sub("", line) for line in lines] if self.clutter else lines
