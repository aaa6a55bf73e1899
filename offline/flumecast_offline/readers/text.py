"""Fields from text tables: one row a vector."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from flumecast.model import FlumecastError, Grid
from flumecast.model.arrays import Floats
from flumecast_offline.logs.labels import SECONDS_IN, key, split_unit
from flumecast_offline.logs.table import ENCODING, HEAD_LINES, Kind, sniff
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.dialects import Section, sections
from flumecast_offline.readers.gridding import place
from flumecast_offline.readers.grids import grid_difference
from flumecast_offline.readers.options import ReadOptions
from flumecast_offline.recording import Recording

MOST_BYTES = 2**30
SENTINEL = 9e9  # TSI writes 9.99e9 for a vector that it has removed


def read_text(path: Path, options: ReadOptions) -> Recording:
    if path.stat().st_size > MOST_BYTES:
        raise roles.NotAField(f"It is text of more than {MOST_BYTES >> 30} GiB. Export one file a frame.")
    parts = [_read_section(path.name, part, options) for part in sections(path.read_text(ENCODING, "replace"))]
    if not parts:
        raise roles.NotAField("It holds no table of numbers.")
    if len(parts) == 1:
        return parts[0]
    if changed := [number for number, part in enumerate(parts, 1) if grid_difference(part.grid, parts[0].grid)]:
        raise FlumecastError(f"Zone {changed[0]} has another grid than zone 1. A recording needs one grid.")
    timed = all(part.time_unit is not None for part in parts)
    fields = np.concatenate([part.read(0, len(part)) for part in parts])
    times = np.concatenate([part.times for part in parts]) if timed else None
    return in_memory(path.name, parts[0].grid, fields, times, notes=[note for part in parts for note in part.notes])


def in_memory(name: str, grid: Grid, fields: Floats, times: Floats | None, notes: list[str]) -> Recording:
    """A recording of fields at times in seconds, or numbered."""
    numbers = np.arange(float(len(fields)))
    unit = None if times is None else "s"
    return Recording(name, grid, numbers if times is None else times, unit, lambda a, b: fields[a:b].copy(), (*notes,))


def _read_section(name: str, section: Section, options: ReadOptions) -> Recording:
    table = sniff(section.lines[:60]) if len(section.lines) > HEAD_LINES else None
    if table is None or table.start > 40:
        table = sniff(section.lines)
    if table is None:
        raise roles.NotAField("It holds no table of numbers.")
    faults: list[str] = []
    first = section.first_line + table.start
    values = table.parse(section.lines[table.start :], lambda at, why: faults.append(f"line {first + at}: {why}"))
    notes = [faults[0] + (f" (and {len(faults) - 1} more lines)" if faults[1:] else "")] if faults else []
    if len(faults) > max(3, len(values) // 5):
        raise roles.NotAField(f"Too many of its lines ({len(faults)}) cannot be read, such as {faults[0]}.")
    labels = list(options.columns) or section.labels or table.labels
    if options.columns and len(labels) != values.shape[1]:
        raise roles.NotAField(f"--columns gives {len(labels)} names, but the table has {values.shape[1]} columns.")
    if not labels:
        labels = _guess_labels(values, notes)
    columns = {}
    for label, kind, column in zip(labels, table.kinds, values.T, strict=False):
        if kind is Kind.TEXT and flags.is_flag(label) and (column == 1).any():
            columns["valid"] = column  # words: Valid, or why not
        elif kind is not Kind.TEXT and label != "-":
            columns.setdefault(section.rename.get(key(split_unit(label)[0]), label), column)
    recording = from_columns(name, columns, section, options)
    return replace(recording, notes=(*notes, *recording.notes))


def _guess_labels(values: Floats, notes: list[str]) -> list[str]:
    """Without a header: x, y, u, v, and any later column of nothing but 0, 1 and -1 is a flag."""
    if values.shape[1] < 4:
        raise roles.NotAField(f"It has {values.shape[1]} columns, and a field needs x, y, u and v.")
    is_flag = [np.isin(column, (-1, 0, 1)).all() for column in values.T]
    labels = ["x", "y", "u", "v"]
    if values.shape[1] > 5 and not _varies(values[:, 2]) and not is_flag[4]:
        labels = ["x", "y", "z", "u", "v", "w"]
    spare = iter(("flag", "mask"))
    labels += [next(spare, "-") if flag else "-" for flag in is_flag[len(labels) :]]
    if len(labels) > 4:
        notes.append(f"No header: columns taken as {','.join(labels)}; --columns gives other names.")
    return labels


def _varies(column: Floats) -> bool:
    return bool(np.nanmin(column, initial=np.inf) < np.nanmax(column, initial=-np.inf))


def from_columns(name: str, columns: dict[str, Floats], section: Section, options: ReadOptions) -> Recording:
    """Rows of coordinates, components and flags as a recording; a column of times makes several frames."""
    components = roles.components(columns, options)
    x, y = roles.plane(columns, options, lambda label: _varies(columns[label]))
    if not components or not x or not y:
        raise roles.NotAField(
            f"Its columns are {roles.listing(columns)}, and a field needs x, y, u and v. "
            "Name them with --coordinates and --variables, or with --columns."
        )
    if len(components) == 3 and not options.variables:
        u, _, w = (np.nan_to_num(columns[label]).any() for label in components.values())
        if u and not w:  # planar PIV, exported with a column of zeros
            del components["w"]
    placed = np.isfinite(columns[x]) & np.isfinite(columns[y])
    if not placed.all():
        columns = {label: column[placed] for label, column in columns.items()}
    xs, ys, cells = place(columns[x], columns[y])
    size = len(xs) * len(ys)
    if section.size and section.size > size:
        raise FlumecastError(f"Its header promises {section.size} vectors, but it holds {len(cells)}: it is cut short.")

    velocity = np.stack([columns[label] for label in components.values()])
    if (empty := np.isnan(velocity).all(axis=1)).any() and not empty.all():
        raise FlumecastError(f"Its column {list(components.values())[int(empty.argmax())]} has no values.")
    invalid = (np.abs(velocity) > SENTINEL).any(axis=0)
    if section.zero_is_invalid and options.flags != "ignore":
        invalid |= ~velocity.any(axis=0)
    for label in filter(flags.is_flag, columns.keys() - components.values()):
        invalid |= flags.rule(label, columns[label], velocity, options.flags)(columns[label])
    velocity[:, invalid] = np.nan

    clock = roles.coordinate("t", columns, options)
    if clock and len(cells) <= size and _varies(columns[clock]):
        clock = None
    times, frame = np.unique(columns[clock], return_inverse=True) if clock else (np.zeros(1), 0)
    if len(times) * size > 20 * len(cells) or np.bincount(frame * size + cells).max() > 1:
        raise roles.NotAField(
            f"Its {len(cells)} rows repeat points of a {len(ys)} by {len(xs)} grid. A volume cannot be read; "
            "for several frames, name the column of times with --coordinates X,Y,TIME."
        )
    fields = np.full((len(times), len(components), size), np.nan, np.float32)
    for index, component in enumerate(velocity):
        fields[frame, index, cells] = component
    grid = Grid(
        components=tuple(components),
        x=xs,
        y=ys,
        units=tuple(split_unit(label)[1] for label in components.values()),
        length_unit=split_unit(x)[1],
        y_down=section.rows_from_top and bool(columns[y][0] < columns[y][-1]),
    )
    absent = len(times) * size - len(cells)
    notes = [f"{absent} of the grid's points have no row and count as missing."] if absent else []
    stamp = None if section.time is None else np.array([section.time])
    recording = in_memory(name, grid, fields.reshape(-1, *grid.shape), stamp, notes)
    if not clock:
        return recording
    unit = split_unit(clock)[1]
    counted = key(roles.leaf(clock)) in ("frame", "snapshot")
    seconds = SECONDS_IN.get(unit)
    return replace(recording, times=times * (seconds or 1), time_unit=None if counted else "s" if seconds else unit)
