"""The figures of an evaluation."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.pages import charts
from flumecast.analysis.pages.drawing import component_panels, draw_alike
from flumecast.analysis.pictures import axis_label
from flumecast.arrays import Floats
from flumecast.model import Model, Status
from flumecast.model.estimates import in_words
from flumecast_offline.data.rates import frame_step
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.report.evaluation.shares import NOMINAL_COVERAGE, coverage

STATUS_COLOURS = {Status.DEGRADED: charts.ORANGE, Status.OUT_OF_RANGE: charts.RED, Status.NO_DATA: "black"}
PALE_GREY = "#aab1bc"
FEW_FRAMES = 100  # fewer get a dot each, or a single frame would not show
SHOWN_GAP = 5  # steps; a line may pass over a few lost frames
LARGEST_COEFFICIENT_ERROR = 2  # on the axis: a mode with more is twice as bad as leaving it out
LEAST_NORM = 1e-30  # spares a division by zero for a mode that never moves


def error_in_time(model: Model, evaluation: Evaluation) -> Figure:
    """Each frame's error beside the stated one, with a tick under the frames whose status is a warning."""
    figure, ((axes,),) = charts.chart_panels(1, 1, height=2.9)
    figure.set_figwidth(charts.PAGE_WIDTH)
    t, errors, stated, instant_errors = broken_at_gaps(evaluation.times, evaluation.breakdown.by_frame())
    marker = "." if len(t) < FEW_FRAMES else ""
    axes.plot(t, errors, color=charts.BLUE, linewidth=1.2, label="error", zorder=3, marker=marker)
    if model.manifest.memory.has_history:
        axes.plot(t, instant_errors, color=PALE_GREY, linewidth=0.8, label="without history")
    axes.plot(t, stated, color="black", linestyle="--", linewidth=1, label="stated uncertainty", zorder=4)
    for status, colour in STATUS_COLOURS.items():
        flagged = evaluation.times[evaluation.playback.estimates.status == status]
        if len(flagged):
            baseline = np.zeros(len(flagged))
            label = in_words(status.name)
            axes.plot(flagged, baseline, "|", markersize=12, color=colour, label=label, rasterized=True)
    axes.set(xlabel=time_label(evaluation), ylabel="error", ylim=(0, None), xmargin=0)
    charts.legend_below(figure)
    return figure


def time_label(evaluation: Evaluation) -> str:
    """Of an axis of its times."""
    return "frame" if evaluation.time_unit is None else axis_label("t", evaluation.time_unit)


def broken_at_gaps(t: Floats, series: Floats) -> Floats:
    """`t` above `series` `(any, frame)`, with NaN in each long gap, so that no line crosses frames left out."""
    gaps = np.flatnonzero(np.diff(t) > SHOWN_GAP * frame_step(t)) + 1
    return np.insert(np.vstack((t, series)), gaps, np.nan, 1)


def error_in_space(model: Model, evaluation: Evaluation) -> Figure:
    """Each point's r.m.s. error beside the stated one."""
    geometry = model.grid
    figure, panels = component_panels(geometry, 2)
    errors, stated = evaluation.breakdown.by_point()
    for index, name in enumerate(geometry.components):
        layers = {f"{name}: error": errors[index], "stated uncertainty": stated[index]}
        _, highest = colour_limits(errors[index])
        label = axis_label("r.m.s.", geometry.units[index])
        draw_alike(panels[index], geometry, layers, limits=(0, highest), label=label)
    return figure


def coverage_curves(labelled: Mapping[str, Evaluation]) -> Figure:
    """What each band holds against what it should, with a curve for each recording."""
    figure, ((axes,),) = charts.chart_panels(1, 1, height=3.0)
    figure.set_figwidth(charts.PAGE_WIDTH / 2)
    axes.plot([0, 100], [0, 100], **charts.GUIDE_LINE)
    curves = []
    for evaluation in labelled.values():
        curves += axes.plot(100 * NOMINAL_COVERAGE, 100 * coverage(evaluation), marker="o")
    axes.legend(curves, labelled.keys(), fontsize=9)
    axes.set(xlabel="the band should hold (%)", ylabel="it holds (%)", xlim=(0, 101), ylim=(0, 101))
    return figure


def error_by_mode(evaluation: Evaluation) -> Figure:
    """Singular values as in figure 12 of Carter et al. (2021), and each coefficient's error.

    Frames that were taken for another condition have that one's modes, and are left out.
    """
    estimates = evaluation.playback.estimates
    recognised = estimates.condition == evaluation.condition
    exact = np.vstack(evaluation.breakdown.exact)[recognised]
    estimated = estimates.coefficients[recognised]
    figure, ((left, right),) = charts.chart_panels(1, 2, height=3.1)

    true_values = np.linalg.svdvals(exact)
    estimated_values = np.linalg.svdvals(estimated)
    for values, colour, label in ((true_values, "black", "true"), (estimated_values, charts.BLUE, "estimated")):
        relative = charts.relative_singular_values(values, true_values[0])
        charts.plot_by_number(left, relative, color=colour, marker=".", label=label)
    left.set(xlabel="k", ylabel="singular value / the true first")
    charts.make_logarithmic(left, "x", "y")
    left.legend()

    errors = np.linalg.norm(estimated - exact, axis=0) / np.maximum(np.linalg.norm(exact, axis=0), LEAST_NORM)
    charts.plot_by_number(right, errors, color=charts.BLUE, marker=".")
    top = min(LARGEST_COEFFICIENT_ERROR, right.get_ylim()[1])
    right.set(xlabel="mode", ylabel="error of its coefficient", ylim=(0, top))
    charts.make_logarithmic(right, "x")
    return figure
