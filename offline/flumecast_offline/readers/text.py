"""Fields from text tables: one row a vector."""

import re
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.instruments.tables.sniffing import sniff
from flumecast.instruments.tables.table import ENCODING, Kind, Table
from flumecast.labels import key, split_unit
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.columns import from_columns, guess_labels, in_memory
from flumecast_offline.readers.dialects import Section, sections

MOST_BYTES = 2**30
_NO_DIGITS = str.maketrans("", "", "0123456789")
_latest: deque[tuple[list[str], Table]] = deque(maxlen=1)  # the frames of a series share a layout: find it once


def read_text(path: Path, options: ReadOptions) -> Recording:
    if path.stat().st_size > MOST_BYTES:
        raise roles.NotAField(f"It is text of more than {MOST_BYTES >> 30} GiB. Export one file a frame.")
    parts = [_read_section(path.name, part, options) for part in sections(path.read_text(ENCODING, "replace"))]
    if not parts:
        raise roles.NotAField("It holds no table of numbers.")
    if len(parts) == 1:
        return parts[0]
    if changed := [number for number, part in enumerate(parts, 1) if part.grid.difference(parts[0].grid)]:
        raise FlumecastError(f"Zone {changed[0]} has another grid than zone 1. A recording needs one grid.")
    timed = all(part.time_unit is not None for part in parts)
    fields = np.concatenate([part.read(0, len(part)) for part in parts])
    times = np.concatenate([part.times for part in parts]) if timed else None
    return in_memory(path.name, parts[0].grid, fields, times, notes=[note for part in parts for note in part.notes])


def _parse(section: Section) -> tuple[Table, Floats, list[str]]:
    """A section's table, its values, and a note on lines that could not be read."""
    lines = section.lines

    def header(table: Table) -> list[str]:
        return [line.translate(_NO_DIGITS) for line in lines[: table.start]] + lines[: table.start][-1:]

    for known, table in list(_latest):
        if known == header(table) and (values := table.parse_plain(lines[table.start :])) is not None:
            return table, values, []
    found = sniff(lines[:60])
    if (found is None or found.start > 40) and len(lines) > 60:
        found = sniff(lines)
    if found is None:
        raise roles.NotAField("It holds no table of numbers.")
    _latest.append((header(found), found))
    faults: list[str] = []
    first = section.first_line + found.start
    values = found.parse(lines[found.start :], lambda at, why: faults.append(f"line {first + at}: {why}"))
    if len(faults) > max(3, len(values) // 5):
        raise roles.NotAField(f"Too many of its lines ({len(faults)}) cannot be read, such as {faults[0]}.")
    return found, values, [faults[0] + (f" (and {len(faults) - 1} more lines)" if faults[1:] else "")] if faults else []


def _read_section(name: str, section: Section, options: ReadOptions) -> Recording:
    table, values, notes = _parse(section)
    labels = list(options.columns) or section.labels or table.labels
    if options.columns and len(labels) != values.shape[1]:
        raise roles.NotAField(f"--columns gives {len(labels)} names, but the table has {values.shape[1]} columns.")
    if not labels:
        labels = guess_labels(values, notes)
    labels = [re.sub(r"^([xyzuvw])/(\w+)$", r"\1 [\2]", label, flags=re.I) for label in labels]  # x/D, u/U0
    columns = {}
    for label, kind, column in zip(labels, table.kinds, values.T, strict=False):
        if kind is Kind.TEXT and flags.is_flag(label) and (column == 1).any():
            columns["valid"] = column  # words: Valid, or why not
        elif kind is not Kind.TEXT and label != "-":
            columns.setdefault(section.rename.get(key(split_unit(label)[0]), label), column)
    recording = from_columns(name, columns, section, options)
    return replace(recording, notes=(*notes, *recording.notes))
