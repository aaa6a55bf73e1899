"""What every live source is."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

READ_BYTES = 2**16  # at once; no datagram is longer
TICK = 0.1  # seconds that anything waits before it looks whether it should stop

# Yields lists of whole lines, and an empty one every `TICK` or so, so that it can be stopped.
LineReader = Generator[list[str], None, None]


@dataclass(frozen=True)
class LiveSource:
    """Nothing is opened until `lines` is first read."""

    name: str
    lines: LineReader
    path: Path | None = None  # a file can be read again after a restart
