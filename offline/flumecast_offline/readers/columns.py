"""From named columns, one row a vector, to fields."""

from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.labels import SECONDS_IN, key, split_unit
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.dialects import Section
from flumecast_offline.readers.gridding import place

SENTINEL = 9e9  # TSI writes 9.99e9 for a vector that it has removed


def in_memory(name: str, grid: Grid, fields: Floats, times: Floats | None, notes: list[str]) -> Recording:
    """A recording of fields at times in seconds, or numbered."""
    numbers = np.arange(float(len(fields)))
    unit = None if times is None else "s"
    return Recording(name, grid, numbers if times is None else times, unit, lambda a, b: fields[a:b].copy(), (*notes,))


def varies(column: Floats) -> bool:
    return bool(np.nanmin(column, initial=np.inf) < np.nanmax(column, initial=-np.inf))


def from_columns(name: str, columns: dict[str, Floats], section: Section, options: ReadOptions) -> Recording:
    """Rows of coordinates, components and flags as a recording; a column of times makes several frames."""
    components = roles.components(columns, options)
    x, y = roles.plane(columns, options, lambda label: varies(columns[label]))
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
    np.copyto(velocity, np.nan, where=invalid)

    clock = roles.coordinate("t", columns, options)
    if clock and len(cells) <= size and varies(columns[clock]):
        clock = None
    times, frame = np.unique(columns[clock], return_inverse=True) if clock else (np.zeros(1), 0)
    cells = frame * size + cells
    if len(times) * size > 20 * len(cells) or np.bincount(cells).max() > 1:
        raise roles.NotAField(
            f"Its {len(cells)} rows repeat points of a {len(ys)} by {len(xs)} grid. A volume cannot be read; "
            "for several frames, name the column of times with --coordinates X,Y,TIME."
        )
    fields = np.full((len(components), len(times) * size), np.nan, np.float32)
    for field, component in zip(fields, velocity, strict=True):
        field[cells] = component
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
    recording = in_memory(name, grid, fields.reshape(len(fields), -1, len(ys), len(xs)).swapaxes(0, 1), stamp, notes)
    if not clock:
        return recording
    unit = split_unit(clock)[1]
    counted = key(roles.leaf(clock)) in ("frame", "snapshot")
    seconds = SECONDS_IN.get(unit)
    return replace(recording, times=times * (seconds or 1), time_unit=None if counted else "s" if seconds else unit)


def guess_labels(values: Floats, notes: list[str]) -> list[str]:
    """Without a header: x, y, u, v, and any later column of nothing but 0, 1 and -1 is a flag."""
    if values.shape[1] < 4:
        raise roles.NotAField(f"It has {values.shape[1]} columns, and a field needs x, y, u and v.")
    is_flag = [np.isin(column, (-1, 0, 1)).all() for column in values.T]
    labels = ["x", "y", "u", "v"]
    if values.shape[1] > 5 and not varies(values[:, 2]) and not is_flag[4]:
        labels = ["x", "y", "z", "u", "v", "w"]
    spare = iter(("flag", "mask"))
    labels += [next(spare, "-") if flag else "-" for flag in is_flag[len(labels) :]]
    if labels[4:5] == ["-"] and np.isin(values[:, 4], range(-4, 5)).all() and np.median(values[:, 4]) == 1:
        labels[4] = "valid"  # PIVlab's vector type or TSI's CHC
    if len(labels) > 4:
        notes.append(f"No header: columns taken as {','.join(labels)}; --columns gives other names.")
    return labels
