"""Times rows as they arrive, for instruments that share no clock."""

import numpy as np

from flumecast.arrays import Floats

LONGEST_BURST = 0.1  # seconds over which rows that arrive together are spread
LEAST_SPACING = 1e-6  # seconds between such rows, since times must rise


class ArrivalClock:
    """Counts from `first_time`, in a unit that is `seconds_per_unit` long. One serves all sources."""

    def __init__(self, first_time: float, seconds_per_unit: float) -> None:
        self._first_time = first_time
        self._seconds_per_unit = seconds_per_unit
        self._origin: float | None = None
        self._last = 0.0

    def stamp(self, count: int, arrival: float) -> Floats:
        """Times for rows that came together. `arrival` is in seconds, on a steady clock."""
        if self._origin is None:
            self._origin = arrival - (LONGEST_BURST if count > 1 else 0)
            self._last = -LEAST_SPACING
        elapsed = arrival - self._origin
        start = max(self._last, elapsed - LONGEST_BURST)
        self._last = max(elapsed, start + LEAST_SPACING * count)
        return self._first_time + np.linspace(start, self._last, count + 1)[1:] / self._seconds_per_unit
