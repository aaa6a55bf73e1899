"""Lines from standard input, and from a file that is still being written."""

import os
import sys
import time
from io import FileIO
from pathlib import Path

from flumecast.instruments.sources.lines import LineCutter
from flumecast.instruments.sources.source import READ_BYTES, TICK, LineReader
from flumecast.instruments.track import Note

FILE_POLL = 0.002  # seconds between looks at a file; it adds to each sample's delay


def read_standard_input() -> LineReader:
    """To its end. The last line needs no line end."""
    cutter = LineCutter()
    yield []
    while data := os.read(sys.stdin.fileno(), READ_BYTES):
        yield cutter.add(data)
    yield cutter.add(b"\n")


def follow_file(path: Path, note: Note) -> LineReader:
    """A file from its start, and then what is added to it. A line counts once it has its line end."""
    if not path.exists():
        note(f"Waiting for {path} to appear.")
    while True:
        while not path.exists():
            yield []
            time.sleep(TICK)
        with path.open("rb", buffering=0) as file:
            yield from _until_replaced(path, file)
        note(f"{path} was replaced or emptied: reading it from its start.")


def _until_replaced(path: Path, file: FileIO) -> LineReader:
    cutter = LineCutter()
    yield []
    while True:
        was_replaced = _is_replaced(path, file)  # asked before reading, so that the old file's last lines are kept
        if data := file.read(READ_BYTES):
            yield cutter.add(data)
        elif was_replaced:
            return
        else:
            yield []
            time.sleep(FILE_POLL)


def _is_replaced(path: Path, file: FileIO) -> bool:
    try:
        named = path.stat()
    except FileNotFoundError:  # between a rotation's two steps
        return False
    return named.st_size < file.tell() or not os.path.samestat(named, os.fstat(file.fileno()))
