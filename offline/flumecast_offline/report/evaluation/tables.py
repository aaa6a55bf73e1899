"""The tables of an evaluation. `labelled` holds the evaluations by their recordings' labels."""

from collections.abc import Mapping

import numpy as np

from flumecast.analysis.pages.contents import ReportTable
from flumecast.model import Health, Model, Status
from flumecast.model.estimates import in_words
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.report.evaluation.shares import NOMINAL_COVERAGE, coverage, status_share
from flumecast_offline.report.tables import ERROR_MEANS, SCORE_COLUMNS, score_cells


def score_table(model: Model, labelled: Mapping[str, Evaluation]) -> ReportTable:
    """A row for each component of each recording."""
    rows = []
    for label, evaluation in labelled.items():
        at_training = model.manifest.scores.get(model.conditions[evaluation.condition])
        for component, score in evaluation.scores.by_component.items():
            # A condition in between has no score, and nor has a commissioned model.
            rows.append((label, component, *score_cells(score), at_training[component].error if at_training else None))
    caption = f"{ERROR_MEANS} The limit is the error with exact coefficients."
    return ReportTable("scores", caption, ("recording", "component", *SCORE_COLUMNS, "error at training"), rows)


def coverage_table(labelled: Mapping[str, Evaluation]) -> ReportTable:
    """The points of each recording's curve of coverage."""
    rows = [
        (label, float(nominal), float(held))
        for label, evaluation in labelled.items()
        for nominal, held in zip(NOMINAL_COVERAGE, coverage(evaluation), strict=True)
    ]
    return ReportTable("coverage", "The curve:", ("recording", "should hold", "holds"), rows, shown=False)


def status_table(model: Model, labelled: Mapping[str, Evaluation]) -> ReportTable:
    """A row for each recording, which also says what it was taken for if the model has several conditions."""
    conditions = model.conditions if len(model.conditions) > 1 else ()
    rows = []
    for label, evaluation in labelled.items():
        recognised = evaluation.playback.estimates.condition
        status_shares = [status_share(evaluation, status) for status in Status]
        condition_shares = [float(np.mean(recognised == index)) for index in range(len(conditions))]
        rows.append((label, *status_shares, *condition_shares))
    statuses = [in_words(status.name) for status in Status]
    columns = ("recording", *statuses, *(f"taken for {name}" for name in conditions))
    return ReportTable("status", "The share of the scored frames with each status.", columns, rows)


def health_table(model: Model, labelled: Mapping[str, Evaluation]) -> ReportTable:
    """A row for each channel of each recording."""
    rows = []
    for label, evaluation in labelled.items():
        for channel, by_frame in zip(model.channels, evaluation.playback.estimates.health.T, strict=True):
            set_aside = float(np.mean(by_frame > Health.MISSING))
            rows.append((label, channel.name, set_aside, *(float(np.mean(by_frame == health)) for health in Health)))
    caption = "Each channel's share of those frames. Set aside is the sum of spike, stuck and disagrees."
    columns = ("recording", "channel", "set aside", *(in_words(health.name) for health in Health))
    return ReportTable("health", caption, columns, rows)


def frame_table(labelled: Mapping[str, Evaluation]) -> ReportTable:
    """A row for each scored frame."""
    rows = []
    for label, evaluation in labelled.items():
        estimates = evaluation.playback.estimates
        errors = evaluation.breakdown.by_frame().T.tolist()
        for index, frame in enumerate(evaluation.playback.frames):
            t = float(evaluation.times[index])
            status = in_words(Status(estimates.status[index]).name)
            rows.append((label, int(frame), t, *errors[index], status, float(estimates.misfit[index])))
    columns = ("recording", "frame", "t", "error", "stated error", "error without history", "status", "misfit")
    return ReportTable("frames", "Every scored frame:", columns, rows, shown=False)
