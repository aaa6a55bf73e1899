"""Faults that one channel shows by itself: spikes and stuck values."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.tensors import Statistics
from flumecast.model.estimates import Health

PREDECESSORS, MOST_STEPS = 3, 4


def jumps(t: Floats, values: Floats, step: float) -> Floats:
    """For all rows but the first three, the median distance to the three before; NaN if those are too long ago.

    The median lets the sample after a spike pass, and a real step after two samples. Samples more than `step` apart
    may differ by more, in proportion.
    """
    now, steps = values[PREDECESSORS:], (t[PREDECESSORS:] - t[:-PREDECESSORS]) / (PREDECESSORS * step)
    a, b, c = np.abs(now - values[2:-1]), np.abs(now - values[1:-2]), np.abs(now - values[:-3])
    median: Floats = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return median / np.where(steps > MOST_STEPS, np.nan, np.maximum(steps, 1))[:, None]


class Screen:
    """Passes whatever is plausible in any of the model's conditions."""

    def __init__(self, conditions: Sequence[Statistics], memory: Memory, step: float) -> None:
        self._low = np.min([s.centre - s.reach * s.deviation for s in conditions], 0)
        self._high = np.max([s.centre + s.reach * s.deviation for s in conditions], 0)
        self._jump = np.max([s.jump * s.deviation for s in conditions], 0)
        self._memory, self._step = memory, step
        self._t, self._values = np.full(PREDECESSORS, -np.inf), np.full((PREDECESSORS, len(self._low)), np.nan)
        self._changed = np.full(len(self._low), -np.inf)

    def health(self, t: Floats, values: Floats) -> Ints:
        times, trail = np.concatenate((self._t, t)), np.concatenate((self._values, values))
        self._t, self._values = times[-PREDECESSORS:], trail[-PREDECESSORS:]
        health = np.isnan(values).view(np.uint8)  # Health.MISSING is 1
        health[(values < self._low) | (values > self._high)] = Health.DISAGREES
        health[jumps(times, trail, self._step) > self._jump] = Health.SPIKE
        repeats = values == trail[PREDECESSORS - 1 : -1]
        if repeats.any():
            repeats &= (t - times[PREDECESSORS - 1 : -1] <= self._memory.stuck / 3)[:, None]
            changed = np.maximum.accumulate(np.where(repeats, self._changed, t[:, None]))
            health[t[:, None] - changed >= self._memory.stuck] = Health.STUCK
            self._changed = changed[-1]
        else:
            self._changed.fill(t[-1])
        return health
