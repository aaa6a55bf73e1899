"""Which column feeds which channel, and through what gain and offset."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from flumecast.errors import FlumecastError, listing
from flumecast.instruments.options import FOR_ALL, LogOptions, columns_by_channel, numbers_by_name
from flumecast.instruments.track import LogColumn, Note, Track, is_source
from flumecast.labels import conversion, key
from flumecast.model import Channel, Role

SAME_PLACE = 1e-3  # relative: a log rounds its probes' coordinates
SAME_AS_ZERO = 1e-9  # a coordinate of zero has no relative error
NO_COLUMN = "-"  # in `LogOptions.map`, for a channel that has no probe


class ColumnAddress(NamedTuple):
    """Indices into a list of tracks, and into that track's columns."""

    track: int
    column: int


@dataclass(frozen=True)
class Wiring:
    """Channel number `channel` is `gain * reading + offset` of a track's column number `column`."""

    channel: int
    column: int
    gain: float
    offset: float


def wire_channels(
    tracks: Sequence[Track], channels: Sequence[Channel], options: LogOptions, note: Note
) -> list[list[Wiring]]:
    """For each track, how its columns feed channels."""
    names = [channel.name for channel in channels]
    mapped = _by_channel(columns_by_channel(options.map), names, "map")
    gains = _by_channel(numbers_by_name(options.gain), names, "gain")
    offsets = _by_channel(numbers_by_name(options.offset), names, "offset")
    addresses = _pair(tracks, channels, mapped)
    if not addresses:
        raise FlumecastError("`map=` leaves no channel with a column.")

    wirings: list[list[Wiring]] = [[] for _ in tracks]
    for index, channel in enumerate(channels):
        if channel.name not in addresses:
            continue
        track, column = addresses[channel.name]
        gain = gains.get(channel.name, gains.get(FOR_ALL))
        if gain is None:
            gain = _unit_gain(tracks[track].columns[column], channel, note)
        offset = offsets.get(channel.name, offsets.get(FOR_ALL, 0.0))
        wirings[track].append(Wiring(channel=index, column=column, gain=gain, offset=offset))
    return wirings


def all_columns(tracks: Sequence[Track]) -> dict[ColumnAddress, LogColumn]:
    """Every column of values, in order."""
    return {
        ColumnAddress(track_index, column_index): column
        for track_index, track in enumerate(tracks)
        for column_index, column in enumerate(track.columns)
    }


def find_column(text: str, tracks: Sequence[Track]) -> ColumnAddress:
    """The column meant by NAME, NUMBER or LOG:NAME."""
    columns = all_columns(tracks)
    source, _, name = text.strip().rpartition(":")
    named_tracks = [index for index, track in enumerate(tracks) if source and is_source(source, track.source)]
    if named_tracks:
        columns = {address: column for address, column in columns.items() if address.track in named_tracks}
    else:
        name = text.strip()  # the colon, if any, is part of the name

    fitting = [address for address, column in columns.items() if _is_called(column, name)]
    if not fitting or name.startswith("#"):  # #2 is the second column even if another is named 2
        fitting = [address for address, column in columns.items() if str(column.number) == name.lstrip("#")]
    if len(fitting) != 1:
        offered = listing([f"{column.number} {column.name}".strip() for column in columns.values()])
        raise FlumecastError(
            f"{len(fitting) or 'No'} columns of values fit {text!r}; there are {offered}. Give a number, or LOG:COLUMN."
        )
    return fitting[0]


def _is_called(column: LogColumn, name: str) -> bool:
    return bool(column.name) and key(name) in (key(column.name), key(column.name + column.unit))


def _pair(tracks: Sequence[Track], channels: Sequence[Channel], mapped: Mapping[str, str]) -> dict[str, ColumnAddress]:
    """Each channel's column, by the channel's name: as `mapped`, or by name, or in order if no column has a name.

    While a live source has not shown its columns, the channels that are left over are taken to be its.
    """
    columns = all_columns(tracks)
    silent = [index for index, track in enumerate(tracks) if track.is_silent]
    if not mapped and not any(column.name for column in columns.values()):
        if in_order := _in_order(list(columns), channels, silent):
            return in_order
        silent = []
    addresses = {}
    unpaired = []
    for channel in channels:
        if channel.name not in mapped:
            if address := _named_column(channel, tracks, columns):
                addresses[channel.name] = address
            else:
                unpaired.append(channel.name)
        elif mapped[channel.name].strip() != NO_COLUMN:
            with suppress(FlumecastError) if silent else nullcontext():
                addresses[channel.name] = find_column(mapped[channel.name], tracks)
    if unpaired and not (silent and addresses):
        raise _no_column_for(unpaired, len(channels), tracks)
    return addresses


def _in_order(
    columns: list[ColumnAddress], channels: Sequence[Channel], silent: list[int]
) -> dict[str, ColumnAddress] | None:
    """None unless the count leaves just one way. The silent tracks must stand together, and get what is left."""
    n_left = len(channels) - len(columns)
    before = [address for address in columns if address.track < min(silent, default=0)]
    after = [address for address in columns if address.track > max(silent, default=-1)]
    if len(before) + len(after) < len(columns) or (n_left < len(silent) if silent else n_left != 0):
        return None
    wired = [*channels[: len(before)], *channels[len(before) + n_left :]]
    return {channel.name: address for channel, address in zip(wired, columns, strict=True)}


def _no_column_for(unpaired: list[str], n_channels: int, tracks: Sequence[Track]) -> FlumecastError:
    offered = [column.name or str(column.number) for column in all_columns(tracks).values()]
    example = offered[0] if offered else "1"
    if len({track.source for track in tracks}) > 1:
        example = f"{PurePath(tracks[0].source).name}:{example}"
    return FlumecastError(
        f"No column is named for {listing(unpaired)}. The model has {n_channels} channels, and the logs have "
        f'{len(offered)} columns of values: {listing(offered)}. Pair them as in `map=["{unpaired[0]}={example}"]`, '
        f'or give `map=["{unpaired[0]}={NO_COLUMN}"]` for a channel that has no probe.'
    )


def _named_column(
    channel: Channel, tracks: Sequence[Track], columns: Mapping[ColumnAddress, LogColumn]
) -> ColumnAddress | None:
    """The column with the channel's name; or with its component, in a log named for its probe or at its place."""
    logs = [PurePath(track.source).stem for track in tracks]
    fitting = [address for address, column in columns.items() if _fits(column, logs[address.track], channel)]
    if len(fitting) > 1:
        raise FlumecastError(
            f'{len(fitting)} columns fit channel {channel.name}. Pick one: `map=["{channel.name}=LOG:NUMBER"]`'
        )
    return fitting[0] if fitting else None


def _fits(column: LogColumn, log: str, channel: Channel) -> bool:
    if column.probe is None:
        column_spellings = {key(column.name), key(log + column.name)}
        channel_spellings = {key(channel.name), key(channel.probe + channel.component)}
        return bool(column.name and column_spellings & channel_spellings)
    if channel.role is not Role.PROBE or channel.angle:
        return False
    coordinates = zip((column.probe.x, column.probe.y), channel.place or (), strict=True)
    is_near = all(math.isclose(*pair, rel_tol=SAME_PLACE, abs_tol=SAME_AS_ZERO) for pair in coordinates)
    return is_near and column.probe.component in (channel.component, "")


def _unit_gain(column: LogColumn, channel: Channel, note: Note) -> float:
    if factor := conversion(column.unit, channel.unit):
        return factor
    note(
        f"Column {column.name} is in {column.unit}, but channel {channel.name} in {channel.unit}. `gain=` converts it."
    )
    return 1.0


def _by_channel[T](given: Mapping[str, T], names: Sequence[str], argument: str) -> dict[str, T]:
    """`given`, under the channels' own spelling of their names."""
    spelt = {}
    for name, value in given.items():
        if name == FOR_ALL and argument != "map":
            spelt[FOR_ALL] = value
            continue
        alike = [name] if name in names else [other for other in names if key(other) == key(name)]
        if not alike:
            raise FlumecastError(f"`{argument}=` names {name!r}, but the channels are {listing(names)}.")
        spelt[alike[0]] = value
    return spelt
