"""Reads log files: as they are, or as a model's samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flumecast.model import Channel, FlumecastError
from flumecast.model.arrays import Floats
from flumecast_offline.logs.files import Opened, open_log
from flumecast_offline.logs.matching import find_column
from flumecast_offline.logs.merging import Merger, Target
from flumecast_offline.logs.options import LogOptions, numbers
from flumecast_offline.logs.track import Column, Note, Rows, Track, is_source

DEFAULTS = LogOptions()


@dataclass(frozen=True)
class Log:
    t: Floats | None  # (row,) seconds, ascending; None if neither the log nor the options give times
    values: Floats  # (row, column), NaN where missing
    names: tuple[str, ...]
    units: tuple[str, ...]
    notes: tuple[str, ...]


def read_log(path: Path, options: LogOptions = DEFAULTS) -> Log:
    """Every column of values, or those that `options.map` picks and names."""
    notes: list[str] = []
    opened = open_log(Path(path), options, notes.append)
    tracks = [track for track, _ in opened]
    picked: dict[str, tuple[int, int]] = {}
    for name, _, text in (entry.partition("=") for entry in options.map):
        picked[name.strip()] = find_column(text, tracks)
    for t, track in enumerate([] if picked else tracks):
        for c, column in enumerate(track.columns):
            name = column.name if column.name and column.name not in picked else f"column{column.number}"
            picked[name] = (t, c)
    columns: list[Column] = [tracks[t].columns[c] for t, c in picked.values()]
    if not columns:
        raise FlumecastError(f"{path} has no column of values.")
    channels = [Channel(name=name, probe=name, component="signal") for name in picked]
    mapping = tuple(f"{name}=#{column.number}" for name, column in zip(picked, columns, strict=True))
    timed = any(track.time_unit is not None for track in tracks)
    target = Target(channels, 1.0, "s" if timed else None)
    times, values = _joined(_merged(opened, target, options.model_copy(update={"map": mapping}), notes.append))
    scaled = numbers(options.gain)
    units = tuple("" if {name, ""} & set(scaled) else column.unit for name, column in zip(picked, columns, strict=True))
    return Log(times if timed else None, values, tuple(picked), units, tuple(notes))


def read_samples(
    paths: Sequence[Path],
    channels: Sequence[Channel],
    rate: float,
    time_unit: str | None,
    options: LogOptions = DEFAULTS,
) -> tuple[Floats, Floats, list[str]]:
    """Times in the model's unit, `(time, channel)` samples, and notes for the user."""
    notes: list[str] = []
    return *_joined(stream_samples(paths, Target(channels, rate, time_unit), options, notes.append)), notes


def stream_samples(paths: Sequence[Path], target: Target, options: LogOptions, note: Note) -> Iterator[Rows]:
    """As `read_samples`, in blocks. Columns are matched at once, so that a wrong log fails before any work."""
    for name in filter(None, numbers(options.log_rate)):
        if not any(is_source(name, str(path)) for path in paths):
            raise FlumecastError(f"--log-rate names {name!r}, which is none of the logs.")
    expected = len(target.channels) if len(paths) == 1 else 0
    opened = [track for path in paths for track in open_log(Path(path), options, note, expected)]
    return _merged(opened, target, options, note)


def _merged(opened: list[Opened], target: Target, options: LogOptions, note: Note) -> Iterator[Rows]:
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


def _joined(blocks: Iterator[Rows]) -> Rows:
    t, values = zip(*blocks, strict=True)
    return np.concatenate(t), np.concatenate(values)
