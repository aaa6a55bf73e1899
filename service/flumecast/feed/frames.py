"""Replays a PIV recording as a model's probes would read it, and scores the fields that come back."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from flumecast.analysis.error import ErrorTally
from flumecast.analysis.netcdf import frames_per_block
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.feed.pacing import Pace
from flumecast.feed.scoring import ReplayScorer
from flumecast.feed.sender import Sender
from flumecast.instruments.sources.source import TICK
from flumecast.instruments.track import Note
from flumecast.model import Geometry, Model
from flumecast.model.samples.times import frame_times

AWAITED_BLOCKS = 2  # sending pauses while more true fields than these wait for their frames


class FieldSequence(Protocol):
    """What a replay needs of a recording."""

    @property
    def name(self) -> str: ...

    @property
    def grid(self) -> Geometry: ...

    @property
    def times(self) -> Floats: ...

    @property
    def time_unit(self) -> str | None: ...

    @property
    def read(self) -> Callable[[int, int], Floats]:
        """Gives the fields of frames start:stop."""


class FrameReplay:
    """A recording that fits a model. One on another grid, or in another unit of time, is refused."""

    def __init__(self, recording: FieldSequence, model: Model, note: Note) -> None:
        if difference := recording.grid.difference(model.grid):
            raise FlumecastError(f"{recording.name} does not fit the model: {difference}.")
        self.model = model
        self._recording = recording
        self._times = frame_times(recording.name, recording.times, recording.time_unit, model, note)
        self._block = frames_per_block(model.grid)
        self._frames_ahead = 0  # from a sample to the field that it gives
        if len(self._times) > 1:
            self._frames_ahead = round(model.manifest.lead / np.median(np.diff(self._times)))

    def feed(self, sender: Sender, pace: Pace, noise: float) -> ErrorTally:
        """Send each frame's readings, with `noise` in the data's units. The feeder must have asked for fields."""
        scorer = ReplayScorer(sender.feeder, self.model)
        random = np.random.default_rng(0)
        n_frames = len(self._times)
        for start in range(sender.skip_recorded(self._times).start, n_frames, self._block):
            t = self._times[start : start + self._block]
            fields = self._recording.read(start, min(n_frames, start + self._block + self._frames_ahead))
            truths = fields[self._frames_ahead :]
            samples = self.model.read_channels(fields[: len(t)])
            samples += noise * random.standard_normal(samples.shape)
            for due in pace.portions(t):
                if sender.stop:
                    return scorer.tally
                scorer.expect(t[due], truths[due])
                sender.send(t[due], samples[due])
                scorer.collect(0)
                if scorer.tally.frames:
                    sender.progress_detail = f"; error so far {scorer.tally.error:.3f}"
                _await_frames(sender, scorer, leaving=AWAITED_BLOCKS * self._block)
        _await_frames(sender, scorer, leaving=0)
        return scorer.tally


def _await_frames(sender: Sender, scorer: ReplayScorer, leaving: int) -> None:
    while scorer.awaited > leaving and not sender.stop:
        scorer.collect(TICK)
        sender.show_progress()
