"""The sections that answer a study's questions: where, how many, and with which method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flumecast_offline.report import charts, drawing
from flumecast_offline.report.contents import ReportFigure, ReportItem, ReportTable, ShellCommand
from flumecast_offline.report.tables import ERROR_MEANS, SCORE_COLUMNS, channel_table, score_cells
from flumecast_offline.study.comparison import COMPARED_PLACEMENTS, Pipeline
from flumecast_offline.study.outcome import RecipeOutcome, as_fields
from flumecast_offline.study.study import Study

LARGEST_CHARTED_ERROR = 1.3  # a little above the mean field's
STAR: dict[str, Any] = {"marker": "*", "markersize": 15, "color": "black", "markerfacecolor": "gold", "linestyle": ""}


def opening(study: Study, train_command: str) -> list[ReportItem]:
    """The answer, as it was scored on the final block."""
    flow = study.answer.flow
    final = study.answer.outcome
    probe_map = drawing.probe_map(flow.geometry, as_fields(flow, np.sqrt(flow.pod.variance)), final.channels)
    mean = as_fields(flow, flow.pod.mean)
    middle_frame = drawing.truth_beside_estimate(flow.geometry, study.answer.truth, final.field, mean)
    scores = [(component, *score_cells(score)) for component, score in final.scores.by_component.items()]
    return [
        ReportFigure.of(probe_map, "Where the probes go."),
        "This trains the model, with these probes and scores:",
        ShellCommand(train_command),
        ReportTable("scores", f"Scores on the final frames. {ERROR_MEANS}", ("component", *SCORE_COLUMNS), scores),
        ReportFigure.of(middle_frame, f"The middle frame of the final block (frame {final.frame:,})."),
        channel_table(flow.geometry, final.channels),
    ]


def how_many(study: Study) -> list[ReportItem]:
    """The search."""
    flow = study.bench.flow
    unit = study.bench.unit
    noise = f"{flow.probe_noise(study.recipe.noise):.3g} {flow.geometry.units[0]}".strip()
    caption = (
        f"Error against {unit}. The limit is the error with exact coefficients of the modes that each model keeps."
    )
    rows = []
    for tried in study.search.tried:
        network = "yes" if tried.has_network else "no"
        rows.append((tried.count, len(tried.channels), tried.n_modes, network, tried.error, tried.scores.limit))
    columns = (unit, "channels", "modes", "network", "error", "limit")
    return [
        f"From here on, models are fitted to the first {flow.n_fitted:,} frames and compared on the next "
        f"{len(flow.held_out):,}, over the whole field, with probe noise of {noise}.",
        ReportFigure.of(_search_chart(study), caption),
        ReportTable("search", "The counts that were tried.", columns, rows),
    ]


def which_method(study: Study) -> list[ReportItem]:
    """The comparison, with a row for each method on each basis and a column for each placement."""
    if not study.compared:
        return []
    errors = {pipeline: outcome.error for pipeline, outcome in study.compared.items()}
    best = min(errors, key=lambda pipeline: errors[pipeline])
    count = max(outcome.count for outcome in study.compared.values())
    finding = (
        f"With {study.bench.in_words(count)}, the least error, {errors[best]:.3f}, comes from method {best.method} "
        f"on the {best.basis} basis with {best.placement} placement."
    )
    if study.recipe.lead or study.recipe.rig.focus:
        finding += " From here on there is no lead and no focus, as the papers' methods have neither."
    rows = [
        (method, basis, *(errors.get(Pipeline(method, basis, placement)) for placement in COMPARED_PLACEMENTS))
        for method, basis in dict.fromkeys((pipeline.method, pipeline.basis) for pipeline in errors)
    ]
    caption = "Error by placement, without networks. In the column auto, every method reads the same probes."
    return [finding, ReportTable("methods", caption, ("method", "basis", *COMPARED_PLACEMENTS), rows)]


def _search_chart(study: Study) -> Figure:
    figure, ((axes,),) = charts.chart_panels(1, 1, height=3.9)
    tried = study.search.tried
    method = study.recipe.method
    linear = [outcome for outcome in tried if not outcome.has_network]
    networks = [outcome for outcome in tried if outcome.has_network]

    def curve(outcomes: Sequence[RecipeOutcome], values: Sequence[float], **look: Any) -> None:
        if outcomes:
            axes.plot([outcome.count for outcome in outcomes], values, **look)

    limits = [outcome.scores.limit for outcome in linear]
    curve(linear, _errors(linear), color=charts.BLUE, marker="o", linewidth=2, label=method)
    curve(networks, _errors(networks), color=charts.RED, marker="o", label=f"{method} with its network")
    curve(linear, limits, color="black", linewidth=1, label=f"limit of {method}'s modes")
    axes.axhline(study.target, color=charts.GREY, linestyle="--", label="target")
    curve([study.search.best], [study.answer.outcome.error], label="on the final frames", **STAR)

    _doubling_axis(axes, fewest=tried[0].count, most=tried[-1].count)
    unit = f"new {study.bench.unit}" if study.recipe.rig.installed else study.bench.unit
    axes.set(xlabel=unit, ylabel="error", ylim=(0, min(LARGEST_CHARTED_ERROR, axes.get_ylim()[1])))
    charts.legend_below(figure)
    return figure


def _errors(outcomes: Sequence[RecipeOutcome]) -> list[float]:
    return [outcome.error for outcome in outcomes]


def _doubling_axis(axes: Axes, fewest: int, most: int) -> None:
    """Logarithmic from 1 on, with room for a count of 0 and for the markers at both ends."""
    axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlim(0.85 * fewest - 0.1, 1.15 * max(1, most))
