"""Opens a log file as tracks that are read block by block."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.instruments.logs.text import MOST_FAULT_NOTES, TextLog
from flumecast.instruments.options import LogOptions, numbers
from flumecast.instruments.tables.table import ENCODING
from flumecast.instruments.track import Column, Note, Rows, Track

BLOCK_CHARACTERS = 2**20
BLOCK_ROWS = 2**14
Opened = tuple[Track, Iterator[Rows]]


def open_log(path: Path, options: LogOptions, note: Note, channels: int = 0) -> list[Opened]:
    if path.suffix.lower() == ".hdr":
        path = path.with_suffix(".dat")
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"TDSm"):
        return _tdms(path, options)
    if b"\0" in head:
        raise FlumecastError(f"{path} is no log that can be read: neither UTF-8 text nor TDMS.")
    opened: list[Opened] = []
    while True:
        log = TextLog(str(path), options, note, path, len(opened), channels)
        blocks = _blocks(path, log, options, note)
        first = next(blocks, None)
        if first is None or log.track is None:
            raise FlumecastError(f"{path} holds no rows of numbers.")
        opened.append((log.track, chain([first], blocks)))
        if len(opened) == log.clocks:
            return opened


def _blocks(path: Path, log: TextLog, options: LogOptions, note: Note) -> Iterator[Rows]:
    with path.open(encoding=ENCODING, errors="replace") as file:
        while text := file.read(BLOCK_CHARACTERS) + file.readline():
            if rows := log.take(text.removesuffix("\n").split("\n")):
                yield rows
    if log.faults > max(MOST_FAULT_NOTES, log.rows // 5):
        raise FlumecastError(f"{path}: too many lines ({log.faults}) cannot be read, such as {log.last_fault}.")
    if log.faults > MOST_FAULT_NOTES:
        note(f"{path}: {log.faults} lines in all could not be read in full.")
    if log.poor:
        note(f"{path}: {log.poor} of {log.rows} rows are under {options.min_correlation:g}% correlation, so missing.")


def _tdms(path: Path, options: LogOptions) -> list[Opened]:
    """One track for each set of channels with the same group, length and timing."""
    from nptdms import TdmsFile

    try:
        groups = TdmsFile.read_metadata(path).groups()
    except Exception as error:  # npTDMS has no error type of its own
        raise FlumecastError(f"{path} is damaged: {error}") from error
    tracks: dict[tuple[Any, ...], list[tuple[int, Any]]] = {}
    channels = [channel for group in groups for channel in group.channels() if len(channel)]
    for number, channel in enumerate(channels, 1):
        if channel.dtype.kind in "fiubM":
            timing = [channel.properties.get(name) for name in ("wf_increment", "wf_start_offset", "wf_start_time")]
            tracks.setdefault((channel.group_name, len(channel), *timing), []).append((number, channel))
    if not tracks:
        raise FlumecastError(f"{path} holds no channel of numbers.")
    earliest = min((start for *_, start in tracks if start is not None), default=None)
    rate = numbers(options.log_rate).get("")
    opened: list[Opened] = []
    for (group, _, step, offset, start), members in tracks.items():
        names = [channel.name for _, channel in members]
        wanted = (options.time_column or "time").lower()
        clock = next((c.name for _, c in members if c.dtype.kind == "M" or c.name.lower() == wanted), None)
        columns = tuple(Column(c.name, c.properties.get("unit_string", ""), n) for n, c in members if c.name != clock)
        step = 1 / rate if rate else step
        first = (offset or 0.0) + (0.0 if start is None else (start - earliest) / np.timedelta64(1, "s"))
        track = Track(str(path), columns, "s" if clock or step else None)
        opened.append((track, _tdms_blocks(path, group, names, clock, first, step or 1.0)))
    return opened


def _tdms_blocks(
    path: Path, group: str, names: list[str], clock: str | None, first: float, step: float
) -> Iterator[Rows]:
    from nptdms import TdmsFile

    with TdmsFile.open(path) as file:
        for start in range(0, len(file[group][names[0]]), BLOCK_ROWS):
            data = {name: file[group][name][start : start + BLOCK_ROWS] for name in names}
            t = data.pop(clock) if clock else first + step * (start + np.arange(len(data[names[0]])))
            if t.dtype.kind == "M":
                t = (t - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            yield t.astype(float), np.array(list(data.values()), float).reshape(len(data), len(t)).T
