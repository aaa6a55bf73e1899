"""Names for the columns of a table that has no header."""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.readers.columns.gridding import varies
from flumecast_offline.readers.errors import NotAField

FEWEST_COLUMNS = 4  # x, y, u and v
SKIPPED = "-"


def guess_labels(table: Floats) -> list[str]:
    """Of `table` `(row, column)`: x, y, u, v, and any later column of nothing but 0, 1 and -1 is a flag."""
    columns = table.T
    if len(columns) < FEWEST_COLUMNS:
        raise NotAField(f"It has {len(columns)} columns, and a field needs x, y, u and v.")
    is_stereo = len(columns) > 5 and not varies(columns[2]) and not _is_flag(columns[4])
    labels = list("xyzuvw" if is_stereo else "xyuv")
    flag_names = iter(("flag", "mask"))
    for column in columns[len(labels) :]:
        labels.append(next(flag_names, SKIPPED) if _is_flag(column) else SKIPPED)
    if labels[4:5] == [SKIPPED] and _is_vector_type(columns[4]):
        labels[4] = "valid"
    return labels


def _is_flag(column: Floats) -> bool:
    return bool(np.isin(column, (-1, 0, 1)).all())


def _is_vector_type(column: Floats) -> bool:
    """PIVlab's vector type or TSI's CHC: small whole numbers, mostly 1."""
    return bool(np.isin(column, range(-4, 5)).all() and np.median(column) == 1)
