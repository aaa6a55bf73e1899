"""Lets recorded samples out at the pace at which they were taken."""

import time
from collections.abc import Iterator
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.instruments.sources.source import TICK
from flumecast.instruments.track import seconds_per_unit
from flumecast.model.samples.times import Receiver

MOST_AT_ONCE = 256  # samples, so that a replay at full speed still shows progress and can be stopped
UNTIMED_HZ = 25.0  # the pace of a replay whose time is in frames, or in a unit longer than seconds


class Pace:
    """`per_second` is how much of the samples' time passes in a second; 0 lets them out at once."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._origin: tuple[float, float] | None = None  # the steady clock at the first sample, and that one's time

    @classmethod
    def for_model(cls, model: Receiver, speed: float, hz: float | None) -> Self:
        """`hz` samples a second at the model's rate; without it, `speed` times real time."""
        if hz is not None:
            return cls(hz / model.rate)
        has_real_time = model.time_unit is not None and seconds_per_unit(model) <= 1
        return cls(speed if has_real_time else speed * UNTIMED_HZ / model.rate)

    def portions(self, t: Floats) -> Iterator[slice]:
        """Slices of `t`, each when it is due. During a long wait some are empty, so that the caller stays awake."""
        if not len(t):
            return
        if self._origin is None:
            self._origin = (time.perf_counter(), float(t[0]))
        began, first_time = self._origin
        due = began + (t - first_time) / (self._per_second or np.inf)
        start = 0
        while start < len(t):
            time.sleep(min(TICK, max(0, due[start] - time.perf_counter())))
            n_due = int(np.searchsorted(due, time.perf_counter(), "right"))
            stop = min(start + MOST_AT_ONCE, n_due)
            yield slice(start, stop)
            start = stop
