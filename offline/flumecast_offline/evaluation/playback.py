"""What a model's stream would have made of some frames: each frame paired with its sample and its estimate."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model, Role
from flumecast_offline.data.tiles import cut, span
from flumecast_offline.probes.signals import Signals

SAMPLES_A_PUSH = 4096  # a fast log has far more samples than there are frames, and only theirs are kept


@dataclass(frozen=True)
class Playback:
    """One row for each frame that has a sample."""

    frames: Ints
    samples: Floats
    estimates: Estimates


def play(model: Model, signals: Signals, times: Floats, first_frame: int = 0) -> Playback:
    """A frame is estimated from the sample that came the model's lead before it, and from those before that.

    `signals` hold every channel, in feed order. `times` are those of the frames from `first_frame` on.
    """
    due = times - model.manifest.lead
    rows = ((signals.t[1:] + signals.t[:-1]) / 2).searchsorted(due)  # the nearest sample
    has_sample = np.abs(np.append(signals.t, np.inf)[rows] - due) <= 0.5 * signals.step
    if not has_sample.any():
        held = f"the samples run from {signals.t[0]:g} to {signals.t[-1]:g}" if len(signals.t) else "there are none"
        raise FlumecastError(
            f"No frame has a probe sample: they are due from t = {due[0]:g} to {due[-1]:g}, and {held}. "
            "Check `clock_offset=`, and that the data outlasts the model's lead."
        )
    rows = rows[has_sample]
    first_needed = signals.t.searchsorted(due[has_sample][0] - model.window)
    stream = model.runtime.stream(report=False)
    kept = []
    for piece in cut(range(first_needed, rows[-1] + 1), SAMPLES_A_PUSH):
        estimates = stream.push(signals.values[span(piece)], signals.t[span(piece)])
        kept.append(estimates[rows[(rows >= piece.start) & (rows < piece.stop)] - piece.start])
    return Playback(first_frame + np.flatnonzero(has_sample), signals.values[rows], Estimates.join(kept))


def with_plan(model: Model, t: Floats, samples: Floats, sensing: Signals) -> Floats:
    """Whole `samples` at `t`, with what the inputs went on to do in `sensing` as their plan."""
    names = [channel.name for channel in model.manifest.sensing_channels]
    for column in model.manifest.columns(Role.PLAN):
        planned = model.channels[column]
        values = sensing.values[:, [names.index(planned.probe)]]
        samples[:, column] = Signals(sensing.t, values, sensing.step).at(t + planned.ahead)[:, 0]
    return samples


def instant_estimates(model: Model, samples: Floats) -> Estimates | None:
    """What the model makes of each sample with no history; None if it never has any."""
    if not model.manifest.memory.has_history:
        return None
    return model.estimate(samples, 2 * model.window * np.arange(len(samples)))
