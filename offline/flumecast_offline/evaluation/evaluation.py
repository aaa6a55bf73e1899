"""One model on one recording of new frames: the trainer's scores, and where and when the error arises."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError, listing
from flumecast.model import Model
from flumecast.model.samples.times import frame_times
from flumecast_offline.data.damage import examine
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.selection import describe_frames
from flumecast_offline.evaluation.blocks import blocks_of, slowed
from flumecast_offline.evaluation.breakdown import Breakdown
from flumecast_offline.evaluation.logged_feed import leading_coefficients, logged_feed
from flumecast_offline.evaluation.logged_quantities import QuantityLogs, true_outputs
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.evaluation.output_scores import OutputTrial
from flumecast_offline.evaluation.playback import Playback, play
from flumecast_offline.evaluation.projection import Projection
from flumecast_offline.evaluation.scoring import Scores, score
from flumecast_offline.evaluation.simulated_feed import simulated_feed
from flumecast_offline.evaluation.unseen import scorable_frames
from flumecast_offline.options.keywords import overridden, validated
from flumecast_offline.readers import as_recordings


@dataclass(frozen=True)
class ShownFrame:
    """One frame of the recording beside its estimate."""

    frame: int
    truth: Floats
    estimate: Floats


@dataclass(frozen=True)
class Evaluation:
    """Fields are rescaled to the training speed if the model has a free-stream channel."""

    name: str
    condition: int
    playback: Playback  # of the scored frames, by their numbers in the data
    times: Floats  # of the scored frames, as the recording has them
    time_unit: str | None
    scores: Scores  # with the notes
    true_outputs: Floats  # (scored frame, output), NaN where not known
    breakdown: Breakdown
    shown: dict[str, ShownFrame]  # by why it was picked: "middle" or "worst"
    doubt: str | None = None  # if training frames were scored, or may have been


def score_model(model: Model, data: Any, **keywords: Any) -> Scores:
    """See `Model.score`."""
    options = validated(EvaluationOptions, overridden(EvaluationOptions, {}, keywords))
    recording, *others = as_recordings(data, options.read)
    if others:
        raise FlumecastError(f"The data is {len(others) + 1} recordings. Score each by itself.")
    evaluation = evaluate(model, recording, options)
    doubts = [f"{evaluation.name}: {evaluation.doubt}"] if evaluation.doubt else []
    return replace(evaluation.scores, notes=(*evaluation.scores.notes, *doubts))


def evaluate(model: Model, recording: Recording, options: EvaluationOptions) -> Evaluation:
    """From a fresh stream, which training frames feed too, though they are not scored."""
    logs = QuantityLogs(model, options)
    _require_fitting(model, recording, options, logs.has_probes)
    notes = list(recording.notes)
    times = frame_times(recording.name, recording.times, recording.time_unit, model, notes.append)
    with workspace(options.scratch) as folder:
        snapshots, damage = examine([recording], folder, len(recording), outliers=options.clean == "auto")
        (kept,) = damage.selection.kept
        times = times[kept]
        numbers = recording.numbers[kept]
        scorable = scorable_frames(model, recording, snapshots, kept, options.training_frames == "skip")
        notes += [*damage.selection.notes, *scorable.notes]
        notes.append(f"{damage.describe()}; only measured vectors are scored.")
        coefficients = cache(partial(leading_coefficients, model, snapshots))
        logged = logs.on_frame_clock(times, coefficients, recording.epoch, notes.append)
        if logs.has_probes:
            fed = logged_feed(model, snapshots, times, options, notes.append, recording.epoch)
        else:
            fed = simulated_feed(model, snapshots, times, logged, options, notes.append)
        playback = _only(play(model, fed, times), scorable.allowed)
        notes.append(f"Scored {describe_frames(numbers[playback.frames])} of the {len(recording):,} read.")
        commonest = int(np.bincount(playback.estimates.condition).argmax())
        condition = model.conditions.index(options.condition) if options.condition else commonest
        speed = float(np.median(playback.estimates.scale))
        if model.manifest.freestream:
            notes.append(f"The free stream is {speed:.3g} times the training speed; fields are divided by that.")

        breakdown = Breakdown(model, condition)
        blocks = blocks_of(model, snapshots, range(len(snapshots)), playback, Projection(model, condition), speed)
        scores = score(model, map(breakdown.add, blocks), condition)
        truth = true_outputs(model, condition, logged, snapshots, times, speed)[playback.frames]
        if fitted_outputs := model.manifest.fitted_outputs:
            scores = replace(scores, outputs=OutputTrial(truth, playback.estimates).scores(model, condition))
        if unscored := [output.name for output in fitted_outputs if output.name not in scores.outputs]:
            notes.append(f"No true values of {listing(unscored)} are known: give them as columns of `probe_logs=`.")
        if model.manifest.parameter:
            shown_value = np.median(playback.estimates.outputs[:, -1])
            notes.append(f"The probes show {model.manifest.parameter.name} = {shown_value:.3g}, in the median.")
        playback = replace(playback, estimates=slowed(playback.estimates, speed))

        def show(row: int) -> ShownFrame:
            frame = int(playback.frames[row])
            truth = snapshots.measured(range(frame, frame + 1)).reshape(model.grid.shape) / speed
            return ShownFrame(int(numbers[frame]), truth, model.decode(playback.estimates[row]))

        frame_errors = np.nan_to_num(breakdown.by_frame()[0])
        shown = {"middle": show(len(playback.frames) // 2), "worst": show(int(frame_errors.argmax()))}
    return Evaluation(
        name=Path(recording.name).name,
        condition=condition,
        playback=replace(playback, frames=numbers[playback.frames]),
        times=recording.times[kept[playback.frames]],
        time_unit=recording.time_unit,
        scores=replace(scores, notes=tuple(dict.fromkeys(notes))),
        true_outputs=truth,
        breakdown=breakdown,
        shown=shown,
        doubt=scorable.doubt,
    )


def _only(playback: Playback, allowed: Bools) -> Playback:
    rows: Ints = np.flatnonzero(allowed[playback.frames])
    if not len(rows):
        raise FlumecastError("Only frames that the model was trained on have probe samples. Give a log of the others.")
    return replace(
        playback, frames=playback.frames[rows], samples=playback.samples[rows], estimates=playback.estimates[rows]
    )


def _require_fitting(model: Model, recording: Recording, options: EvaluationOptions, is_logged: bool) -> None:
    if is_logged and options.noise is not None:
        raise FlumecastError("`noise=` is for simulated probes; `probe_logs=` has its own.")
    if is_logged and options.freestream:
        raise FlumecastError("`freestream=` feeds a free-stream channel when there is no `probe_logs=` to do so.")
    if difference := recording.grid.difference(model.grid):
        raise FlumecastError(f"{recording.name} and the model {model.name} have different grids: {difference}.")
    if options.condition and options.condition not in model.conditions:
        raise FlumecastError(f"`condition=` is {options.condition!r}; the model knows {', '.join(model.conditions)}.")
    if options.freestream and not model.manifest.freestream:
        raise FlumecastError(f"`freestream=` feeds a free-stream channel, and {model.name} has none.")
