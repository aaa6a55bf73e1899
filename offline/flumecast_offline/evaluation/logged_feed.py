"""What a model's instruments did read during a new recording, on the clock of its frames."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.instruments.samples import read_samples
from flumecast.model import Model, Role
from flumecast.model.samples.times import usual_step
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.evaluation.playback import play, with_plan
from flumecast_offline.evaluation.projection import Projection
from flumecast_offline.probes.alignment import align
from flumecast_offline.probes.signals import Signals

ALIGNING_MODES = 128  # the probes see little of weaker ones, and each costs a product with every frame
SHIFT_REACH = 0.25  # periods to either side of an estimated offset, in which the model's best one is sought
SHIFTS_A_SIDE = 25
SHIFTED_FRAMES = 300  # enough to compare the shifts
BEST_CASE = (
    "The score is a best case: the clock offset had to be estimated, which hides any delay that the instruments share, "
    "and a live field would suffer that delay. For the true score, log on the PIV's clock or give `clock_offset=`."
)


def logged_feed(
    model: Model,
    snapshots: Snapshots,
    times: Floats,
    options: EvaluationOptions,
    note: Callable[[str], None],
    epoch: float | None = None,
) -> Signals:
    """The logs' samples, as they were taken, on the frames' clock. `BEST_CASE` is noted if that had to be estimated.

    `epoch` is the time zero of dated frames, in seconds since 1970.
    """
    manifest = model.manifest
    channels = [channel for channel in model.channels if channel.role is not Role.PLAN]
    t, samples, remarks = read_samples(options.probe_logs, channels, model.rate, model.time_unit, options.log)
    for remark in remarks:
        note(remark)
    known = tuple(index for index, each in enumerate(manifest.sensing_channels) if each.role is Role.INPUT)
    sensing = Signals(
        t, model.runtime.laws.velocities(samples)[:, manifest.sensing_columns], usual_step(t), known=known
    )
    samples = np.pad(samples, ((0, 0), (0, len(model.channels) - len(channels))))
    log = Signals(t, with_plan(model, t, samples, sensing), sensing.step)
    alignment = align(
        sensing,
        options.probe_logs[0].name,
        times,
        leading_coefficients(model, snapshots),
        time_unit=model.time_unit,
        stated=options.clock_offset,
        options=options.log,
        epoch=epoch,
        is_for_scoring=True,
    )
    if alignment.is_estimated:
        shift = _best_shift(model, snapshots, times, alignment.applied(log), alignment.wording.period)
        alignment = replace(alignment, clock=alignment.clock.moved(shift))
    note(alignment.note)
    if alignment.is_estimated:
        note(BEST_CASE)
    return alignment.applied(log)


def leading_coefficients(model: Model, snapshots: Snapshots) -> Floats:
    """`(frame, mode)`, for aligning a log."""
    mean = model.runtime.mean().ravel()
    modes = model.runtime.modes()[:ALIGNING_MODES].reshape(-1, mean.size)
    blocks = snapshots.values.blocks(range(len(snapshots)))
    return np.vstack([np.nan_to_num(snapshots.measured(rows) - mean) @ modes.T for rows in blocks])


def _best_shift(model: Model, snapshots: Snapshots, times: Floats, log: Signals, period: float) -> float:
    """By which the offset must grow for the model to do best.

    The estimate took the instruments' lag for offset. A model that was trained with that lag needs it back.
    """
    reach = SHIFT_REACH * period
    step = log.step * np.ceil(reach / SHIFTS_A_SIDE / log.step)
    shifts = step * np.arange(-(reach // step), reach // step + 1)
    due = times - model.manifest.lead
    inside = np.flatnonzero((due - reach >= log.t[0]) & (due + reach <= log.t[-1]))
    frames = inside[:: 1 + len(inside) // SHIFTED_FRAMES]
    if len(frames) < 2:
        return 0.0

    wanted, places = np.unique((times[frames] + shifts[:, None]).ravel(), return_inverse=True)
    playback = play(model, log, wanted)
    estimates = np.full((len(wanted), playback.estimates.coefficients.shape[1]), np.nan, np.float32)
    estimates[playback.frames] = playback.estimates.coefficients
    estimates = estimates[places.reshape(len(shifts), -1)]
    is_played = np.isfinite(estimates).all((0, 2))
    if is_played.sum() < 2:
        return 0.0

    condition = int(np.bincount(playback.estimates.condition).argmax())
    truth = np.vstack([snapshots.measured(range(frame, frame + 1)) for frame in frames[is_played]])
    misses = estimates[:, is_played] - Projection(model, condition)(frames[is_played], truth)
    return float(shifts[misses.var(1).sum(1).argmin()])
