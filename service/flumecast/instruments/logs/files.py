"""Opens a log file as tracks that are read block by block."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.instruments.logs.tdms import TDMS_SIGNATURE, open_tdms
from flumecast.instruments.logs.text import TextLog
from flumecast.instruments.options import LogOptions
from flumecast.instruments.tables.table import ENCODING
from flumecast.instruments.track import Note, OnLoss, OpenTrack, Rows, ignore_loss

BLOCK_CHARACTERS = 2**20  # read at once, so that memory does not grow with the log
FEWEST_LINES_TO_JUDGE = 4  # a header and three rows, which show whether a last one is cut short
SIGNATURE_BYTES = 512  # enough to tell text from a binary format
NORTEK_HEADER = ".hdr"  # such a file stands for the .dat file beside it


def open_log(
    path: Path, options: LogOptions, note: Note, expected_values: int = 0, on_loss: OnLoss = ignore_loss
) -> list[OpenTrack]:
    """One track for each clock in the file. The last two arguments are as for `TextLog`."""
    if path.suffix.lower() == NORTEK_HEADER:
        path = path.with_suffix(".dat")
    signature = read_signature(path)
    if signature.startswith(TDMS_SIGNATURE):
        return open_tdms(path, options)
    if b"\0" in signature:
        raise FlumecastError(f"{path} is no log that can be read: neither UTF-8 text nor TDMS.")
    opened: list[OpenTrack] = []
    while True:
        log = TextLog(
            str(path), options, note, path=path, group=len(opened), expected_values=expected_values, on_loss=on_loss
        )
        opened.append(_open_track(path, log))
        if len(opened) == log.n_groups:
            return opened


def read_signature(path: Path) -> bytes:
    """A file's first bytes."""
    with path.open("rb") as file:
        return file.read(SIGNATURE_BYTES)


def _open_track(path: Path, log: TextLog) -> OpenTrack:
    blocks = _blocks(path, log)
    first = next(blocks, None)  # which shows the columns
    if first is None or log.track is None:
        raise FlumecastError(f"{path} holds no rows of numbers.")
    return OpenTrack(log.track, chain([first], blocks))


def _blocks(path: Path, log: TextLog) -> Iterator[Rows]:
    with path.open(encoding=ENCODING, errors="replace") as file:
        while text := file.read(BLOCK_CHARACTERS) + file.readline():
            *lines, unended = text.split("\n")
            if unended and log.track is None and len(lines) < FEWEST_LINES_TO_JUDGE:
                lines.append(unended)  # so few lines need all their rows to show their layout
                unended = ""
            if lines and (rows := log.take(lines)):
                yield rows.t, rows.values
            if unended and (rows := log.take_unended(unended)):
                yield rows.t, rows.values
    log.finish()
