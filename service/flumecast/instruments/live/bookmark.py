"""Where in a file the next sample starts, so that a later feed can carry on there."""

from flumecast.frozen import Frozen
from flumecast.instruments.clocks.timeline import ClockState
from flumecast.instruments.sources.marks import FilePlace


class Bookmark(Frozen):
    """Every row up to `line` is in a sample or has been set aside, and no later one is in a sample."""

    place: FilePlace  # of the file that has this line
    line: int
    header: str  # `TextLog.header` when that file began
    clock: ClockState | None  # None if rows are timed as they arrive
