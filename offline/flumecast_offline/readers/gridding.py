"""Puts scattered rows on the grid that their coordinates imply, whatever their order or rounding."""

from functools import lru_cache

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.readers.roles import NotAField

LEAST_FILL = 0.2  # the share of a grid's points that must have a row


def place(x: Floats, y: Floats) -> tuple[tuple[float, ...], tuple[float, ...], Ints]:
    """The grid's ascending x and y, and each row's flat `(y, x)` cell."""
    return _place(x.tobytes(), y.tobytes())


@lru_cache(maxsize=1)  # the frames of a recording share their coordinates
def _place(x_bytes: bytes, y_bytes: bytes) -> tuple[tuple[float, ...], tuple[float, ...], Ints]:
    (xs, column), (ys, row) = _lines(np.frombuffer(x_bytes)), _lines(np.frombuffer(y_bytes))
    if min(len(xs), len(ys)) < 2 or len(row) < LEAST_FILL * len(xs) * len(ys) or len(row) <= max(len(xs), len(ys)):
        raise NotAField(
            f"Its {len(row)} rows lie on no rectangular grid: they have {len(xs)} values of x and {len(ys)} of y. "
            "If other columns hold x and y, name them with --columns or --coordinates."
        )
    return tuple(xs.tolist()), tuple(ys.tolist()), row * len(xs) + column


def _lines(coordinate: Floats) -> tuple[Floats, Ints]:
    """Grid lines and each row's line. Values far closer together than the lines are one line, rounded differently."""
    values, index = np.unique(coordinate, return_inverse=True)
    gaps = np.diff(values)
    ordered = np.sort(gaps)
    for jump in np.flatnonzero(ordered[1:] > 4 * ordered[:-1])[::-1]:
        line = np.append(0, np.cumsum(gaps > ordered[jump]))
        rows = np.bincount(line[index])
        first, last = values[np.diff(line, prepend=-1) > 0], values[np.diff(line, append=len(line)) > 0]
        # A wide gap in the grid is no rounding: there the small steps add up, or every value has a full line of rows.
        narrow = (last - first).max() < 0.3 * ordered[jump + 1]
        if narrow and len(rows) > 1 and (len(rows) > 3 or (last - first).max() < 0.02 * ordered[jump + 1]):
            return np.where(first == last, first, np.bincount(line[index], coordinate) / rows), line[index]
    return values, index
