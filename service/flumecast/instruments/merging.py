"""Merges tracks into samples. It is causal: a sample holds only what had been measured by its time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.matching import Wire, match
from flumecast.instruments.options import LogOptions
from flumecast.instruments.track import Note, Rows, Track
from flumecast.labels import SECONDS_IN
from flumecast.model import Channel

HELD_INTERVALS = 3
RECENT_INTERVALS = 15
FIRST_AGE = 1.0  # seconds that a track's first value is held, before any interval is known
TIE = 1e-9
RESTART = 1.0  # seconds that a live clock must fall to count as started again


@dataclass(frozen=True)
class Target:
    """The model that the samples are for."""

    channels: Sequence[Channel]
    rate: float
    time_unit: str | None

    @property
    def seconds(self) -> float:
        """In one unit of the model's time."""
        return SECONDS_IN.get(self.time_unit or "", 1.0)


class Lane:
    """One track's rows in the model's time and units, waiting to be merged."""

    def __init__(
        self, track: Track, wires: list[Wire], target: Target, options: LogOptions, note: Note, live: bool
    ) -> None:
        self.source, self.channels = track.source, [wire.channel for wire in wires]
        self._wires, self._options, self._note, self._live = wires, options, note, live
        self._seconds = target.seconds
        self._divisor = {None: target.rate, "": 1.0, "s": target.seconds}[track.time_unit]
        self.shift: float | None = None if options.start_together else 0.0
        self.first, self.last = np.inf, -np.inf
        self.t, self.expiry, self.values = np.empty(0), np.empty(0), np.empty((0, len(wires)), np.float32)
        self._intervals = np.empty(0)
        self._rows = self._repeats = 0

    def add(self, t: Floats, values: Floats) -> None:
        t = t / self._divisor
        self.shift = -t[0] if self.shift is None else self.shift
        t = self._restarted(t + self.shift) if self._live else t + self.shift
        before = np.maximum.accumulate(np.append(self.last, t[:-1]))
        if (t <= before).any():
            self._check_order(t, before)
            t, values = t[t > before], values[t > before]
        if not len(t):
            return
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.stack([values[:, w.column] * w.gain + w.offset for w in self._wires], 1).astype(np.float32)
        scaled[np.isinf(scaled)] = np.nan
        self.expiry = np.append(self.expiry, t + self._ages(t) + TIE)
        self.t, self.values = np.append(self.t, t), np.concatenate((self.values, scaled))
        self.first, self.last, self._rows = min(self.first, t[0]), t[-1], self._rows + len(t)

    def _restarted(self, t: Floats) -> Floats:
        """An instrument that was reset counts from zero again: carry its time on from where it was."""
        steps = np.diff(t, prepend=self.last)
        fell = steps < -RESTART / self._seconds
        if fell.any():
            self._note(f"{self.source}: its clock started again, so its times are carried on from the last.")
            usual = np.median(self._intervals) if len(self._intervals) else 1e-3
            added = np.cumsum(np.where(fell, usual - steps, 0))
            t, self.shift = t + added, (self.shift or 0) + added[-1]
        return t

    def _check_order(self, t: Floats, before: Floats) -> None:
        at = int(np.argmax(t < before))
        if t[at] < before[at] and not self._live:
            raise FlumecastError(
                f"{self.source}: time falls from {before[at]:.10g} to {t[at]:.10g} after {self._rows + at} rows. "
                "Split the log there, or give --time-column none and --log-rate to count rows."
            )
        if not self._repeats:
            self._note(
                f"{self.source}: skipping rows that are no later than the one before, as at {t[t <= before][0]:.10g}."
            )
        self._repeats += int((t <= before).sum())
        if self._repeats > 10 and 4 * self._repeats > self._rows + len(t):
            raise FlumecastError(
                f"{self.source}: {self._repeats} rows repeat a time, so its clock is too coarse. "
                "Give --time-column none and --log-rate to count rows instead."
            )

    def _ages(self, t: Floats) -> Floats | float:
        """How long each value is held: some of the median of the intervals before it."""
        intervals = np.diff(t, prepend=self.last)[int(np.isinf(self.last)) :]
        ages = np.full(len(t), FIRST_AGE / self._seconds)
        if len(intervals):
            known = self._intervals if len(self._intervals) else np.full(RECENT_INTERVALS - 1, intervals[0])
            known = np.append(known, intervals)
            self._intervals = known[1 - RECENT_INTERVALS :]
            recent = np.sort(sliding_window_view(known, RECENT_INTERVALS))
            ages[-len(intervals) :] = HELD_INTERVALS * recent[:, RECENT_INTERVALS // 2]
        return self._options.max_age / self._seconds if self._options.max_age else ages

    def held(self, t: Floats) -> Floats:
        """The latest value at each time, unless it is too old. Rows that later times cannot need are let go."""
        if not len(self.t):
            return np.full((len(t), len(self.channels)), np.nan, np.float32)
        row = np.searchsorted(self.t, t, "right") - 1
        values = np.where(((row >= 0) & (t <= self.expiry[row]))[:, None], self.values[row], np.nan)
        keep = slice(max(0, row[-1]), None)
        self.t, self.expiry, self.values = self.t[keep], self.expiry[keep], self.values[keep]
        return values


class Merger:
    """Gives a sample at every time at which some track has a row."""

    def __init__(
        self, tracks: Sequence[Track], target: Target, options: LogOptions, note: Note, live: bool = False
    ) -> None:
        wires = match(tracks, target.channels, options, note)
        self.lanes = {
            index: Lane(track, own, target, options, note, live)
            for index, (track, own) in enumerate(zip(tracks, wires, strict=True))
            if own
        }
        used = [tracks[index] for index in self.lanes]
        # A model that knows only frame numbers cannot place a time in seconds.
        self._counts = target.time_unit is None and any(track.time_unit is not None for track in used)
        if self._counts:
            note("The model was trained without a rate, so each sample counts as one frame.")
        elif target.time_unit is not None:
            for source in dict.fromkeys(track.source for track in used if track.time_unit is None):
                note(f"{source} has no times: taking the model's rate, {target.rate:g}. --log-rate gives another.")
        self._width, self._done, self._count = len(target.channels), -np.inf, 0

    def take(self, awaited: Collection[int]) -> Rows:
        """The samples that no row yet to come from the `awaited` tracks could change."""
        until = min((self.lanes[index].last for index in awaited), default=np.inf)
        t = np.unique(
            np.concatenate([lane.t[(lane.t > self._done) & (lane.t <= until + TIE)] for lane in self.lanes.values()])
        )
        if len(self.lanes) > 1:  # two logs' spellings of one time are one sample
            t = t[np.diff(t, append=np.inf) > TIE]
        samples = np.full((len(t), self._width), np.nan, np.float32)
        if len(t):
            for lane in self.lanes.values():
                samples[:, lane.channels] = lane.held(t)
            self._done, self._count = t[-1], self._count + len(t)
        return np.arange(float(self._count - len(t)), self._count) if self._counts else t, samples
