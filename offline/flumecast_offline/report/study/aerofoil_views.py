"""The figures of Carter et al. (2021), drawn for the user's flow."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.pages import charts
from flumecast.analysis.pages.drawing import arrangement, draw_alike, field_panels
from flumecast.analysis.pictures import axis_label
from flumecast.arrays import Floats
from flumecast_offline.flows.flow import Flow
from flumecast_offline.report.study.labels import METHOD_NAMES, PLACEMENT_NAMES
from flumecast_offline.study.aerofoil import AEROFOIL_PLACEMENTS, AerofoilShowcase
from flumecast_offline.study.outcome import RecipeOutcome, as_fields

Look = dict[str, Any]  # matplotlib's keywords for a line
Curve = tuple[Sequence[RecipeOutcome], Look]

METHOD_LOOKS: dict[str, Look] = {
    "recovery": {"label": "Method 1 (recovery)", "color": charts.BLUE, "marker": "s"},
    "epod": {"label": "Method 2 (epod)", "color": charts.ORANGE, "marker": "o"},
    "quasi-epod": {"label": "Method 3 (quasi-epod)", "color": charts.GREEN, "marker": "^"},
}
FADED: Look = {"label": "without the SNN", "color": "#b4bac4", "linestyle": "--", "zorder": 1}
HOLLOW: Look = {"markerfacecolor": "white", "linestyle": ":"}
POD_LIMIT: Look = {"label": "POD limit", "color": "black", "marker": "D", "markersize": 4, "linewidth": 1}
LARGEST_LINEAR_ERROR = 2.0  # a larger one would flatten the other curves, so the axis turns logarithmic
DRAWN_EPOCHS = 300  # at most, evenly spread on the logarithmic axis, which keeps the page small
MOST_RECONSTRUCTIONS = 6  # the truth, the limit, and two placements with and without the SNN


def pick(outcomes: Sequence[RecipeOutcome], **options: object) -> list[RecipeOutcome]:
    """Those whose recipes have these `options`."""
    return [
        outcome
        for outcome in outcomes
        if all(getattr(outcome.recipe, name) == value for name, value in options.items())
    ]


def spectrum(singular_values: Floats, energy_held: Floats) -> Figure:
    """Figure 1c, and the share of the energy that the leading modes hold."""
    figure, ((left, right),) = charts.chart_panels(1, 2, height=3.0)
    charts.plot_by_number(left, singular_values / singular_values[0], color=charts.BLUE, marker=".")
    left.set(xlabel="mode", ylabel="singular value / the first")
    charts.make_logarithmic(left, "x", "y")
    charts.plot_by_number(right, 100 * energy_held, color=charts.BLUE, marker=".")
    right.set(xlabel="modes", ylabel="fluctuating energy held (%)", ylim=(0, 102))
    right.axhline(95, **charts.GUIDE_LINE)
    charts.make_logarithmic(right, "x")
    return figure


def linear_against_channels(outcomes: Sequence[RecipeOutcome]) -> Figure:
    """Figures 7 and 8, from the `outcomes` of one placement without the SNN."""
    curves = [(pick(outcomes, method=method), look) for method, look in METHOD_LOOKS.items()]
    return _against_channels(outcomes, curves, featured=outcomes)


def refined_against_channels(outcomes: Sequence[RecipeOutcome]) -> Figure:
    """Figures 10 and 11, from the `outcomes` of one placement, at the counts that have the SNN."""
    refined = pick(outcomes, refine="snn")
    counts = {outcome.count for outcome in refined}
    linear = [outcome for outcome in pick(outcomes, refine=None) if outcome.count in counts]
    curves: list[Curve] = []
    for method, look in METHOD_LOOKS.items():
        curves.append((pick(linear, method=method), look | FADED))
        curves.append((pick(refined, method=method), look))
    return _against_channels([*linear, *refined], curves, featured=refined)


def _against_channels(
    outcomes: Sequence[RecipeOutcome], curves: Sequence[Curve], featured: Sequence[RecipeOutcome]
) -> Figure:
    """Error and correlation, in a row for each component. The `featured` outcomes set the scale of the errors."""
    components = list(outcomes[0].scores.by_component)
    figure, panels = charts.chart_panels(len(components), 2, height=3.3 if len(components) == 1 else 2.6, sharex=True)
    on_pod_modes = pick(outcomes, method="recovery", refine=None)
    for (left, right), component in zip(panels, components, strict=True):
        for points, look in curves:
            scores = [outcome.scores.by_component[component] for outcome in points]
            left.plot(_channel_counts(points), [score.error for score in scores], **look)
            right.plot(_channel_counts(points), [score.correlation for score in scores], **look)
        limits = np.array([outcome.scores.by_component[component].limit for outcome in on_pod_modes])
        left.plot(_channel_counts(on_pod_modes), limits, **POD_LIMIT)
        # A projection's correlation with the truth follows from its error.
        right.plot(_channel_counts(on_pod_modes), np.sqrt(np.maximum(0, 1 - limits**2)), **POD_LIMIT)
        left.set_ylabel(f"error of {component}")
        right.set(ylabel=f"correlation of {component}", ylim=(min(0, right.get_ylim()[0]), 1.03))

    worst = max(score.error for outcome in featured for score in outcome.scores.by_component.values())
    for axes in panels[:, 0]:
        if worst > LARGEST_LINEAR_ERROR:
            charts.make_logarithmic(axes, "y")
        else:
            axes.set_ylim(0, min(axes.get_ylim()[1], LARGEST_LINEAR_ERROR))
    for axes in panels[-1]:
        charts.make_logarithmic(axes, "x")
        axes.set(xlabel="channels (as many modes)", xticks=sorted(set(_channel_counts(outcomes))))
        axes.tick_params(which="minor", bottom=False)
    charts.legend_below(figure)
    return figure


def _channel_counts(outcomes: Sequence[RecipeOutcome]) -> list[int]:
    return [len(outcome.channels) for outcome in outcomes]


def loss_curves(showcase: AerofoilShowcase) -> Figure:
    """Figure 6."""
    figure, (panels,) = charts.chart_panels(1, len(AEROFOIL_PLACEMENTS), height=3.2)
    for axes, placement in zip(panels, AEROFOIL_PLACEMENTS, strict=True):
        for outcome in pick(showcase.outcomes, placement=placement, refine="snn"):
            look = METHOD_LOOKS[outcome.recipe.method]
            training, validation = (outcome.losses / outcome.losses[0]).T
            epochs = np.unique(np.geomspace(1, len(training), DRAWN_EPOCHS).round().astype(int))
            axes.plot(epochs, training[epochs - 1], color=look["color"], linestyle="--", linewidth=1)
            axes.plot(epochs, validation[epochs - 1], color=look["color"], label=look["label"])
            axes.plot(validation.argmin() + 1, validation.min(), color=look["color"], marker="o")
        axes.set(title=PLACEMENT_NAMES[placement], xlabel="epoch", ylabel="loss / first loss", ylim=(0, None))
        charts.make_logarithmic(axes, "x")
    charts.legend_below(figure)
    return figure


def singular_values(showcase: AerofoilShowcase) -> Figure:
    """Figure 12."""
    figure, (panels,) = charts.chart_panels(1, len(AEROFOIL_PLACEMENTS), height=3.4, sharey=True)
    first = showcase.singular_values[0]
    for axes, placement in zip(panels, AEROFOIL_PLACEMENTS, strict=True):
        charts.plot_by_number(axes, showcase.singular_values / first, color="black", linewidth=2.5, label="true")
        for outcome in pick(showcase.outcomes, placement=placement):
            method = outcome.recipe.method
            variant = {"label": f"{METHOD_NAMES[method]} + SNN"} if outcome.recipe.refine else HOLLOW
            relative = charts.relative_singular_values(outcome.singular_values, first)
            charts.plot_by_number(axes, relative, linewidth=1, **METHOD_LOOKS[method] | variant)
        axes.set(title=PLACEMENT_NAMES[placement], xlabel="k")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].set_ylabel("singular value / the true first")
    charts.make_logarithmic(panels[0], "y")
    charts.legend_below(figure)
    return figure


def reconstructions(flow: Flow, showcase: AerofoilShowcase) -> Figure:
    """Figure 13, for the first component's fluctuation."""
    geometry = flow.geometry
    rows, _ = arrangement(geometry, MOST_RECONSTRUCTIONS, columns=2)
    separator = "\n" if rows == 1 else ": "  # panels in one row are too narrow for a title on one line
    estimates = {}
    for placement, refine in product(AEROFOIL_PLACEMENTS, (None, "snn")):
        name = f"{PLACEMENT_NAMES[placement]} + SNN" if refine else PLACEMENT_NAMES[placement]
        for outcome in pick(showcase.outcomes, method="recovery", placement=placement, refine=refine):
            estimates[f"{name}{separator}error {outcome.error:.3g}"] = outcome

    references = {"measured": showcase.truth, "POD limit": showcase.limit}
    fields = references | {title: outcome.field for title, outcome in estimates.items()}
    mean = as_fields(flow, flow.pod.mean)
    layers = {title: field[0] - mean[0] for title, field in fields.items()}
    figure, panels = field_panels(geometry, *arrangement(geometry, len(layers), columns=2))
    label = axis_label(f"{geometry.components[0]} - mean", geometry.units[0])
    draw_alike(panels.ravel(), geometry, layers, limits=colour_limits(layers["measured"], signed=True), label=label)
    for axes, outcome in zip(panels.ravel()[len(references) :], estimates.values(), strict=False):
        x = [channel.x for channel in outcome.channels]
        y = [channel.y for channel in outcome.channels]
        axes.scatter(x, y, s=22, c="black", edgecolors="white")
    return figure
