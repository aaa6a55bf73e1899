"""From a text file to a recording."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.instruments.tables.table import ENCODING, Kind, TableLayout
from flumecast.labels import key, split_unit
from flumecast_offline.data.recording import Recording, held_recording
from flumecast_offline.readers import flags
from flumecast_offline.readers.columns.headerless import FEWEST_COLUMNS, SKIPPED, guess_labels
from flumecast_offline.readers.columns.reading import Columns, read_columns
from flumecast_offline.readers.errors import NotAField
from flumecast_offline.readers.text.dialects import sections
from flumecast_offline.readers.text.section import TextSection, parse_section

MOST_GIBIBYTES = 1  # text is read whole
_RATIO = re.compile(r"^([xyzuvw])/(\w+)$", re.I)  # in x/D or u/U0, the divisor is the unit


def read_text(path: Path, options: ReadOptions) -> Recording:
    """A table is one frame, or several if it has a column of times. Each Tecplot zone is a frame."""
    if path.stat().st_size > MOST_GIBIBYTES * 2**30:
        raise NotAField(f"It is text of more than {MOST_GIBIBYTES} GiB. Export one file a frame.")
    zones = [_read_section(path.name, section, options) for section in sections(path.read_text(ENCODING, "replace"))]
    if not zones:
        raise NotAField("It holds no table of numbers.")
    return zones[0] if len(zones) == 1 else _join_zones(zones)


def _read_section(name: str, section: TextSection, options: ReadOptions) -> Recording:
    table, values, notes = parse_section(section)
    labels = list(options.columns) or section.labels or table.labels
    if options.columns and len(labels) != values.shape[1]:
        raise NotAField(f"`columns=` gives {len(labels)} names, but the table has {values.shape[1]} columns.")
    if not labels:
        labels = guess_labels(values)
        if len(labels) > FEWEST_COLUMNS:
            notes.append(f"No header: columns taken as {','.join(labels)}; `columns=` gives other names.")
    recording = read_columns(name, _named_columns(labels, table, values, section), section.facts, options)
    return replace(recording, notes=(*notes, *recording.notes))


def _named_columns(labels: list[str], table: TableLayout, values: Floats, section: TextSection) -> Columns:
    columns = {}
    for written, kind, column in zip(labels, table.kinds, values.T, strict=False):
        label = _RATIO.sub(r"\1 [\2]", written)
        if kind is Kind.TEXT and flags.is_flag(label) and (column == 1).any():
            columns["valid"] = column  # words: Valid, or why not
        elif kind is not Kind.TEXT and label != SKIPPED:
            columns.setdefault(section.flag_names.get(key(split_unit(label)[0]), label), column)
    return columns


def _join_zones(zones: list[Recording]) -> Recording:
    first = zones[0]
    for number, zone in enumerate(zones, 1):
        if zone.grid.difference(first.grid):
            raise FlumecastError(f"Zone {number} has another grid than zone 1. A recording needs one grid.")
    fields = np.concatenate([zone.read(0, len(zone)) for zone in zones])
    timed = all(zone.time_unit is not None for zone in zones)
    times = np.concatenate([zone.times for zone in zones]) if timed else None
    notes = [note for zone in zones for note in zone.notes]
    return held_recording(first.name, first.grid, fields, times=times, time_unit="s", notes=notes)
