"""The sections that answer a study's questions: where, how many, and with which method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flumecast.analysis.pages import charts, drawing
from flumecast.analysis.pages.contents import ReportFigure, ReportItem, ReportTable, ShellCommand
from flumecast_offline.export.probe_layout import has_kinds, mark_kinds, measured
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
    mean = as_fields(flow, flow.pod.mean)
    middle_frame = drawing.truth_beside_estimate(flow.geometry, study.answer.truth, final.field, mean)
    shown = f"frame {final.frame:,}"
    if len(study.answer.flows) > 1:
        shown += f" of {flow.name}, the condition with the largest error"
    return [
        *_probe_map(study),
        f"This trains the model, with these {'columns' if study.recipe.probe_logs else 'probes'} and scores:",
        ShellCommand(train_command),
        _score_table(study),
        ReportFigure.of(middle_frame, f"The middle frame of the final block ({shown})."),
        _channel_table(study),
    ]


def _probe_map(study: Study) -> list[ReportItem]:
    """Nothing for logged instruments, whose places are not known."""
    if study.recipe.probe_logs:
        return []
    flow = study.answer.flow
    channels = study.answer.outcome.channels
    figure = drawing.probe_map(flow.geometry, as_fields(flow, np.sqrt(flow.pod.variance)), channels)
    mark_kinds(figure.axes[0], channels)
    return [ReportFigure.of(figure, "Where the probes go.")]


def _score_table(study: Study) -> ReportTable:
    flows = study.answer.flows
    rows = [
        (f"{flow.name}: {component}" if len(flows) > 1 else component, *score_cells(score))
        for flow, scores in zip(flows, study.answer.outcome.by_condition, strict=True)
        for component, score in scores.by_component.items()
    ]
    return ReportTable("scores", f"Scores on the final frames. {ERROR_MEANS}", ("component", *SCORE_COLUMNS), rows)


def _channel_table(study: Study) -> ReportTable:
    channels = study.answer.outcome.channels
    if study.recipe.probe_logs:
        chosen = {channel.name for channel in channels}
        ranks = [(rank, name, "yes" if name in chosen else "no") for rank, name in enumerate(study.bench.columns, 1)]
        caption = "The log's columns. Each adds most to those above it."
        return ReportTable("probes", caption, ("rank", "column", "chosen"), ranks)
    table = channel_table(study.answer.flow.geometry, channels)
    if not has_kinds(channels):
        return table
    rows = [(channel.name, measured(channel), channel.x, channel.y, channel.instrument.kind) for channel in channels]
    return replace(table, columns=(*table.columns, "kind"), rows=rows)


def how_many(study: Study) -> list[ReportItem]:
    """The search."""
    unit = study.bench.unit
    caption = (
        f"Error against {unit}. The limit is the error with exact coefficients of the modes that each model keeps."
    )
    rows = []
    for tried in study.search.tried:
        network = "yes" if tried.has_network else "no"
        rows.append((tried.count, len(tried.channels), tried.n_modes, network, tried.error, tried.scores.limit))
    columns = (unit, "channels", "modes", "network", "error", "limit")
    return [
        _how_compared(study),
        ReportFigure.of(_search_chart(study), caption),
        ReportTable("search", "The counts that were tried.", columns, rows),
    ]


def _how_compared(study: Study) -> str:
    flow = study.bench.flow
    recipe = study.recipe
    probes = f"probe noise of {flow.probe_noise(recipe.noise):.3g} {flow.geometry.units[0]}".strip()
    if recipe.probe_logs:
        probes = "the logged signals"
    elif recipe.describes_instruments:
        probes = "the described instruments"
    text = (
        f"From here on, models are fitted to the first {flow.n_fitted:,} frames and compared on the next "
        f"{len(flow.held_out):,}, over the whole field, with {probes}."
    )
    if len(study.bench.flows) > 1:
        text += (
            f" Those are the frames of {flow.name}, and the other conditions are cut alike. A count's error is that of "
            f"its worst condition. The later sections are of {flow.name} alone."
        )
    return text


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
    if study.recipe.describes_instruments:
        finding += (
            " Methods that cannot use the described instruments are left out. "
            "The later sections have perfect probes, as the papers do."
        )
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
