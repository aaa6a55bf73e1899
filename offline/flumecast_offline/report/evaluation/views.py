"""The figures of an evaluation."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import erfinv

from flumecast.analysis.pictures import colour_limits, with_unit
from flumecast.arrays import Floats
from flumecast.model import Model, Status
from flumecast_offline.evaluation.evaluation import Evaluation
from flumecast_offline.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    SMALLEST_SINGULAR_VALUE,
    WIDTH,
    charts,
    component_panels,
    draw_alike,
    legend_below,
    logarithmic,
)

STATUS_COLOURS = {Status.DEGRADED: ORANGE, Status.OUT_OF_RANGE: RED, Status.NO_DATA: "black"}
NOMINAL = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.683, 0.8, 0.9, 0.95, 0.99])


def in_words(name: str) -> str:
    return name.lower().replace("_", " ")


def has_history(model: Model) -> bool:
    return len(model.manifest.memory.lags) > 1


def coverage(evaluation: Evaluation) -> Floats:
    """The share of values inside the band that should hold each of `NOMINAL`."""
    ratios = np.concatenate(evaluation.breakdown.ratios)
    ratios = np.sort(ratios[~np.isnan(ratios)])
    return np.asarray(ratios.searchsorted(np.sqrt(2) * erfinv(NOMINAL), "right") / len(ratios))


def error_in_time(model: Model, evaluation: Evaluation) -> Figure:
    figure, ((axes,),) = charts(1, 1, 2.9)
    figure.set_figwidth(WIDTH)
    (error, stated, alone), t = evaluation.breakdown.by_frame(), evaluation.times
    axes.plot(t, error, color=BLUE, linewidth=1.2, label="error", zorder=3, marker="." * (len(t) < 100))
    if has_history(model):
        axes.plot(t, alone, color="#aab1bc", linewidth=0.8, label="without history")
    axes.plot(t, stated, color="black", linestyle="--", linewidth=1, label="stated uncertainty", zorder=4)
    for status, colour in STATUS_COLOURS.items():
        if len(flagged := t[evaluation.playback.estimates.status == status]):
            axes.plot(flagged, 0 * flagged, "|", ms=12, color=colour, label=in_words(status.name), rasterized=True)
    time = "frame" if evaluation.time_unit is None else with_unit("t", evaluation.time_unit)
    axes.set(xlabel=time, ylabel="error", ylim=(0, None), xmargin=0)
    legend_below(figure)
    return figure


def error_in_space(model: Model, evaluation: Evaluation) -> Figure:
    grid = model.grid
    figure, panels = component_panels(grid, 2)
    layers = evaluation.breakdown.by_point().swapaxes(0, 1)
    for row, name, unit, (error, stated) in zip(panels, grid.components, grid.units, layers, strict=True):
        fields = {f"{name}: error": error, "stated uncertainty": stated}
        draw_alike(row, grid, fields, (0, colour_limits(error)[1]), with_unit("r.m.s.", unit))
    return figure


def calibration(runs: dict[str, Evaluation]) -> Figure:
    figure, ((axes,),) = charts(1, 1, 3.0)
    figure.set_figwidth(0.5 * WIDTH)
    axes.plot([0, 100], [0, 100], color=GREY, linestyle="--", linewidth=1)
    lines = [axes.plot(100 * NOMINAL, 100 * coverage(evaluation), marker="o")[0] for evaluation in runs.values()]
    axes.legend(lines, runs, fontsize=9)
    axes.set(xlabel="the band should hold (%)", ylabel="it holds (%)", xlim=(0, 101), ylim=(0, 101))
    return figure


def by_mode(evaluation: Evaluation) -> Figure:
    """Singular values as in figure 12 of Carter et al. (2021), and each coefficient's error."""
    figure, ((left, right),) = charts(1, 2, 3.1)
    own = evaluation.playback.estimates.condition == evaluation.condition
    exact, estimated = np.vstack(evaluation.breakdown.exact)[own], evaluation.playback.estimates.coefficients[own]
    true, found = (np.linalg.svdvals(coefficients) for coefficients in (exact, estimated))
    for values, colour, label in ((true, "black", "true"), (found, BLUE, "estimated")):
        shown = np.where(values > SMALLEST_SINGULAR_VALUE * true[0], values / true[0], np.nan)
        left.plot(np.arange(1, len(values) + 1), shown, color=colour, marker=".", label=label)
    errors = np.linalg.norm(estimated - exact, axis=0) / np.maximum(np.linalg.norm(exact, axis=0), 1e-30)
    right.plot(np.arange(1, len(errors) + 1), errors, color=BLUE, marker=".")
    left.set(xlabel="k", ylabel="singular value / the true first")
    right.set(xlabel="mode", ylabel="error of its coefficient", ylim=(0, min(2, right.get_ylim()[1])))
    for axes, which in ((left, "x"), (left, "y"), (right, "x")):
        logarithmic(axes, which)
    left.legend()
    return figure
