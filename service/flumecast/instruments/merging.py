"""Merges tracks into samples. It is causal: a sample holds only what had been measured by its time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.instruments.lane import TIE, Lane
from flumecast.instruments.matching import wire_channels
from flumecast.instruments.options import LogOptions
from flumecast.instruments.track import Note, Rows, Track
from flumecast.model import Channel
from flumecast.model.samples.times import Receiver


@dataclass(frozen=True)
class PlainReceiver:
    """A `Receiver`, for where there is no model, manifest or hello."""

    channels: Sequence[Channel]
    rate: float
    time_unit: str | None


class Merger:
    """Gives a sample at every time at which some track has a row.

    Add each track's rows to `lanes[index]`. A track that feeds no channel has no lane.
    """

    def __init__(
        self, tracks: Sequence[Track], model: Receiver, options: LogOptions, note: Note, *, live: bool = False
    ) -> None:
        self.lanes = {
            index: Lane(tracks[index], wirings, model, options, note, live=live)
            for index, wirings in enumerate(wire_channels(tracks, model.channels, options, note))
            if wirings
        }
        self._n_channels = len(model.channels)
        self._last_time = -np.inf
        self._taken = 0

        used = [tracks[index] for index in self.lanes]
        # A model that knows only frame numbers cannot place a time in seconds.
        self._counts_frames = model.time_unit is None and any(track.time_unit is not None for track in used)
        if self._counts_frames:
            note("The model was trained without a rate, so each sample counts as one frame.")
        elif model.time_unit is not None:
            for source in dict.fromkeys(track.source for track in used if track.time_unit is None):
                note(f"{source} has no times: taking the model's rate, {model.rate:g}. `log_rate=` gives another.")

    def take(self, awaited: Collection[int]) -> Rows:
        """The samples that no row yet to come from the `awaited` tracks could change."""
        t = self._new_times(until=min((self.lanes[index].last for index in awaited), default=np.inf))
        samples = np.full((len(t), self._n_channels), np.nan, np.float32)
        if not len(t):
            return t, samples
        for lane in self.lanes.values():
            samples[:, lane.channels] = lane.held(t)
        self._last_time = t[-1]
        if self._counts_frames:
            t = np.arange(self._taken, self._taken + len(t), dtype=float)
        self._taken += len(t)
        return t, samples

    def _new_times(self, until: float) -> Floats:
        by_lane = [lane.t[(lane.t > self._last_time) & (lane.t <= until + TIE)] for lane in self.lanes.values()]
        t: Floats = np.unique(np.concatenate(by_lane))
        if len(self.lanes) > 1:  # two logs' spellings of one time are one sample
            t = t[np.diff(t, append=np.inf) > TIE]
        return t
