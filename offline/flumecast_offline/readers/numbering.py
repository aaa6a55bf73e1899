"""What the numbers in file names say about a series of frames."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats

_CLOCK_MAXIMA = (59, 999)  # where the seconds or milliseconds of a time of day start again


def natural(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name.lower()))]


def frame_numbers(paths: list[Path]) -> Floats:
    """Frame numbers from the one number that counts up in the names, in its usual step; else 0, 1, 2."""
    counters = _varying_numbers(paths)
    # An image pair's two numbers move together; a date and a time of day do not.
    if counters and all(np.ptp(counter - counters[0]) == 0 for counter in counters):
        counter = counters[0]
        steps = np.diff(counter)
        step = steps[steps > 0].min(initial=np.inf)
        in_whole_steps = (steps >= 0).all() and not (steps % step).any()
        if in_whole_steps and (step == 1 or np.median(steps) == step):
            return np.asarray((counter - counter[0]) / step)
    return np.arange(float(len(paths)))


def runs(paths: list[Path]) -> list[slice]:
    """Names such as run1_001 ... run2_001 are separate runs: their last number starts again."""
    counters = _varying_numbers(paths)
    if len(counters) > 1:
        counter = counters[-1]
        steps = np.diff(counter)
        starts = [0, *(np.flatnonzero(steps < 0) + 1)]
        is_time_of_day = counter.max() in _CLOCK_MAXIMA and counter.min() == 0
        if len(set(counter[starts])) == 1 and np.median(steps) == 1 and not is_time_of_day:
            return [slice(start, stop) for start, stop in pairwise([*starts, len(paths)])]
    return [slice(None)]


def _varying_numbers(paths: list[Path]) -> list[Floats]:
    """For each number in the names that is not always the same, its value in each name."""
    numbers = [[float(digits) for digits in re.findall(r"[0-9]+", path.name)] for path in paths]
    if len({len(in_name) for in_name in numbers}) > 1:
        return []
    return [np.array(values) for values in zip(*numbers, strict=True) if len(set(values)) > 1]
