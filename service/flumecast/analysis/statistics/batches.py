"""Confidence intervals that count correlation in time, from sums over a few consecutive batches of frames.

The error of an average is the signal's power at the lowest frequencies. So the batches are weighted by a few slow
cosines, each of which gives an independent sample of that error, and Student's t allows for their being few.
"""

from collections.abc import Callable, Sequence

import numpy as np

from flumecast.arrays import Floats

CONFIDENCE = 0.95
NORMAL_QUANTILE = 1.959964  # standard errors that give that confidence, where they are known exactly
MOST_BATCHES = 32  # neighbours are then joined, so a run of any length has 16 to 32
MOST_COSINES = 8  # more would narrow the interval by under a tenth, and reach frequencies with less power
FEWEST_COSINES = 3
FLAT = 0.6  # a cosine is used if the signal has this share of its lowest frequency's power there
MOST_CORRELATION = 0.9  # between neighbouring batches; so few cannot tell a higher one

type Sums[Key] = dict[Key, Floats]


class Batches[Key]:
    """Sums of any kind, each under its key. They do not depend on how the frames were cut into blocks."""

    def __init__(self) -> None:
        self.frames = 0
        self._size = 1  # frames in a batch
        self._sums: list[Sums[Key]] = []
        self._durations: list[float] = []

    def add(self, durations: Floats, sums_of: Callable[[slice], Sums[Key]]) -> None:
        """The next frames. `sums_of(rows)` gives new arrays: the sums of those rows, weighted by their `durations`."""
        start = 0
        while start < len(durations):
            if self.frames == self._size * MOST_BATCHES:
                self._join_neighbours()
            if self.frames % self._size == 0:
                self._sums.append({})
                self._durations.append(0.0)
            rows = slice(start, min(len(durations), start + self._size - self.frames % self._size))
            _add_to(self._sums[-1], sums_of(rows))
            self._durations[-1] += float(durations[rows].sum())
            self.frames += rows.stop - start
            start = rows.stop

    def total(self) -> Sums[Key]:
        """Of all frames."""
        return self._weighted(np.ones(len(self._sums)))

    def correlation(self, of_sums: Callable[[Sums[Key]], Floats]) -> float:
        """Between neighbouring batches, of the numbers that `of_sums` picks, each counting by its variance."""
        durations = np.array(self._durations)[:, None]
        sums = np.array([of_sums(batch).ravel() for batch in self._sums])
        departures = sums - durations * sums.sum(0) / durations.sum()
        found = float(np.vdot(departures[1:], departures[:-1]) / (np.vdot(departures, departures) or 1))
        return float(np.clip(found + (1 + 3 * found) / len(sums), 0, MOST_CORRELATION))  # few batches understate it

    def wobbles(self, correlation: float) -> list[Sums[Key]]:
        """Sums that differ from zero as `total` may from its expectation. None if the frames are too few to tell."""
        n_batches = len(self._sums)
        if n_batches <= FEWEST_COSINES:
            return []
        orders = np.arange(1, 1 + min(MOST_COSINES, n_batches - 1))
        power = (1 - correlation) ** 2 / (1 - 2 * correlation * np.cos(np.pi * orders / n_batches) + correlation**2)
        count = max(FEWEST_COSINES, int((power >= FLAT).sum()))
        durations = np.array(self._durations)
        middles = (durations.cumsum() - durations / 2) / durations.sum()
        return [self._weighted(np.sqrt(2 / power[i]) * np.cos(np.pi * orders[i] * middles)) for i in range(count)]

    def _weighted(self, factors: Floats) -> Sums[Key]:
        combined: Sums[Key] = {}
        for factor, batch in zip(factors, self._sums, strict=True):
            _add_to(combined, {key: factor * sums for key, sums in batch.items()})
        return combined

    def _join_neighbours(self) -> None:
        for first, second in zip(self._sums[::2], self._sums[1::2], strict=True):
            _add_to(first, second)
        self._sums = self._sums[::2]
        self._durations = np.add(self._durations[::2], self._durations[1::2]).tolist()
        self._size *= 2


def half_width(departures: Sequence[Floats], like: Floats) -> Floats:
    """Of the interval about a statistic, from its change under each of the `wobbles`. NaN if there are none."""
    from scipy.special import stdtrit

    if not len(departures):
        return np.full_like(like, np.nan)
    mean_square = sum(np.square(departure) for departure in departures) / len(departures)
    return np.asarray(float(stdtrit(len(departures), (1 + CONFIDENCE) / 2)) * np.sqrt(mean_square))


def of_variance(half_width: Floats, size: Floats) -> Floats:
    """For a variance of this `size`, whose error is skewed: the longer arm of the interval about its logarithm."""
    relative = np.minimum(half_width / np.where(size > 0, size, np.inf), 1)
    return np.asarray(half_width * (1 + relative / 2 + relative**2 / 6))


def _add_to[Key](sums: Sums[Key], more: Sums[Key]) -> None:
    for key, values in more.items():
        if key in sums:
            sums[key] += values
        else:
            sums[key] = values
