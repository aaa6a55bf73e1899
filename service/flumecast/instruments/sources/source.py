"""What every live source is."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from flumecast.instruments.sources.marks import FilePlace

READ_BYTES = 2**16  # at once; no datagram is longer
TICK = 0.1  # seconds that anything waits before it looks whether it should stop


@dataclass(frozen=True)
class Portion:
    """What one read of a source gave. It is false if that was nothing."""

    lines: Sequence[str] = ()  # whole ones
    unended: str = ""  # a line after those, which will never get its line end
    pending: str = ""  # of a file: the start of a line that may still get it
    place: FilePlace | None = None  # of a file: how far it has now been read
    follows_gap: bool = False  # of a file: it took the place of one whose last lines may never have been read

    def __bool__(self) -> bool:
        return bool(self.lines or self.unended or self.follows_gap)


# Yields an empty portion whenever nothing is waiting, and at least every `TICK` or so, so that it can be stopped.
LineReader = Generator[Portion]


@dataclass(frozen=True)
class LiveSource:
    """Nothing is opened until `portions` is first read."""

    name: str
    portions: LineReader
    path: Path | None = None  # a file can be read again after a restart
