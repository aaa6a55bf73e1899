"""A model's evaluations as a report."""

from collections.abc import Mapping, Sequence

import numpy as np

from flumecast.analysis.pages import drawing
from flumecast.analysis.pages.charts import report_look
from flumecast.analysis.pages.contents import Report, ReportFigure, ReportItem, ReportKind
from flumecast.model import Model
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.report.evaluation import tables, verdict, views
from flumecast_offline.report.evaluation.outputs import output_items
from flumecast_offline.report.tables import channel_table

EVALUATION = ReportKind("flumecast evaluate", ("scores", "outputs", "coverage", "status", "health", "probes", "frames"))
SHOWN_DIGEST = 12  # characters, enough to tell models apart


def evaluation_report(model: Model, evaluations: Sequence[Evaluation]) -> Report:
    """`evaluations` are of `model`, one a recording."""
    labelled = _by_label(evaluations)
    notes = [f"{label}: {note}" for label, evaluation in labelled.items() for note in evaluation.scores.notes]
    with report_look():
        opening = [tables.score_table(model, labelled), *_probes(model, evaluations[0].condition)]
        sections = {f"Error in {label}": _error(model, evaluation) for label, evaluation in labelled.items()}
        if model.outputs:
            sections["Outputs"] = output_items(model, labelled)
        sections["Uncertainty"] = _uncertainty(labelled)
        sections["Status"] = [tables.status_table(model, labelled), tables.health_table(model, labelled)]
        sections["Data"] = _data(model, labelled, notes)
    in_short = [f"{label}: {verdict.in_short(model, evaluation)}" for label, evaluation in labelled.items()]
    doubts = [f"{label}: {doubt}" for label, evaluation in labelled.items() for doubt in verdict.doubts(evaluation)]
    return Report(
        title=f"Evaluation of {model.name}",
        headline=verdict.headline(evaluations),
        good=not doubts,
        summary=[*in_short, *doubts],
        notes=notes,
        opening=opening,
        sections=sections,
    )


def _by_label(evaluations: Sequence[Evaluation]) -> dict[str, Evaluation]:
    """A label is the recording's name, with its number if another has that name too."""
    names = [evaluation.name for evaluation in evaluations]
    labels = [f"{name} ({number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
    return dict(zip(labels, evaluations, strict=True))


def _probes(model: Model, condition: int) -> list[ReportItem]:
    if all(channel.x is None for channel in model.channels):
        return []
    figure = drawing.probe_map(model.grid, model.runtime.fluctuation(condition), model.channels)
    return [ReportFigure.of(figure, "The probes.")]


def _error(model: Model, evaluation: Evaluation) -> list[ReportItem]:
    caption = "Each frame's error, over the r.m.s. fluctuation of all."
    if model.manifest.memory.has_history:
        caption += " The first frames have no history yet."
    items: list[ReportItem] = [ReportFigure.of(views.error_in_time(model, evaluation), caption)]

    mean = model.runtime.mean(evaluation.condition)
    for why, shown in evaluation.shown.items():
        figure = drawing.truth_beside_estimate(model.grid, shown.truth, shown.estimate, mean)
        items.append(ReportFigure.of(figure, f"The {why} frame (number {shown.frame:,})."))

    figure = views.error_in_space(model, evaluation)
    items.append(ReportFigure.of(figure, "Where the error lies, and where the model expects it."))
    if evaluation.condition in evaluation.playback.estimates.condition:
        figure = views.error_by_mode(evaluation)
        items.append(ReportFigure.of(figure, "The coefficients' singular values, and the error of each."))
    return items


def _uncertainty(labelled: Mapping[str, Evaluation]) -> list[ReportItem]:
    caption = "Coverage of the stated uncertainty. Below the diagonal, the model claims more than it knows."
    return [ReportFigure.of(views.coverage_curves(labelled), caption), tables.coverage_table(labelled)]


def _data(model: Model, labelled: Mapping[str, Evaluation], notes: Sequence[str]) -> list[ReportItem]:
    manifest = model.manifest
    condition = next(iter(labelled.values())).condition
    solid = np.isnan(model.runtime.mean(condition))
    modes = np.where(solid, np.nan, model.runtime.modes(condition)[: drawing.SHOWN_MODES])
    digest = model.digest[:SHOWN_DIGEST]
    return [
        f"The model is {manifest.method} on {manifest.n_modes} {manifest.basis} modes, with digest {digest}.",
        *notes,
        ReportFigure.of(drawing.leading_modes(model.grid, modes), "Its leading modes."),
        channel_table(model.grid, model.channels),
        tables.frame_table(labelled),
    ]
