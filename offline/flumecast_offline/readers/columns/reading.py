"""From named columns to a recording."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError, listing
from flumecast.field_options import ReadOptions
from flumecast.labels import SECONDS_IN, key, split_unit
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording, held_recording
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.columns.gridding import GriddedRows, place_on_grid, varies
from flumecast_offline.readers.errors import NotAField

REMOVED = 9e9  # TSI writes 9.99e9 for a vector that it has removed
MOST_POINTS_A_ROW = 20  # where frames would be emptier than this, the column of times does not tell frames apart

Columns = dict[str, Floats]


@dataclass(frozen=True)
class HeaderFacts:
    """What a program's header says about the rows below it."""

    points: int | None = None  # the number of grid points that it promises
    time: float | None = None  # seconds
    zero_is_invalid: bool = False
    rows_from_top: bool = False  # rows follow the picture downwards, which shows the direction of y


def read_columns(name: str, columns: Columns, header: HeaderFacts, options: ReadOptions) -> Recording:
    """Rows of coordinates, components and flags as a recording; a column of times makes several frames."""
    components, x, y = _field_labels(columns, options)
    has_place = np.isfinite(columns[x]) & np.isfinite(columns[y])
    if not has_place.all():
        columns = {label: column[has_place] for label, column in columns.items()}
    rows = place_on_grid(columns[x], columns[y])
    x_unit, y_unit = (split_unit(label)[1] for label in (x, y))
    grid = Grid(
        components=tuple(components),
        x=rows.x,
        y=rows.y,
        units=tuple(split_unit(label)[1] for label in components.values()),
        length_unit=x_unit,
        y_unit="" if y_unit == x_unit else y_unit,
        y_down=header.rows_from_top and bool(columns[y][0] < columns[y][-1]),
    )
    count = len(rows.points)
    if header.points and header.points > grid.n_points:
        raise FlumecastError(f"Its header promises {header.points} vectors, but it holds {count}: it is cut short.")
    vectors = _valid_vectors(columns, list(components.values()), header, options)

    clock = roles.coordinate("t", columns, options)
    if clock and (count > grid.n_points or not varies(columns[clock])):  # else each vector has a time of its own
        stamps, frame_of_row = np.unique(columns[clock], return_inverse=True)
        fields = _scatter(vectors, rows, frame_of_row, frames=len(stamps))
        times, time_unit = _clock_times(clock, stamps)
    else:
        fields = _scatter(vectors, rows, 0, frames=1)
        times = None if header.time is None else np.array([header.time])
        time_unit = "s"
    absent = len(fields) * grid.n_points - count
    notes = [f"{absent} of the grid's points have no row and count as missing."] if absent else []
    return held_recording(name, grid, fields, times=times, time_unit=time_unit, notes=notes)


def _field_labels(columns: Columns, options: ReadOptions) -> tuple[dict[str, str], str, str]:
    """The labels of the components by their names, and those of x and y."""
    components = roles.components(columns, options)
    x, y = roles.plane(columns, options, varies=lambda label: varies(columns[label]))
    if not components or not x or not y:
        raise NotAField(
            f"Its columns are {listing(columns)}, and a field needs x, y, u and v. "
            "Name them with `coordinates=` and `variables=`, or with `columns=`."
        )
    if len(components) == 3 and not options.variables:
        has_u, _, has_w = (np.nan_to_num(columns[label]).any() for label in components.values())
        if has_u and not has_w:  # planar PIV, exported with a column of zeros
            del components["w"]
    return components, x, y


def _valid_vectors(columns: Columns, components: list[str], header: HeaderFacts, options: ReadOptions) -> Floats:
    """`(component, row)`, NaN where a vector is marked in any way as invalid."""
    vectors = np.stack([columns[label] for label in components])
    empty = np.isnan(vectors).all(axis=1)
    if empty.any() and not empty.all():
        raise FlumecastError(f"Its column {components[int(empty.argmax())]} has no values.")
    invalid = (np.abs(vectors) > REMOVED).any(axis=0)
    if header.zero_is_invalid and options.flags != "ignore":
        invalid |= ~vectors.any(axis=0)
    for label, column in columns.items():
        if flags.is_flag(label) and label not in components:
            rejects = flags.rule(label, column, vectors, options.flags)
            invalid |= rejects(column)
    np.copyto(vectors, np.nan, where=invalid)
    return vectors


def _scatter(vectors: Floats, rows: GriddedRows, frame_of_row: Ints | int, frames: int) -> Floats:
    """`(frame, component, y, x)`, NaN where there is no row."""
    ny, nx = len(rows.y), len(rows.x)
    places = frame_of_row * ny * nx + rows.points
    if frames * ny * nx > MOST_POINTS_A_ROW * len(places) or np.bincount(places).max() > 1:
        raise NotAField(
            f"Its {len(places)} rows repeat points of a {ny} by {nx} grid. A volume cannot be read; "
            'for several frames, name the column of times with `coordinates=["X", "Y", "TIME"]`.'
        )
    fields = np.full((len(vectors), frames * ny * nx), np.nan, np.float32)
    for field, component in zip(fields, vectors, strict=True):
        field[places] = component
    return fields.reshape(len(vectors), frames, ny, nx).swapaxes(0, 1)


def _clock_times(label: str, stamps: Floats) -> tuple[Floats | None, str | None]:
    """A recording's `times` and `time_unit`, from the values of its column of times."""
    unit = split_unit(label)[1]
    times = stamps * SECONDS_IN.get(unit, 1)
    if key(roles.leaf(label)) in ("frame", "snapshot"):
        return times, None
    return times, "s" if unit in SECONDS_IN else unit
