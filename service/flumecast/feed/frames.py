"""Replays a PIV recording as a model's probes would read it, and scores the fields that come back."""

import zlib
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from flumecast.analysis.error import ErrorTally
from flumecast.analysis.netcdf import frames_per_block
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.feed.pacing import Pace
from flumecast.feed.replayed import Replayed
from flumecast.feed.scoring import ReplayScorer
from flumecast.feed.sender import Sender
from flumecast.instruments.sources.source import TICK
from flumecast.instruments.track import Note
from flumecast.model import Channel, Geometry, Model, Role
from flumecast.model.samples.times import frame_times, usual_step

AWAITED_BLOCKS = 2  # sending pauses while more true fields than these wait for their frames

# The trainer's `respond`: from times, instant readings, their channels and the usual step to what the instruments give.
Respond = Callable[[Floats, Floats, Sequence[Channel], float], Floats]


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
    """A recording that fits a model. One on another grid, or in another unit of time, is refused.

    With `respond`, instruments that are late or slow are simulated as such.
    """

    def __init__(self, recording: FieldSequence, model: Model, note: Note, respond: Respond | None = None) -> None:
        if difference := recording.grid.difference(model.grid):
            raise FlumecastError(f"{recording.name} does not fit the model: {difference}.")
        if inputs := model.manifest.columns(Role.INPUT):
            name = model.channels[inputs[0]].name
            raise FlumecastError(f"The model takes {name} as known, which {recording.name} cannot show. Feed a log.")
        self.model = model
        self._recording = recording
        self._note = note
        self._times = frame_times(recording.name, recording.times, recording.time_unit, model, note)
        self._block = frames_per_block(model.grid)
        self._frames_ahead = 0  # from a sample to the field that it gives
        if len(self._times) > 1:
            self._frames_ahead = round(model.manifest.lead / np.median(np.diff(self._times)))
        self._timed = self._timed_readings(respond) if respond else None

    def feed(self, sender: Sender, pace: Pace, noise: float) -> ErrorTally:
        """Send each frame's readings, with `noise` in the data's units. The feeder must have asked for fields."""
        scorer = ReplayScorer(sender.feeder, self.model)
        n_frames = len(self._times)
        for start in range(self._first_unsent(sender), n_frames, self._block):
            t = self._times[start : start + self._block]
            fields = self._recording.read(start, min(n_frames, start + self._block + self._frames_ahead))
            truths = fields[self._frames_ahead :]
            samples = self._samples(range(start, start + len(t)), fields[: len(t)], noise)
            for due in pace.portions(t):
                if sender.should_end:
                    return scorer.tally
                scorer.expect(t[due], truths[due])
                if due.stop > due.start:
                    done = Replayed(start + due.stop, _checksum(fields[due.stop - 1]))
                    sender.send(t[due], samples[due], done.as_positions())
                scorer.collect(0)
                if scorer.tally.frames:
                    sender.progress_detail = f"; error so far {scorer.tally.error:.3f}"
                _await_frames(sender, scorer, leaving=AWAITED_BLOCKS * self._block)
        _await_frames(sender, scorer, leaving=0)
        return scorer.tally

    def _samples(self, frames: range, fields: Floats, noise: float) -> Floats:
        """The `noise` is that of a velocity, so it comes before an instrument's law."""
        runtime = self.model.runtime
        sensed = runtime.sense(fields) if self._timed is None else self._timed[frames.start : frames.stop]
        samples = runtime.whole_samples(sensed)
        if not noise:
            return samples
        noisy = runtime.laws.velocities(samples) + noise * _noise(frames, samples.shape[1])
        return runtime.laws.readings(noisy).astype(np.float32)

    def _timed_readings(self, respond: Respond) -> Floats | None:
        """Of all frames, since each depends on earlier ones; None if every instrument answers at once."""
        channels = self.model.manifest.sensing_channels
        if not any(
            channel.instrument.lag or channel.instrument.delay or channel.instrument.rate for channel in channels
        ):
            return None
        n_frames = len(self._times)
        starts = range(0, n_frames, self._block)
        blocks = (self._recording.read(start, min(n_frames, start + self._block)) for start in starts)
        instant = np.vstack([self.model.runtime.sense(fields) for fields in blocks])
        return respond(self._times, instant, channels, usual_step(self._times))

    def _first_unsent(self, sender: Sender) -> int:
        done = Replayed.of(sender.spool)
        is_in_reach = 0 < done.count <= len(self._times)
        if is_in_reach and _checksum(self._recording.read(done.count - 1, done.count)) == done.checksum:
            self._note(f"The run already has the first {done.count:,} frames.")
            return done.count
        sender.require_later(self._times[0], self._recording.name)
        return 0


def _checksum(field: Floats) -> int:
    """One frame tells a recording from any other, and reading all that were sent would take long."""
    return zlib.crc32(field.tobytes())


def _noise(frames: range, n_channels: int) -> Floats:
    """Each frame's is the same wherever a replay begins."""
    return np.array([np.random.default_rng(frame).standard_normal(n_channels) for frame in frames])


def _await_frames(sender: Sender, scorer: ReplayScorer, leaving: int) -> None:
    while scorer.awaited > leaving and not sender.should_end:
        scorer.collect(TICK)
        sender.show_progress()
