"""How much time each frame stands for, so that unevenly spaced samples are weighted by time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flumecast.arrays import Floats

NEIGHBOURS = 4  # intervals on either side, by which one is judged
CONTEXT = NEIGHBOURS + 1  # frames on either side that a duration depends on
PAUSE = 6  # times its neighbours' length; random arrivals, as an LDA's, give such an interval once in 200


def durations(t: Floats, lone: float) -> Floats:
    """Half the time to the frame before, and half that to the next. A single frame lasts for `lone`.

    A pause is not sampling: it counts as long as the intervals around it. Evenly spaced frames all last equally long.
    """
    if len(t) < 2:
        return np.full(len(t), lone)
    intervals = np.diff(t)
    around = np.delete(sliding_window_view(np.pad(intervals, NEIGHBOURS), 2 * NEIGHBOURS + 1), NEIGHBOURS, 1)
    around.sort()
    usual = around[:, -2]  # the longest may be another pause
    usual = np.where(usual > 0, usual, intervals.min())
    intervals = np.where(intervals > PAUSE * usual, usual, intervals)
    sides = np.pad(intervals, 1, "edge")
    return (sides[:-1] + sides[1:]) / 2
