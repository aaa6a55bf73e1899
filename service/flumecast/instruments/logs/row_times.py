"""The time of each row of one file: as it is written, or by counting."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.instruments.logs.columns import ColumnRoles
from flumecast.instruments.tables.dates import DAY
from flumecast.labels import SECONDS_IN


class RowTimes:
    """Rows without times are counted from `start`, at `rate` a second if that is known."""

    def __init__(self, roles: ColumnRoles, start: float, rate: float | None) -> None:
        self._roles = roles
        self._start = start
        self._rate = rate or 1
        self._last_row_number = -1.0
        self._last_counter = np.nan
        self._last_time_of_day = np.nan
        self._last_midnight = 0.0

    def of(self, values: Floats) -> Floats:
        """For the next rows `(row, column)`, of which there is at least one."""
        if self._roles.time:
            return self._written_times(values)
        return self._start + self._row_numbers(values) / self._rate

    def _written_times(self, values: Floats) -> Floats:
        roles = self._roles
        t: Floats = values[:, roles.time].sum(axis=1) * SECONDS_IN.get(roles.time_unit, 1.0)
        if roles.is_dated and t.max() < DAY:  # times of day start again at midnight
            starts_a_day = np.diff(t, prepend=self._last_time_of_day) < -DAY / 2
            midnights = self._last_midnight + DAY * np.cumsum(starts_a_day)
            self._last_time_of_day = t[-1]
            self._last_midnight = midnights[-1]
            t = t + midnights
        return t

    def _row_numbers(self, values: Floats) -> Floats:
        steps = np.ones(len(values))
        if self._roles.counter is not None:  # a jump shows lost rows; a fall is the counter starting again
            counter = values[:, self._roles.counter]
            jumps = np.diff(counter, prepend=self._last_counter)
            self._last_counter = counter[-1]
            steps = np.where(jumps > 0, jumps, 1)
        numbers: Floats = self._last_row_number + np.cumsum(steps)
        self._last_row_number = numbers[-1]
        return numbers
