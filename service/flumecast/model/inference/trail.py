"""The recent past of a stream, and reading it by timestamp."""

import numpy as np

from flumecast.arrays import Bools, Floats

# As shares of the bridge: a sample this near a wanted time is that time's value, or serves if none can be interpolated.
SAME_TIME, NEAR_ENOUGH = 0.004, 0.03


class Trail:
    """Timed rows, holding at least the last `span` and one row before it."""

    def __init__(self, shape: tuple[int, ...], span: float, first: float = np.nan) -> None:
        self._span, self._size = span, 1
        self._times, self._rows = np.full(1, -np.inf), np.full((1, *shape), first)

    @property
    def times(self) -> Floats:
        return self._times[: self._size]

    @property
    def rows(self) -> Floats:
        return self._rows[: self._size]

    def extend(self, t: Floats, rows: Floats) -> None:
        if self._size + len(t) > len(self._times):
            start = max(int(self.times.searchsorted(t[0] - self._span)) - 1, 0)
            old_times, old_rows = self.times[start:], self.rows[start:]
            self._size = len(old_times)
            capacity = 2 * self._size + len(t) + 16
            self._times, self._rows = np.empty(capacity), np.empty((capacity, *rows.shape[1:]))
            self._times[: self._size], self._rows[: self._size] = old_times, old_rows
        end = self._size + len(t)
        self._times[self._size : end], self._rows[self._size : end] = t, rows
        self._size = end


class RunningSum:
    """For each row, the sum of the rows in the `span` up to it."""

    def __init__(self, shape: tuple[int, ...], span: float) -> None:
        self._span, self._totals = span, Trail(shape, span, first=0.0)

    def add(self, t: Floats, rows: Floats) -> Floats:
        totals: Floats = (rows if len(t) == 1 else rows.cumsum(0)) + self._totals.rows[-1]
        self._totals.extend(t, totals)
        return totals - self._totals.rows.take(self._totals.times.searchsorted(t - self._span) - 1, 0)


def read_at(times: Floats, rows: Floats, wanted: Floats, bridge: float) -> tuple[Floats, Bools]:
    """`rows` `(sample, channel)` at `wanted` times `(frame, lag)`, and which of those times the samples cover.

    Values are interpolated between samples at most `bridge` apart and are NaN elsewhere.
    """
    after = times.searchsorted(wanted - SAME_TIME * bridge)
    after[:, 0] = times.searchsorted(wanted[:, 0])  # the present is never an earlier sample, however fast the feed
    ahead = times.take(after, mode="clip") - wanted
    values = rows.take(after, 0, mode="clip")
    covered: Bools = np.abs(ahead) <= SAME_TIME * bridge
    if covered.all():
        return values, covered
    between = ~covered
    later, ahead = after[between], ahead[between]
    behind = np.where(later > 0, wanted[between] - times[later - 1], np.inf)
    ahead = np.where(later < len(times), ahead, np.inf)
    bridged = ahead + behind <= bridge
    share = np.where(bridged, ahead / np.where(bridged, ahead + behind, np.inf), 0)[:, None]
    earlier, following = rows[later - 1], values[between]
    nearest = np.where((behind < ahead)[:, None], earlier, following)
    covered[between] = bridged | (np.minimum(ahead, behind) <= NEAR_ENOUGH * bridge)
    values[between] = np.where(bridged[:, None], following + share * (earlier - following), nearest)
    values[~covered] = np.nan
    return values, covered
