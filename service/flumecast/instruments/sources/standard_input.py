"""Lines from a pipe or the keyboard."""

import os
import sys

from flumecast.instruments.sources.lines import LineCutter
from flumecast.instruments.sources.source import READ_BYTES, LineReader, Portion


def read_standard_input() -> LineReader:
    """To its end."""
    cutter = LineCutter()
    yield Portion()
    while data := os.read(sys.stdin.fileno(), READ_BYTES):
        yield Portion(cutter.add(data))
    yield Portion(unended=cutter.rest)
