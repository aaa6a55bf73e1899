"""Puts scattered rows on the grid that their coordinates imply, whatever their order or rounding."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.readers.errors import NotAField

LEAST_FILL = 0.2  # the share of a grid's points that must have a row
SPACING_OVER_ROUNDING = 4  # a gap so many times the next smaller one may be where rounding ends and spacing begins
WIDEST_LINE = 0.3  # of the spacing: how far the values of one grid line may spread
FEW_LINES = 3  # so few may as well be separate patches of a finer grid,
WIDEST_OF_FEW_LINES = 0.02  # and so must be this much narrower


class GriddedRows(NamedTuple):
    """A grid's ascending lines, and where on it each row of a table lies."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    points: Ints  # (row,), flat indices into (y, x)


def varies(column: Floats) -> bool:
    """Whether it has two different values, NaN apart."""
    return bool(np.nanmin(column, initial=np.inf) < np.nanmax(column, initial=-np.inf))


def place_on_grid(x: Floats, y: Floats) -> GriddedRows:
    """From each row's coordinates, in float64. Rows that lie on no rectangular grid are refused."""
    return _place_on_grid(x.tobytes(), y.tobytes())


@lru_cache(maxsize=1)  # the frames of a recording share their coordinates
def _place_on_grid(x_bytes: bytes, y_bytes: bytes) -> GriddedRows:
    x, x_index = _grid_lines(np.frombuffer(x_bytes))
    y, y_index = _grid_lines(np.frombuffer(y_bytes))
    rows = len(x_index)
    if min(len(x), len(y)) < 2 or rows < LEAST_FILL * len(x) * len(y) or rows <= max(len(x), len(y)):
        raise NotAField(
            f"Its {rows} rows lie on no rectangular grid: they have {len(x)} values of x and {len(y)} of y. "
            "If other columns hold x and y, name them with `columns=` or `coordinates=`."
        )
    return GriddedRows(tuple(x.tolist()), tuple(y.tolist()), y_index * len(x) + x_index)


def _grid_lines(coordinate: Floats) -> tuple[Floats, Ints]:
    """Grid lines and each row's line. Values far closer together than the lines are one line, rounded differently."""
    values, value_of_row = np.unique(coordinate, return_inverse=True)
    gaps = np.diff(values)
    sorted_gaps = np.sort(gaps)
    jumps = np.flatnonzero(sorted_gaps[1:] > SPACING_OVER_ROUNDING * sorted_gaps[:-1])
    for jump in jumps[::-1]:
        rounding, spacing = sorted_gaps[jump : jump + 2]
        line_of_value = np.append(0, np.cumsum(gaps > rounding))
        lowest = values[np.diff(line_of_value, prepend=-1) > 0]
        highest = values[np.diff(line_of_value, append=len(values)) > 0]
        # A wide gap in the grid is no rounding: there the small steps add up to wide lines.
        widest = WIDEST_LINE if len(lowest) > FEW_LINES else WIDEST_OF_FEW_LINES
        if len(lowest) > 1 and (highest - lowest).max() < widest * spacing:
            line_of_row = line_of_value[value_of_row]
            means = np.bincount(line_of_row, coordinate) / np.bincount(line_of_row)
            return np.where(lowest == highest, lowest, means), line_of_row
    return values, value_of_row
