"""Tells most probe logs from PIV data by their first lines, without the readers of fields."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.formats.recognising import recognise
from flumecast.instruments.logs.files import NORTEK_HEADER, read_signature
from flumecast.instruments.logs.tdms import TDMS_SIGNATURE
from flumecast.instruments.tables.table import ENCODING
from flumecast.labels import is_time, key, split_unit

SCREENED_LINES = 4096  # more than one line of any PIV grid has points
FIELD_COLUMNS = 4  # at least: x, y, u and v
LEAST_FILL = 0.05  # of a grid's points that the first rows cover; looser than the readers, which see all rows
EVEN_STEP = 0.3  # relative: steps this close to the usual one are the same step, rounded differently
EVEN_SHARE = 0.7  # of the steps along a grid's lines; the others return to the start of a line

# Wider than the readers' own list, since a wrong guess here only costs the time to ask them.
_COORDINATE_NAME = re.compile(r"(pos|position|coordinate|grid|[ni])?[xyz].*|(lon|lat|points\d|dataarray).*")
_FIELD_HEADER = re.compile(r"\bVARIABLES\s*=|#DaVis|>>\*DATA\*<<", re.I)  # Tecplot, DaVis, Dantec


def could_hold_fields(path: Path) -> bool:
    """False for a probe log that shows no sign of a grid. True leaves the question to the readers."""
    if not path.is_file():
        return True
    signature = read_signature(path)
    if signature.startswith(TDMS_SIGNATURE) or path.suffix.lower() == NORTEK_HEADER:
        return False
    if b"\0" in signature:
        return True
    with path.open(encoding=ENCODING, errors="replace") as file:
        lines = [line.removesuffix("\n") for line in islice(file, SCREENED_LINES)]
    if _FIELD_HEADER.search("\n".join(lines)):
        return True
    try:
        log_format = recognise(lines, path, date_order=None)
        if log_format is None or any(map(_could_name_a_coordinate, log_format.table.labels)):
            return True
        table = log_format.table
        rows = table.parse(log_format.clean(lines[table.start :]), lambda index, why: None)
    except FlumecastError:  # a log's fault, such as the order of its dates; reading it will say so, or options mend it
        return False
    return rows.shape[1] >= FIELD_COLUMNS and _could_be_a_grid(rows[:, :2])


def _could_name_a_coordinate(label: str) -> bool:
    words = split_unit(label)[0].split("/")  # as in x/D, or a group's piv/x
    return not is_time(label) and any(_COORDINATE_NAME.fullmatch(key(word)) for word in words)


def _could_be_a_grid(places: Floats) -> bool:
    """Whether `(row, 2)` values could be the x and y of vectors."""
    places = places[np.isfinite(places).all(axis=1)]
    n_rows = len(places)
    n_x, n_y = (len(np.unique(coordinate)) for coordinate in places.T)
    fills_a_grid = max(n_x, n_y) < n_rows and n_rows >= LEAST_FILL * n_x * n_y
    if fills_a_grid and len(np.unique(places, axis=0)) == n_rows:
        return True
    return n_rows > 1 and any(map(_sweeps_lines, places.T))  # where each row's coordinates are rounded differently


def _sweeps_lines(coordinate: Floats) -> bool:
    """Whether it moves in even steps and then starts again, which time never does."""
    steps = np.diff(coordinate)
    usual = np.median(steps)
    is_even = np.abs(steps - usual) < EVEN_STEP * abs(usual)
    return bool(is_even.mean() >= EVEN_SHARE and (np.sign(steps) == -np.sign(usual)).any())
