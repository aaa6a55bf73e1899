"""An evaluation in a few sentences."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Model, Status
from flumecast_offline.data.selection import describe_frames
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.evaluation.logged_feed import BEST_CASE
from flumecast_offline.report.evaluation.shares import band_share, status_share

LEAST_BAND_SHARE = 0.85  # below this, three times too many values lie outside the 95% band
MOST_UNTRUSTED = 0.05  # of the frames: a few may be out of range on any data


def headline(evaluations: Sequence[Evaluation]) -> str:
    """The error, or the range of the errors."""
    errors = [evaluation.scores.error for evaluation in evaluations]
    least = f"{min(errors):.3f}"
    most = f"{max(errors):.3f}"
    span = least if least == most else f"{least} to {most}"
    if any(BEST_CASE in evaluation.scores.notes for evaluation in evaluations):
        span += " at best"
    n_frames = sum(len(evaluation.times) for evaluation in evaluations)
    return f"Error {span} on {n_frames:,} {'frame' if n_frames == 1 else 'frames'}"


def in_short(model: Model, evaluation: Evaluation) -> str:
    """The main figures, to follow a recording's name."""
    error = f"error {evaluation.scores.error:.3f}"
    if model.manifest.memory.has_history:
        error += f" ({_worth_of_history(evaluation)})"
    if len(model.conditions) > 1:
        error += f" as condition {model.conditions[evaluation.condition]}"
    if model.manifest.lead:
        error += f", {model.manifest.lead:g} {model.time_unit or 'frames'} ahead"
    of_outputs = ", ".join(f"{name} {score.error:.3f}" for name, score in evaluation.scores.outputs.items())
    return (
        f"{error} on {describe_frames(evaluation.playback.frames)}. "
        f"The 95% band holds {band_share(evaluation):.1%} of the values, "
        f"and {status_share(evaluation, Status.OK):.1%} of the frames have status ok."
    ) + (of_outputs and f" Errors of the outputs: {of_outputs}.")


def doubts(evaluation: Evaluation) -> list[str]:
    """Reasons not to trust the model or its score, each to follow a recording's name."""
    reasons = []
    if evaluation.scores.error >= 1:
        reasons.append("the model does no better than the mean field.")
    if band_share(evaluation) < LEAST_BAND_SHARE:
        reasons.append(f"the stated uncertainty is too small by a factor of {evaluation.scores.band_factor:.2g}.")
    untrusted = status_share(evaluation, Status.OUT_OF_RANGE, Status.NO_DATA)
    if untrusted > MOST_UNTRUSTED:
        reasons.append(f"{untrusted:.0%} of the frames are out of range or without data.")
    if BEST_CASE in evaluation.scores.notes:
        reasons.append("the clock offset was estimated, so any delay that the instruments share is not in this score.")
    if evaluation.doubt:
        reasons.append(evaluation.doubt)
    return reasons


def _worth_of_history(evaluation: Evaluation) -> str:
    errors, _, instant_errors = evaluation.breakdown.by_frame()
    without = f"{_over_frames(instant_errors):.3f} without history"
    has_full_history = (evaluation.playback.estimates.history == 1) & ~np.isnan(errors)
    if not has_full_history.any():
        return without
    return f"{_over_frames(errors[has_full_history]):.3f} with a full history, {without}"


def _over_frames(frame_errors: Floats) -> float:
    return float(np.sqrt(np.nanmean(frame_errors**2)))
