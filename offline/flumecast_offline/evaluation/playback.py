"""What a model's stream would have made of a recording: from probes simulated in its frames, or from a log."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import read_samples
from flumecast.model import Estimates, Model, Role
from flumecast.model.samples.times import usual_step
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import cut, span
from flumecast_offline.probes.clock import find_offset
from flumecast_offline.probes.signals import Signals

SAMPLES_A_PUSH = 4096
ALIGNING_MODES = 60


@dataclass(frozen=True)
class Replay:
    """One row for each frame that has a sample."""

    frames: Ints
    samples: Floats
    estimates: Estimates


def frame_times(model: Model, recording: Recording, notes: list[str]) -> Floats:
    """The recording's times in the model's unit."""
    if recording.time_unit == model.time_unit:
        return recording.times
    if recording.time_unit and model.time_unit:
        raise FlumecastError(
            f"{recording.name} counts time in {recording.time_unit!r} and the model in {model.time_unit!r}. "
            "Give the data the --rate that the training data had, or train again with one."
        )
    notes.append("The data or the model states no time unit, so the frames are taken to come at the model's rate.")
    return np.asarray((recording.times - recording.times[0]) / usual_step(recording.times) / model.rate)


def simulated_signals(
    model: Model, snapshots: Snapshots, times: Floats, noise: float, speed: float | None, seed: int
) -> Signals:
    """The frames' own values at the probes, with `noise`. Where the PIV has no vector, the sample is missing."""
    if any(channel.x is None for channel in model.manifest.sensing_channels):
        raise FlumecastError(f"{model.name} was trained on logged instruments. Give their log as --probe-log.")
    blocks = snapshots.values.blocks(range(len(times)))
    values = np.vstack([model.runtime.read_channels(snapshots.measured(rows)) for rows in blocks])
    samples = Signals(times, values, 0, noise).noisy(seed)
    if model.manifest.freestream:
        samples[:, -1] = speed or model.manifest.freestream
    return Signals(times, samples, usual_step(times), 0)


def logged_signals(
    model: Model,
    snapshots: Snapshots,
    times: Floats,
    logs: Sequence[Path],
    options: LogOptions,
    offset: float | None,
    notes: list[str],
) -> Signals:
    """The logs on the frames' clock. `offset` is log time less frame time; by default it is estimated."""
    t, samples, read_notes = read_samples(logs, model.channels, model.rate, model.time_unit, options)
    step, how = usual_step(t), "as given"
    if offset is None:
        varies = np.fmax.reduce(samples) > np.fmin.reduce(samples)
        varies[model.manifest.columns(Role.FREE_STREAM)] = False
        if not varies.any():
            raise FlumecastError(f"No channel of {logs[0]} varies, so it cannot be aligned with the frames.")
        log = Signals(t, samples[:, varies].astype(np.float64), step, 0)
        offset, explained = find_offset(times, _coefficients(model, snapshots), log, logs[0].name)
        how = f"at which the frames explain {explained:.0%} of the log"
    notes += [*read_notes, f"Clock offset: log time = PIV time {offset:+.9g} {model.time_unit or 'frames'}, {how}."]
    return Signals(t - offset, samples, step, 0)


def _coefficients(model: Model, snapshots: Snapshots) -> Floats:
    mean, modes = model.runtime.mean(), model.runtime.modes()
    modes = modes[:ALIGNING_MODES].reshape(-1, mean.size)
    blocks = snapshots.values.blocks(range(len(snapshots)))
    return np.vstack([np.nan_to_num(snapshots.measured(rows) - mean.ravel()) @ modes.T for rows in blocks])


def replay(model: Model, signals: Signals, times: Floats) -> Replay:
    """A frame is estimated from the sample that came the model's lead before it, and from those before that."""
    due = times - model.manifest.lead
    rows = signals.t.searchsorted(due - 0.5 * signals.step)
    frames = np.flatnonzero(np.abs(np.append(signals.t, np.inf)[rows] - due) <= 0.5 * signals.step)
    if not len(frames):
        raise FlumecastError(
            f"No frame has a probe sample: they are due from t = {due[0]:g} to {due[-1]:g}, and the samples run from "
            f"{signals.t[0]:g} to {signals.t[-1]:g}. Check --clock-offset, and that the data outlasts the model's lead."
        )
    rows, stream, parts = rows[frames], model.stream(), []
    for piece in cut(range(signals.t.searchsorted(due[frames[0]] - model.window), rows[-1] + 1), SAMPLES_A_PUSH):
        estimates = stream.push(signals.values[span(piece)], signals.t[span(piece)])
        parts.append(estimates[rows[(rows >= piece.start) & (rows < piece.stop)] - piece.start])
    return Replay(frames, signals.values[rows], Estimates.join(parts))
