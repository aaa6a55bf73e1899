"""One track's rows on the model's clock. Every row comes out, in its order, later than the one before."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.clocks.jumps import JumpMender
from flumecast.instruments.clocks.ticks import TickSpreader
from flumecast.instruments.options import LogOptions
from flumecast.instruments.track import TIE, Note, Rows, Track, seconds_per_unit
from flumecast.model.samples.times import Receiver

# An analysis refuses a clock that falls, a replay only one that mostly falls, and a live feed nothing.
Use = Literal["analysis", "replay", "live"]

NUDGE = 1e-3  # of a step: parts rows with one stamp, by too little to matter to the model
TOLERATED_FAULTS = 10  # in a replay; more, and more than the share below, mean that the column holds no times
TOLERATED_SHARE = 0.1
_COUNT_ROWS = '`time_column="none"` and `log_rate=`'


class ClockState(NamedTuple):
    """What a timeline needs to carry on after a row."""

    t: float
    shift: float


class Timeline:
    """`resumed` is the state after the last row that an earlier timeline gave."""

    def __init__(
        self,
        track: Track,
        model: Receiver,
        options: LogOptions,
        note: Note,
        use: Use,
        resumed: ClockState | None = None,
    ) -> None:
        self._source = track.source
        self._note = note
        self._use = use
        self._step = 1 / model.rate
        self._stamps_per_unit = {None: model.rate, "": 1.0, "s": seconds_per_unit(model)}[track.time_unit]
        self._starts_at_zero = options.start_together and resumed is None
        self._last, shift = resumed or (-np.inf, 0.0)
        self._jumps = JumpMender(self._step, shift, self._last)
        self._ticks = TickSpreader()
        self._held: Rows = (np.empty(0), np.empty((0, len(track.columns))))
        self._last_stamp = -np.inf
        self._n_rows = 0
        self._told: set[str] = set()

    def add(self, t: Floats, values: Floats) -> Rows:
        """The rows whose times are now certain. One with a doubtful stamp waits for the next."""
        stamps = t / self._stamps_per_unit
        if self._starts_at_zero:
            self._starts_at_zero = False
            self._jumps.start_at(stamps[0], 0.0)
        if len(self._held[0]):
            stamps = np.concatenate((self._held[0], stamps))
            values = np.concatenate((self._held[1], values))
        return self._timed(stamps, values, are_last=False)

    def flush(self) -> Rows:
        """The rows that were waiting, now that no more will come."""
        return self._timed(*self._held, are_last=True)

    def through(self, blocks: Iterable[Rows]) -> Iterator[Rows]:
        """All of a file's rows."""
        for block in blocks:
            yield self.add(*block)
        yield self.flush()

    def shift_of(self, row: int) -> float:
        """For the `ClockState` after this row, counted from the first."""
        return self._jumps.shift_of(row)

    def _timed(self, stamps: Floats, values: Floats, are_last: bool) -> Rows:
        if self._use == "analysis":
            self._refuse_fall(stamps)
        t = self._jumps.mend(stamps, are_last)
        self._held = (stamps[len(t) :], values[len(t) :])
        if not len(t):
            return t, values[:0]
        self._last_stamp = stamps[len(t) - 1]
        t = self._rising(self._ticks.spread(t))
        self._last = t[-1]
        self._n_rows += len(t)
        self._report()
        return t, values[: len(t)]

    def _rising(self, t: Floats) -> Floats:
        if t[0] > self._last and (t[1:] > t[:-1]).all():
            return t
        self._tell_once("some rows are stamped no later than the one before, so they follow it closely")
        least = 4 * max(TIE, float(np.spacing(np.abs(t).max())))
        rises = np.diff(t)
        nudge = NUDGE * rises[rises > 0].min(initial=self._step)
        step = max(least, self._step if self._ticks.is_stuck else nudge)
        times = []
        last = self._last
        for time in t.tolist():
            last = time if time > last else last + float(step)
            times.append(last)
        return np.array(times)

    def _refuse_fall(self, stamps: Floats) -> None:
        known = np.append(self._last_stamp, stamps)
        falls = np.flatnonzero(known[1:] < known[:-1])
        if len(falls):
            row = falls[0]
            raise FlumecastError(
                f"{self._source}: time falls from {known[row]:.10g} to {known[row + 1]:.10g} "
                f"after {self._n_rows + row} rows. Split the log there, or give {_COUNT_ROWS} to count rows."
            )

    def _report(self) -> None:
        jumps = self._jumps
        if self._use != "live":
            n_faults = jumps.n_falls + jumps.n_garbled + jumps.n_out_of_order
            if n_faults > max(TOLERATED_FAULTS, TOLERATED_SHARE * self._n_rows):
                raise FlumecastError(f"{self._source}: its times often fall. Give {_COUNT_ROWS} to count rows instead.")
            if self._ticks.is_stuck and self._n_rows > TOLERATED_FAULTS:
                raise FlumecastError(
                    f"{self._source}: most rows repeat a time, so its clock is too coarse. "
                    f"Give {_COUNT_ROWS} to count rows instead."
                )
        if jumps.n_falls:
            self._tell_once("its clock was set back or started again, so its times are carried on from the last")
        if jumps.n_garbled:
            self._tell_once("a time does not fit those around it, so its row is timed between them")
        if self._ticks.was_coarse:
            self._tell_once("its clock ticks more slowly than its rows come, so they are spread between the ticks")

    def _tell_once(self, remark: str) -> None:
        if remark not in self._told:
            self._told.add(remark)
            self._note(f"{self._source}: {remark}.")
