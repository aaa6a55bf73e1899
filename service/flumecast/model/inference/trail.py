"""The recent past of a stream, and reading it by timestamp."""

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.rules import Rules

SPARE_ROWS = 16  # so that a short trail is not copied at every sample
# A feed this much faster than the model's rate is thinned once it has filled this many rows, to bound the memory.
FINEST_ROWS_A_STEP = 16
MOST_UNTHINNED_ROWS = 2**14


class Trail:
    """Timed rows of `shape`, holding at least the last `span` and one row before it. It starts with `first`.

    `step` is the model's own, between samples.
    """

    def __init__(self, shape: tuple[int, ...], span: float, step: float, first: float = np.nan) -> None:
        self._span = span
        self._finest = step / FINEST_ROWS_A_STEP
        self._most_rows = max(MOST_UNTHINNED_ROWS, 2 * span / self._finest)
        self._size = 1
        self._times = np.full(1, -np.inf)
        self._rows = np.full((1, *shape), first)

    @property
    def times(self) -> Floats:
        return self._times[: self._size]

    @property
    def rows(self) -> Floats:
        return self._rows[: self._size]

    def extend(self, t: Floats, rows: Floats) -> None:
        if self._size + len(t) > len(self._times):
            self._make_room(t)
        end = self._size + len(t)
        self._times[self._size : end] = t
        self._rows[self._size : end] = rows
        self._size = end

    def _make_room(self, t: Floats) -> None:
        start = max(int(self.times.searchsorted(t[0] - self._span)) - 1, 0)
        kept_times = self.times[start:]
        kept_rows = self.rows[start:]
        if len(kept_times) > self._most_rows:
            is_last_of_its_interval = np.diff(np.floor(kept_times / self._finest), append=np.inf) > 0
            kept_times = kept_times[is_last_of_its_interval]
            kept_rows = kept_rows[is_last_of_its_interval]
        self._size = len(kept_times)
        capacity = 2 * self._size + len(t) + SPARE_ROWS
        self._times = np.empty(capacity)
        self._rows = np.empty((capacity, *kept_rows.shape[1:]))
        self._times[: self._size] = kept_times
        self._rows[: self._size] = kept_rows


class RunningSum:
    """For each row, the sum of the rows in the `span` up to it."""

    def __init__(self, shape: tuple[int, ...], span: float, step: float) -> None:
        self._span = span
        self._totals = Trail(shape, span, step, first=0.0)

    def add(self, t: Floats, rows: Floats) -> Floats:
        totals: Floats = (rows if len(t) == 1 else rows.cumsum(0)) + self._totals.rows[-1]
        self._totals.extend(t, totals)
        return totals - self._totals.rows.take(self._totals.times.searchsorted(t - self._span) - 1, 0)


def read_at(times: Floats, rows: Floats, wanted: Floats, bridge: float, rules: Rules) -> tuple[Floats, Bools]:
    """`rows` `(sample, channel)` at `wanted` times `(frame, lag)`, and which of those times the samples cover.

    Values are interpolated between samples at most `bridge` apart and are NaN elsewhere.
    """
    same_time = rules.same_time * bridge
    after = times.searchsorted(wanted - same_time)
    after[:, 0] = times.searchsorted(wanted[:, 0])  # the present is never an earlier sample, however fast the feed
    ahead = times.take(after, mode="clip") - wanted
    values = rows.take(after, 0, mode="clip")
    covered: Bools = np.abs(ahead) <= same_time
    if covered.all():
        return values, covered

    between = ~covered
    later = after[between]
    behind = np.where(later > 0, wanted[between] - times[later - 1], np.inf)
    ahead = np.where(later < len(times), ahead[between], np.inf)
    bridged = ahead + behind <= bridge
    share = np.divide(ahead, ahead + behind, out=np.zeros(len(ahead)), where=bridged)[:, None]
    earlier = rows[later - 1]
    following = values[between]
    nearest = np.where((behind < ahead)[:, None], earlier, following)
    covered[between] = bridged | (np.minimum(ahead, behind) <= rules.near_enough * bridge)
    values[between] = np.where(bridged[:, None], following + share * (earlier - following), nearest)
    values[~covered] = np.nan
    return values, covered
