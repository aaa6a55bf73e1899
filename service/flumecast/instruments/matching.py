"""Which column feeds which channel, and through what gain and offset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions, numbers
from flumecast.instruments.track import Column, Note, Track, is_source
from flumecast.labels import conversion, key
from flumecast.model import Channel

Spot = tuple[int, int]  # a track, and a column of it


@dataclass(frozen=True)
class Wire:
    channel: int
    column: int
    gain: float
    offset: float


def match(tracks: Sequence[Track], channels: Sequence[Channel], options: LogOptions, note: Note) -> list[list[Wire]]:
    """For each track, the wires from its columns to channels."""
    columns = {(t, c): column for t, track in enumerate(tracks) for c, column in enumerate(track.columns)}
    names = [channel.name for channel in channels]
    mapped = {_channel(name, names, "--map"): to for name, _, to in (entry.partition("=") for entry in options.map)}
    gains, offsets = (
        {name and _channel(name, names, flag): value for name, value in numbers(entries).items()}
        for flag, entries in (("--gain", options.gain), ("--offset", options.offset))
    )
    spots = {
        channel.name: find_column(mapped[channel.name], tracks) if channel.name in mapped else _own(channel, tracks)
        for channel in channels
        if mapped.get(channel.name, "").strip() != "-"
    }
    if not mapped and len(columns) == len(channels) and not any(column.name for column in columns.values()):
        spots = dict(zip(names, columns, strict=True))
    if lost := [name for name, spot in spots.items() if spot is None]:
        have = [column.name or str(column.number) for column in columns.values()]
        prefix = f"{PurePath(tracks[0].source).name}:" if len({track.source for track in tracks}) > 1 else ""
        raise FlumecastError(
            f"No column is named for {_some(lost)}. The model has {len(names)} channels, and the logs have "
            f"{len(have)} columns of values: {_some(have)}. Pair them as in --map {lost[0]}={prefix}{(*have, 1)[0]}, "
            f"or give --map {lost[0]}=- for a channel that has no probe."
        )
    wires: list[list[Wire]] = [[] for _ in tracks]
    for index, channel in enumerate(channels):
        if spot := spots.get(channel.name):
            gain = gains.get(channel.name, gains.get(""))
            gain = _unit_gain(columns[spot], channel, note) if gain is None else gain
            wires[spot[0]].append(Wire(index, spot[1], gain, offsets.get(channel.name, offsets.get("", 0.0))))
    if not any(wires):
        raise FlumecastError("--map leaves no channel with a column.")
    return wires


def find_column(text: str, tracks: Sequence[Track]) -> Spot:
    """The column meant by `NAME`, `NUMBER` or `LOG:NAME`."""
    source, _, name = text.strip().rpartition(":")
    among = [(t, track) for t, track in enumerate(tracks) if source and is_source(source, track.source)]
    among, name = (among, name) if among else (list(enumerate(tracks)), text.strip())
    columns = {(t, c): column for t, track in among for c, column in enumerate(track.columns)}
    found = [
        spot
        for spot, column in columns.items()
        if column.name and key(name) in (key(column.name), key(column.name + column.unit))
    ]
    if not found or name.startswith("#"):  # #2 is the second column even if another is named 2
        found = [spot for spot, column in columns.items() if str(column.number) == name.lstrip("#")]
    if len(found) != 1:
        have = _some([f"{column.number} {column.name}".strip() for column in columns.values()])
        raise FlumecastError(
            f"{len(found) or 'No'} columns of values fit {text!r}; there are {have}. Give a number, or LOG:COLUMN."
        )
    return found[0]


def _own(channel: Channel, tracks: Sequence[Track]) -> Spot | None:
    """The column with the channel's name; or with its component, in a log named for its probe or at its place."""
    found = [
        (t, c)
        for t, track in enumerate(tracks)
        for c, column in enumerate(track.columns)
        if _fits(column, PurePath(track.source).stem, channel)
    ]
    if len(found) > 1:
        raise FlumecastError(
            f"{len(found)} columns fit channel {channel.name}. Pick one: --map {channel.name}=LOG:NUMBER"
        )
    return found[0] if found else None


def _fits(column: Column, log: str, channel: Channel) -> bool:
    if column.place is None:
        spellings = (key(column.name), key(log + column.name))
        return bool(column.name) and bool({key(channel.name), key(channel.probe + channel.component)} & {*spellings})
    if channel.x is None or channel.y is None or channel.angle:
        return False
    x, y, component = column.place
    near = all(math.isclose(a, b, rel_tol=1e-3, abs_tol=1e-9) for a, b in ((x, channel.x), (y, channel.y)))
    return near and component in (channel.component, "")


def _unit_gain(column: Column, channel: Channel, note: Note) -> float:
    if factor := conversion(column.unit, channel.unit):
        return factor
    note(f"Column {column.name} is in {column.unit}, but channel {channel.name} in {channel.unit}. --gain converts it.")
    return 1.0


def _channel(name: str, names: Sequence[str], flag: str) -> str:
    for own in (name, *names):
        if own in names and key(own) == key(name):
            return own
    raise FlumecastError(f"{flag} names {name!r}, but the channels are {_some(names)}.")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:16]) + (f" and {len(names) - 16} more" if names[16:] else "")
