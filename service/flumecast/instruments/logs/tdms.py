"""LabVIEW's binary logs. npTDMS loads on use."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.instruments.options import FOR_ALL, LogOptions, numbers_by_name
from flumecast.instruments.track import LogColumn, OpenTrack, Rows, Track

TDMS_SIGNATURE = b"TDSm"
BLOCK_ROWS = 2**14  # read at once, so that memory does not grow with the log
_SECOND = np.timedelta64(1, "s")


class _Waveform(NamedTuple):
    """What the TDMS channels of one track share."""

    group: str
    length: int
    step: float | None  # seconds
    offset: float | None  # seconds from `start` to the first row
    start: np.datetime64 | None


def open_tdms(path: Path, options: LogOptions) -> list[OpenTrack]:
    """One track for each set of channels with the same group, length and timing."""
    waveforms = _channels_by_waveform(path)
    earliest = min((waveform.start for waveform in waveforms if waveform.start is not None), default=None)
    rate = numbers_by_name(options.log_rate).get(FOR_ALL)
    time_name = (options.time_column or "time").lower()

    opened = []
    for waveform, channels in waveforms.items():
        clocks = [channel.name for channel in channels.values() if _is_clock(channel, time_name)]
        clock = clocks[0] if clocks else None
        columns = tuple(
            LogColumn(channel.name, channel.properties.get("unit_string", ""), number)
            for number, channel in channels.items()
            if channel.name != clock
        )
        step = 1 / rate if rate else waveform.step
        first_time = waveform.offset or 0.0
        if waveform.start is not None and earliest is not None:
            first_time += float((waveform.start - earliest) / _SECOND)
        track = Track(str(path), columns, "s" if clock or step else None)
        opened.append(OpenTrack(track, _blocks(track, waveform, clock=clock, first_time=first_time, step=step or 1.0)))
    return opened


def _is_clock(channel: Any, time_name: str) -> bool:
    return bool(channel.dtype.kind == "M" or channel.name.lower() == time_name)


def _channels_by_waveform(path: Path) -> dict[_Waveform, dict[int, Any]]:
    """The channels of numbers or dates, each under its number in the file."""
    from nptdms import TdmsFile

    try:
        groups = TdmsFile.read_metadata(path).groups()
    except Exception as error:  # npTDMS has no error type of its own
        raise FlumecastError(f"{path} is damaged: {error}") from error
    channels = [channel for group in groups for channel in group.channels() if len(channel)]
    waveforms: dict[_Waveform, dict[int, Any]] = {}
    for number, channel in enumerate(channels, 1):
        if channel.dtype.kind in "fiubM":
            waveform = _Waveform(
                group=channel.group_name,
                length=len(channel),
                step=channel.properties.get("wf_increment"),
                offset=channel.properties.get("wf_start_offset"),
                start=channel.properties.get("wf_start_time"),
            )
            waveforms.setdefault(waveform, {})[number] = channel
    if not waveforms:
        raise FlumecastError(f"{path} holds no channel of numbers.")
    return waveforms


def _blocks(track: Track, waveform: _Waveform, *, clock: str | None, first_time: float, step: float) -> Iterator[Rows]:
    from nptdms import TdmsFile

    with TdmsFile.open(track.source) as file:
        group = file[waveform.group]
        for start in range(0, waveform.length, BLOCK_ROWS):
            stop = min(start + BLOCK_ROWS, waveform.length)
            t = group[clock][start:stop] if clock else first_time + step * np.arange(start, stop)
            if t.dtype.kind == "M":
                t = (t - np.datetime64(0, "s")) / _SECOND
            columns = [group[column.name][start:stop] for column in track.columns]
            yield t.astype(float), np.array(columns, float).reshape(len(columns), len(t)).T
