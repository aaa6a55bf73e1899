"""What a trained model's channels read during a new recording: simulated in its frames, or from a log."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.samples import read_samples
from flumecast.model import Model, Role
from flumecast.model.samples.times import usual_step
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.probes.alignment import clock_offset
from flumecast_offline.probes.signals import Signals

ALIGNING_MODES = 60  # the probes see little of weaker ones, and each costs a product with every frame


def simulated_feed(
    model: Model, snapshots: Snapshots, times: Floats, options: EvaluationOptions, note: Callable[[str], None]
) -> Signals:
    """The frames' own values at the probes, with noise. Where the PIV has no vector, the sample is missing."""
    if model.manifest.columns(Role.LOGGED):
        raise FlumecastError(f"{model.name} was trained on logged instruments. Give their log as `probe_logs=`.")
    noise = _training_noise(model, options.condition) if options.noise is None else options.noise
    note(f"The probes are simulated from the frames, with noise of {noise:.3g}.")
    blocks = snapshots.values.blocks(range(len(times)))
    perfect = np.vstack([model.runtime.read_channels(snapshots.measured(rows)) for rows in blocks])
    sensed = Signals(times, perfect[:, model.manifest.sensing_columns], usual_step(times), noise)
    return Signals(times, model.runtime.whole_samples(sensed.noisy(options.seed), options.freestream), sensed.step)


def logged_feed(
    model: Model, snapshots: Snapshots, times: Floats, options: EvaluationOptions, note: Callable[[str], None]
) -> Signals:
    """The logs' samples, as they were taken, on the frames' clock."""
    t, samples, remarks = read_samples(options.probe_logs, model.channels, model.rate, model.time_unit, options.log)
    log = Signals(t, samples, usual_step(t))
    offset, offset_remark = clock_offset(
        replace(log, values=samples[:, model.manifest.sensing_columns]),
        name=options.probe_logs[0].name,
        stated=options.clock_offset,
        frames=lambda: (times, _leading_coefficients(model, snapshots)),
        time_unit=model.time_unit,
    )
    for remark in (*remarks, offset_remark):
        note(remark)
    return replace(log, t=t - offset)


def _training_noise(model: Model, condition: str | None) -> float:
    levels = np.array(model.manifest.provenance["noise"], float)
    return float(levels[model.conditions.index(condition)] if condition else levels.mean())


def _leading_coefficients(model: Model, snapshots: Snapshots) -> Floats:
    mean = model.runtime.mean().ravel()
    modes = model.runtime.modes()[:ALIGNING_MODES].reshape(-1, mean.size)
    blocks = snapshots.values.blocks(range(len(snapshots)))
    return np.vstack([np.nan_to_num(snapshots.measured(rows) - mean) @ modes.T for rows in blocks])
