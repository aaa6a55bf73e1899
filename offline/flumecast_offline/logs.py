"""A probe log as it is, with no model to match its columns to."""

from dataclasses import dataclass
from pathlib import Path

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.logs.files import open_log
from flumecast.instruments.matching import find_column
from flumecast.instruments.merging import Target
from flumecast.instruments.options import LogOptions, numbers
from flumecast.instruments.samples import DEFAULTS, joined, merged
from flumecast.instruments.track import Column
from flumecast.model import Channel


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
    times, values = joined(merged(opened, target, options.model_copy(update={"map": mapping}), notes.append))
    scaled = numbers(options.gain)
    units = tuple("" if {name, ""} & set(scaled) else column.unit for name, column in zip(picked, columns, strict=True))
    return Log(times if timed else None, values, tuple(picked), units, tuple(notes))
