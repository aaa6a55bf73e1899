"""Lets recorded samples out at the pace at which they were taken."""

import time
from collections.abc import Iterator

import numpy as np

from flumecast.arrays import Floats

LONGEST_SLEEP = 0.1
MOST_AT_ONCE = 256


class Pace:
    """`per_second` is how much of the samples' time passes in a second; 0 lets them out at once."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._origin: tuple[float, float] | None = None

    def portions(self, t: Floats) -> Iterator[slice]:
        """Slices of `t`, each when it is due. During a long wait some are empty, so that the caller stays awake."""
        if not len(t):
            return
        self._origin = self._origin or (time.monotonic(), float(t[0]))
        began, first = self._origin
        due = began + (t - first) / (self._per_second or np.inf)
        done = 0
        while done < len(t):
            time.sleep(min(LONGEST_SLEEP, max(0, due[done] - time.monotonic())))
            upto = min(done + MOST_AT_ONCE, int(np.searchsorted(due, time.monotonic(), "right")))
            yield slice(done, upto)
            done = upto
