"""The outputs in an evaluation: their scores, and their course beside the truth."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from flumecast.analysis.pages import charts
from flumecast.analysis.pages.contents import ReportFigure, ReportItem, ReportTable
from flumecast.analysis.pictures import axis_label
from flumecast.model import Model
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.evaluation.scoring import BAND
from flumecast_offline.report.evaluation.views import broken_at_gaps, time_label

DRAWN_OUTPUTS = 8  # the table has them all
DRAWN_FRAMES = 1500  # the last ones: more would hide the band
PANEL_INCHES = 1.7


def output_items(model: Model, labelled: Mapping[str, Evaluation]) -> list[ReportItem]:
    """For a model that has outputs. `labelled` holds the evaluations by their recordings' labels."""
    units = {output.name: output.unit for output in model.outputs}
    rows = [
        (label, name, score.error, score.correlation, score.rms_error, units[name], score.coverage)
        for label, evaluation in labelled.items()
        for name, score in evaluation.scores.outputs.items()
    ]
    columns = ("recording", "output", "error", "correlation", "r.m.s. error", "unit", "in 95% band")
    caption = "Error is r.m.s. error over r.m.s. fluctuation, so an output's training mean alone scores 1."
    items: list[ReportItem] = [ReportTable("outputs", caption, columns, rows)] if rows else []
    for label, evaluation in labelled.items():
        items.append(ReportFigure.of(_in_time(model, evaluation), f"The outputs in the last frames of {label}."))
    return items


def _in_time(model: Model, evaluation: Evaluation) -> Figure:
    outputs = model.outputs[:DRAWN_OUTPUTS]
    figure = Figure(figsize=(charts.PAGE_WIDTH, PANEL_INCHES * len(outputs) + 1), layout="constrained")
    panels = figure.subplots(len(outputs), sharex=True, squeeze=False)[:, 0]
    estimates = evaluation.playback.estimates
    for index, (output, axes) in enumerate(zip(outputs, panels, strict=True)):
        series = np.stack([each[:, index] for each in (evaluation.true_outputs, estimates.outputs)])
        series = np.vstack((series, BAND * estimates.output_uncertainty[:, index]))
        t, truth, estimate, band = broken_at_gaps(evaluation.times[-DRAWN_FRAMES:], series[:, -DRAWN_FRAMES:])
        axes.fill_between(t, estimate - band, estimate + band, color=charts.BLUE, alpha=0.2, lw=0, label="95% band")
        axes.plot(t, estimate, color=charts.BLUE, linewidth=1.2, label="estimate")
        axes.plot(t, truth, color="black", linewidth=0.8, label="truth")
        axes.set_ylabel(axis_label(output.name, output.unit), parse_math=False)
        axes.set_xmargin(0)
    panels[-1].set_xlabel(time_label(evaluation))
    charts.legend_below(figure)
    return figure
