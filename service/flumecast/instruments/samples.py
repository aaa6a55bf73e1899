"""Reads log files: as they are, or as a model's samples."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.logs.files import Opened, open_log
from flumecast.instruments.merging import Merger, Target
from flumecast.instruments.options import LogOptions, numbers
from flumecast.instruments.track import Note, Rows, Track, is_source
from flumecast.model import Channel

DEFAULTS = LogOptions()


def read_samples(
    paths: Sequence[Path],
    channels: Sequence[Channel],
    rate: float,
    time_unit: str | None,
    options: LogOptions = DEFAULTS,
) -> tuple[Floats, Floats, list[str]]:
    """Times in the model's unit, `(time, channel)` samples, and notes for the user."""
    notes: list[str] = []
    return *joined(stream_samples(paths, Target(channels, rate, time_unit), options, notes.append)), notes


def stream_samples(paths: Sequence[Path], target: Target, options: LogOptions, note: Note) -> Iterator[Rows]:
    """As `read_samples`, in blocks. Columns are matched at once, so that a wrong log fails before any work."""
    for name in filter(None, numbers(options.log_rate)):
        if not any(is_source(name, str(path)) for path in paths):
            raise FlumecastError(f"--log-rate names {name!r}, which is none of the logs.")
    expected = len(target.channels) if len(paths) == 1 else 0
    opened = [track for path in paths for track in open_log(Path(path), options, note, expected)]
    return merged(opened, target, options, note)


def merged(opened: list[Opened], target: Target, options: LogOptions, note: Note) -> Iterator[Rows]:
    tracks: list[Track] = [track for track, _ in opened]
    merger = Merger(tracks, target, options, note)

    def blocks() -> Iterator[Rows]:
        unread = set(merger.lanes)
        while unread:
            behind = min(unread, key=lambda index: merger.lanes[index].last)
            if rows := next(opened[behind][1], None):
                merger.lanes[behind].add(*rows)
            else:
                unread.remove(behind)
                _require_overlap(merger, behind)
            t, samples = merger.take(unread)
            if len(t):
                yield t, samples

    return blocks()


def _require_overlap(merger: Merger, ended: int) -> None:
    own = merger.lanes[ended]
    for other in merger.lanes.values():
        if own.last < other.first < np.inf:
            raise FlumecastError(
                f"{own.source} ends at {own.last:.10g} before {other.source} starts at {other.first:.10g}. "
                "If their clocks differ but they began together, give --start-together; else check --date-order."
            )


def joined(blocks: Iterator[Rows]) -> Rows:
    t, values = zip(*blocks, strict=True)
    return np.concatenate(t), np.concatenate(values)
