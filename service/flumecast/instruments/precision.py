"""Whether float32, in which samples are sent and recorded, can tell a channel's fluctuation from its mean."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast.model.samples.numbers import LEAST_FLOAT32_STEPS, round_reference

FEWEST_VALUES = 20  # fewer do not show how far a channel moves
MOST_ROUNDING = 1 / (LEAST_FLOAT32_STEPS * 12**0.5)  # of the r.m.s. fluctuation; rounding is spread evenly over a step
STEADY = 1e-12  # of the mean: a channel that moves less only shows the rounding of float64


class RoundingWatch:
    """Compares some channels' values with their float32 copies, until each has moved far enough to be safe."""

    def __init__(self, source: str, channels: Sequence[Channel], offsets: Sequence[float]) -> None:
        self._source = source
        self._channels = channels
        self._offsets = offsets
        self._watched = np.array([channel.role.is_sensing for channel in channels])
        self._origin = np.full(len(channels), np.nan)  # each one's first value, which keeps the sums exact
        self._count = np.zeros(len(channels))
        self._sums = np.zeros((2, len(channels)))  # of the values, and of their rounding errors
        self._squares = np.zeros((2, len(channels)))

    def add(self, exact: Floats, rounded: Floats) -> None:
        """More rows `(row, channel)`, before and after the cast. `rounded` is NaN where a value is missing."""
        if not self._watched.any():
            return
        present = ~np.isnan(rounded)
        exact = np.where(present, exact, np.nan)
        self._origin = np.where(np.isnan(self._origin), exact[present.argmax(0), range(exact.shape[1])], self._origin)
        first_error = self._origin.astype(np.float32) - self._origin
        terms = np.nan_to_num([exact - self._origin, rounded - exact - first_error])
        self._count += present.sum(0)
        self._sums += terms.sum(1)
        self._squares += np.square(terms).sum(1)
        fluctuation, rounding = self._deviations()
        self._watched &= (self._count < FEWEST_VALUES) | (rounding >= MOST_ROUNDING * fluctuation)

    def loss(self) -> str | None:
        """If the rows so far have lost a fluctuation, the cause and the remedy."""
        if not self._watched.any():
            return None
        fluctuation, _ = self._deviations()
        mean = self._origin + self._sums[0] / np.maximum(self._count, 1)
        is_lost = self._watched & (self._count >= FEWEST_VALUES) & (fluctuation > STEADY * np.abs(mean))
        lost = np.flatnonzero(is_lost).tolist()
        if not lost:
            return None
        remedies = [
            f'"{self._channels[index].name}={round_reference(self._offsets[index] - mean[index], fluctuation[index])}"'
            for index in lost
        ]
        first = lost[0]
        return (
            f"{self._source}: {self._channels[first].name} varies by {fluctuation[first]:.2g} around "
            f"{round_reference(mean[first], fluctuation[first])}, but samples are held as float32, whose steps there "
            f"are {abs(np.spacing(np.float32(mean[first]))):.2g}. Take the mean off first, as with "
            f"`offset=[{', '.join(remedies)}]`. A model needs the same offset in training and in every later log."
        )

    def _deviations(self) -> Floats:
        """`(2, channel)`: of the values, and of their rounding errors."""
        count = np.maximum(self._count, 1)
        return np.asarray(np.sqrt(np.maximum(self._squares / count - (self._sums / count) ** 2, 0)))
