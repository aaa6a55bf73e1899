"""What the numbers in file names say about a series of frames."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats


def family(path: Path) -> str:
    """What the names of a series' files have in common."""
    return re.sub(r"[0-9]+", "#", path.name.lower())


def frame_numbers(paths: list[Path]) -> Floats:
    """Frame numbers from the one number that counts up in the names, in its usual step; else 0, 1, 2."""
    columns = _varying(paths)
    # An image pair's two numbers move together; a date and a time of day do not.
    if columns and all(np.ptp(column - columns[0]) == 0 for column in columns):
        steps = np.diff(columns[0])
        step = steps[steps > 0].min(initial=np.inf)
        if (steps >= 0).all() and not (steps % step).any() and (step == 1 or np.median(steps) == step):
            return np.asarray((columns[0] - columns[0][0]) / step)
    return np.arange(float(len(paths)))


def runs(paths: list[Path]) -> list[slice]:
    """Names such as run1_001 ... run2_001 are separate runs: their last number starts again."""
    columns = _varying(paths)
    if len(columns) > 1:
        counter = columns[-1]
        steps = np.diff(counter)
        starts = [0, *(np.flatnonzero(steps < 0) + 1)]
        is_time_of_day = counter.max() in (59, 999) and counter.min() == 0
        if len(set(counter[starts])) == 1 and np.median(steps) == 1 and not is_time_of_day:
            return [slice(*ends) for ends in pairwise([*starts, len(paths)])]
    return [slice(None)]


def _varying(paths: list[Path]) -> list[Floats]:
    numbers = [[float(digits) for digits in re.findall(r"[0-9]+", path.name)] for path in paths]
    if len({len(row) for row in numbers}) > 1:
        return []
    return [np.array(column) for column in zip(*numbers, strict=True) if len(set(column)) > 1]
