"""Gives rows their true spacing where the clock ticks more slowly than they come."""

from itertools import pairwise

import numpy as np

from flumecast.arrays import Floats

WINDOW = 1024  # rows that are fitted at once, with as many on each side
FEWEST_REPEATS = 3  # and this share of the rows: fewer are rows written twice, between which the clock is right
LEAST_REPEATED_SHARE = 0.02
PAUSE = 1.5  # ticks; a longer step is rows that are missing, which no line may smooth over
EVEN_ENOUGH = 2  # ticks between the stamps furthest above and below a line; one is rounding, and one a lost row


class TickSpreader:
    """Rows that come evenly are put on a line. Others are spread evenly within each tick.

    Attributes:
        was_coarse: whether it has ever met such a clock.
        is_stuck: whether the latest stamps repeat, with too few ticks among them to show a spacing.
    """

    def __init__(self) -> None:
        self.was_coarse = False
        self.is_stuck = False
        self._recent: Floats = np.empty(0)

    def spread(self, stamps: Floats) -> Floats:
        """A time for each of the next `stamps`."""
        first = len(self._recent)
        known = np.concatenate((self._recent, stamps))
        self._recent = known[-2 * WINDOW :]
        self.is_stuck = False
        if np.count_nonzero(known[1:] == known[:-1]) < FEWEST_REPEATS:
            return stamps
        t = known.copy()
        for start in range(first, len(known), WINDOW):
            stop = min(start + WINDOW, len(known))
            window_start = max(0, stop - 2 * WINDOW)
            fitted = self._spread_window(known[window_start : stop + WINDOW])
            t[start:stop] = fitted[start - window_start : stop - window_start]
        return t[first:]

    def _spread_window(self, stamps: Floats) -> Floats:
        steps = np.diff(stamps)
        if np.count_nonzero(steps == 0) < max(FEWEST_REPEATS, LEAST_REPEATED_SHARE * len(stamps)):
            return stamps
        self.was_coarse = True
        rises = steps[steps > 0]
        if len(rises) < 2:
            self.is_stuck = True
            return stamps
        tick = float(np.sort(rises)[(len(rises) - 1) // 2])
        breaks = np.flatnonzero((steps > PAUSE * tick) | (steps < 0)) + 1
        return np.concatenate([_spread(stamps[start:stop], tick) for start, stop in pairwise([0, *breaks, None])])


def _spread(stamps: Floats, tick: float) -> Floats:
    """Of a stretch without a pause. A row at which the clock has just ticked is within one spacing of its stamp."""
    steps = np.diff(stamps)
    ticked = np.flatnonzero(steps > 0) + 1
    if steps.all():
        return stamps
    rows = np.arange(len(stamps))
    elapsed = stamps - stamps[0]
    if len(ticked) >= 2:
        centred = ticked - ticked.mean()
        line = rows * (centred @ elapsed[ticked] / (centred @ centred))
        excess = elapsed - line
        if np.ptp(excess) <= EVEN_ENOUGH * tick:
            return np.asarray(stamps[0] + line + excess.max())  # no row was stamped before it was taken
    anchors = [0, *ticked]
    return np.asarray(stamps[0] + np.interp(rows, [*anchors, len(stamps)], [*elapsed[anchors], elapsed[-1] + tick]))
