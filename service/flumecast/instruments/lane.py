"""One track's rows in the model's time and units, waiting to be merged with the others'."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.matching import Wiring
from flumecast.instruments.options import LogOptions
from flumecast.instruments.track import Note, Track
from flumecast.labels import SECONDS_IN
from flumecast.model.samples.times import Receiver

HELD_INTERVALS = 3  # a value stands in for its instrument this long, so that a lost row or two leave no hole
RECENT_INTERVALS = 15  # the usual interval is their median; odd, so that it is one of them
FIRST_AGE = 1.0  # seconds that a track's first value is held, before any interval is known
TIE = 1e-9  # times this close are one time, written with different rounding
RESTART = 1.0  # seconds that a live clock must fall to count as started again
STEP_AT_RESTART = 1e-3  # in the model's unit, if no interval is known yet
TOLERATED_REPEATS = 10  # rows that repeat a time; more, and more than the share below, mean too coarse a clock
TOLERATED_SHARE = 0.25

_COUNT_ROWS = '`time_column="none"` and `log_rate=`'


def seconds_per_unit(model: Receiver) -> float:
    """The length of the model's unit of time. One that is unknown counts as a second."""
    return SECONDS_IN.get(model.time_unit or "", 1.0)


class Lane:
    """Rows go in by `add`, and come out by `held`.

    Attributes:
        channels: the numbers of the channels that it feeds.
        t: the times of the rows that are waiting.
        first, last: the times of the first and the latest row; infinite until there is one.
    """

    def __init__(
        self, track: Track, wirings: list[Wiring], model: Receiver, options: LogOptions, note: Note, *, live: bool
    ) -> None:
        self.source = track.source
        self.channels = [wiring.channel for wiring in wirings]
        self.t: Floats = np.empty(0)
        self.first = np.inf
        self.last = -np.inf

        self._wirings = wirings
        self._note = note
        self._live = live
        self._max_age = options.max_age
        self._seconds = seconds_per_unit(model)
        self._ticks_per_unit = {None: model.rate, "": 1.0, "s": self._seconds}[track.time_unit]
        self._starts_at_zero = options.start_together
        self._shift = 0.0

        self._values: Floats = np.empty((0, len(wirings)), np.float32)
        self._expiry: Floats = np.empty(0)
        self._recent_intervals: Floats = np.empty(0)
        self._rows = 0
        self._repeats = 0

    def add(self, t: Floats, values: Floats) -> None:
        """More rows of the track: its own times `(row,)`, and all its columns `(row, column)`."""
        t = self._in_model_time(t)
        latest_before = np.maximum.accumulate(np.append(self.last, t[:-1]))
        stale = t <= latest_before
        if stale.any():
            self._refuse_falling_time(t, latest_before)
            self._count_repeats(t, stale)
            t = t[~stale]
            values = values[~stale]
        if not len(t):
            return
        self._expiry = np.append(self._expiry, t + self._holding_times(t) + TIE)
        self._values = np.concatenate((self._values, self._channel_values(values)))
        self.t = np.append(self.t, t)
        self.first = min(self.first, t[0])
        self.last = t[-1]
        self._rows += len(t)

    def held(self, t: Floats) -> Floats:
        """The latest values `(time, channel)` at each time, unless too old. Rows that later times cannot need go."""
        if not len(self.t):
            return np.full((len(t), len(self.channels)), np.nan, np.float32)
        rows = np.searchsorted(self.t, t, "right") - 1
        is_fresh = (rows >= 0) & (t <= self._expiry[rows])
        values = np.where(is_fresh[:, None], self._values[rows], np.nan)
        still_needed = slice(max(0, rows[-1]), None)
        self.t = self.t[still_needed]
        self._expiry = self._expiry[still_needed]
        self._values = self._values[still_needed]
        return values

    def _in_model_time(self, t: Floats) -> Floats:
        t = t / self._ticks_per_unit
        if self._starts_at_zero and not self._rows:
            self._shift = -t[0]
        t = t + self._shift
        return self._carried_over_restarts(t) if self._live else t

    def _carried_over_restarts(self, t: Floats) -> Floats:
        """An instrument that was reset counts from zero again: carry its time on from where it was."""
        steps = np.diff(t, prepend=self.last)
        fell = steps < -RESTART / self._seconds
        if not fell.any():
            return t
        self._note(f"{self.source}: its clock started again, so its times are carried on from the last.")
        usual = np.median(self._recent_intervals) if len(self._recent_intervals) else STEP_AT_RESTART
        added: Floats = np.cumsum(np.where(fell, usual - steps, 0))
        self._shift += added[-1]
        return t + added

    def _refuse_falling_time(self, t: Floats, latest_before: Floats) -> None:
        falls = np.flatnonzero(t < latest_before)
        if len(falls) and not self._live:
            row = falls[0]
            raise FlumecastError(
                f"{self.source}: time falls from {latest_before[row]:.10g} to {t[row]:.10g} "
                f"after {self._rows + row} rows. Split the log there, or give {_COUNT_ROWS} to count rows."
            )

    def _count_repeats(self, t: Floats, stale: Bools) -> None:
        if not self._repeats:
            self._note(f"{self.source}: skipping rows that are no later than the one before, as at {t[stale][0]:.10g}.")
        self._repeats += int(stale.sum())
        if self._repeats > max(TOLERATED_REPEATS, TOLERATED_SHARE * (self._rows + len(t))):
            raise FlumecastError(
                f"{self.source}: {self._repeats} rows repeat a time, so its clock is too coarse. "
                f"Give {_COUNT_ROWS} to count rows instead."
            )

    def _channel_values(self, values: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            columns = [values[:, wiring.column] * wiring.gain + wiring.offset for wiring in self._wirings]
            scaled = np.stack(columns, 1).astype(np.float32)
        scaled[np.isinf(scaled)] = np.nan
        return scaled

    def _holding_times(self, t: Floats) -> Floats | float:
        """How long each value is held: a few times the median of the intervals up to it."""
        intervals = np.diff(t, prepend=self.last) if self._rows else np.diff(t)
        ages = np.full(len(t), FIRST_AGE / self._seconds)
        if len(intervals):
            if not len(self._recent_intervals):
                self._recent_intervals = np.full(RECENT_INTERVALS - 1, intervals[0])
            history = np.append(self._recent_intervals, intervals)
            self._recent_intervals = history[1 - RECENT_INTERVALS :]
            medians = np.sort(sliding_window_view(history, RECENT_INTERVALS))[:, RECENT_INTERVALS // 2]
            ages[-len(intervals) :] = HELD_INTERVALS * medians
        return self._max_age / self._seconds if self._max_age else ages
