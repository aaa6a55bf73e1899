"""Mends a clock that is set back or starts again, and single stamps that are garbled."""

from bisect import bisect_right
from statistics import median_low

import numpy as np

from flumecast.arrays import Floats

NEIGHBOURS = 16  # rows on each side of a fault, whose median step is the usual one
JUMP = 10  # usual steps; after a longer one, the next row must tell a pause from a garbled stamp
JITTER = 4  # usual steps; a shorter fall is rows stamped out of order, and shifting for each would add up


class JumpMender:
    """After a fall, time carries on from where it was. `nominal_step` stands in until the rows show their own.

    Attributes:
        shift: what is added to the stamps from now on.
        n_garbled, n_falls: how many single stamps were replaced, and how often the clock was set back.
        n_out_of_order: how many stamps fell a little, and were left so.
    """

    def __init__(self, nominal_step: float, shift: float = 0.0, last: float = -np.inf) -> None:
        self.shift = shift
        self.n_garbled = 0
        self.n_falls = 0
        self.n_out_of_order = 0
        self._nominal_step = nominal_step
        self._recent = np.array([-np.inf, last])
        self._n_rows = 0
        self._shifts = [(-1, shift)]  # each with the first row that it holds for

    def shift_of(self, row: int) -> float:
        """What was added to the stamp of this row, counted from the first."""
        return self._shifts[bisect_right(self._shifts, (row, np.inf)) - 1][1]

    def start_at(self, stamp: float, t: float) -> None:
        """Give the next row, which has this stamp, the time `t`."""
        self.shift = t - stamp
        self._shifts.append((self._n_rows, self.shift))

    def mend(self, stamps: Floats, are_last: bool) -> Floats:
        """Times for the first of `stamps`. The rest cannot be judged yet, and must come again with the next."""
        first = len(self._recent)
        t = np.concatenate((self._recent, stamps + self.shift))
        end = len(t)
        falls = np.flatnonzero(t[first:] < t[first - 1 : -1]) + first
        for row in falls.tolist():
            if row == len(t) - 1 and not are_last:
                end = row
            elif t[row] < t[row - 1]:  # unless mending the row before has mended this
                self._mend_fall(t, row, first)
        if not are_last and end > first and self._is_jump(t, end - 1):
            end -= 1
        self._recent = t[:end][-NEIGHBOURS:]
        self._n_rows += end - first
        return t[first:end]

    def _mend_fall(self, t: Floats, row: int, first: int) -> None:
        """Rows before `first` have gone out, and cannot be changed."""
        step = self._usual_step(t[max(0, row - NEIGHBOURS) : row + NEIGHBOURS])
        before = row - 1
        if row + 1 < len(t) and t[row + 1] >= t[before]:  # this one is too early
            t[row] = min(t[before] + step, (t[before] + t[row + 1]) / 2)
            self.n_garbled += 1
            return
        if before >= first and t[row] >= t[before - 1]:  # the one before is too late
            t[before] = max(t[row] - step, (t[before - 1] + t[row]) / 2)
            self.n_garbled += 1
            return
        if before >= first and self._is_jump(t, before):  # both at once
            t[before] = t[before - 1] + step
            self.n_garbled += 1
        if t[before] - t[row] > JITTER * step:
            added = t[before] + step - t[row]
            t[row:] += added
            self.shift += added
            self._shifts.append((self._n_rows + row - first, self.shift))
            self.n_falls += 1
        else:
            self.n_out_of_order += 1

    def _is_jump(self, t: Floats, row: int) -> bool:
        if t[row - 1] == -np.inf:
            return False
        return bool(t[row] - t[row - 1] > JUMP * self._usual_step(t[max(0, row - NEIGHBOURS) : row]))

    def _usual_step(self, t: Floats) -> float:
        rises = [step for step in np.diff(t[t > -np.inf]).tolist() if step > 0]
        return float(median_low(rises)) if rises else self._nominal_step
