"""The figures of Carter et al. (2021), drawn for the user's flow."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from flumecast.analysis.pictures import colour_limits, with_unit
from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Score
from flumecast_offline.flows.flow import Flow
from flumecast_offline.report.drawing import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    SMALLEST_SINGULAR_VALUE,
    arrangement,
    charts,
    draw_alike,
    field_panels,
    legend_below,
    logarithmic,
)
from flumecast_offline.study.bench import Outcome
from flumecast_offline.study.sweep import PAPER_PLACEMENTS, Showcase

METHODS: dict[str, dict[str, Any]] = {
    "recovery": {"label": "Method 1 (recovery)", "color": BLUE, "marker": "s"},
    "epod": {"label": "Method 2 (epod)", "color": ORANGE, "marker": "o"},
    "quasi-epod": {"label": "Method 3 (quasi-epod)", "color": GREEN, "marker": "^"},
}
PLACEMENT_NAMES = {"qdeim": "Q-DEIM", "random": "random", "qr": "pivoted QR", "deim": "DEIM"}
WIDEST_LINEAR_ERROR = 2.0


def pick(outcomes: Sequence[Outcome], **settings: object) -> list[Outcome]:
    return [own for own in outcomes if all(getattr(own.recipe, name) == value for name, value in settings.items())]


def against_channels(outcomes: Sequence[Outcome], refined: bool) -> Figure:
    """Figures 7 and 8, or 10 and 11 if `refined`, from the `outcomes` of one placement."""
    if refined:
        outcomes = [own for own in outcomes if own.count in {other.count for other in pick(outcomes, refine="snn")}]
    components = list(outcomes[0].result.by_component)
    figure, panels = charts(len(components), 2, 3.3 if len(components) == 1 else 2.6, sharex=True)
    for (left, right), component in zip(panels, components, strict=True):

        def curve(axes: Axes, own: Sequence[Outcome], value: Callable[[Score], float], **look: Any) -> None:
            scores = [outcome.result.by_component[component] for outcome in own]  # noqa: B023
            axes.plot([len(outcome.channels) for outcome in own], list(map(value, scores)), **look)

        for method, look in METHODS.items():
            faded = look | {"label": "without the SNN", "color": "#b4bac4", "linestyle": "--", "zorder": 1}
            for refine, style in {None: faded, "snn": look}.items() if refined else [(None, look)]:
                own = pick(outcomes, method=method, refine=refine)
                curve(left, own, lambda score: score.error, **style)
                curve(right, own, lambda score: score.correlation, **style)
        exact, look = (
            pick(outcomes, method="recovery", refine=None),
            {"color": "black", "marker": "D", "ms": 4, "lw": 1},
        )
        curve(left, exact, lambda score: score.limit, label="POD limit", **look)
        # A projection's correlation with the truth follows from its error.
        curve(right, exact, lambda score: np.sqrt(max(0, 1 - score.limit**2)), **look)
        left.set_ylabel(f"error of {component}")
        right.set(ylabel=f"correlation of {component}", ylim=(min(0, right.get_ylim()[0]), 1.03))
    worst = max(
        s.error for own in outcomes if own.recipe.refine or not refined for s in own.result.by_component.values()
    )
    for axes in panels[:, 0]:
        if worst > WIDEST_LINEAR_ERROR:
            logarithmic(axes, "y")
        else:
            axes.set_ylim(0, min(axes.get_ylim()[1], WIDEST_LINEAR_ERROR))
    ticks = sorted({len(outcome.channels) for outcome in outcomes})
    for axes in panels[-1]:
        logarithmic(axes, "x")
        axes.set(xlabel="channels (as many modes)", xticks=ticks)
        axes.tick_params(which="minor", bottom=False)
    legend_below(figure)
    return figure


def loss_curves(showcase: Showcase) -> Figure:
    """Figure 6."""
    figure, panels = charts(1, len(PAPER_PLACEMENTS), 3.2)
    for axes, placement in zip(panels[0], PAPER_PLACEMENTS, strict=True):
        for outcome in pick(showcase.outcomes, placement=placement, refine="snn"):
            look, losses = METHODS[outcome.recipe.method], outcome.losses / outcome.losses[0]
            epochs = np.unique(np.geomspace(1, len(losses), 300).round().astype(int))
            axes.plot(epochs, losses[epochs - 1, 0], color=look["color"], linestyle="--", linewidth=1)
            axes.plot(epochs, losses[epochs - 1, 1], color=look["color"], label=look["label"])
            axes.plot(losses[:, 1].argmin() + 1, losses[:, 1].min(), color=look["color"], marker="o")
        axes.set(title=PLACEMENT_NAMES[placement], xlabel="epoch", ylabel="loss / first loss", ylim=(0, None))
        logarithmic(axes, "x")
    legend_below(figure)
    return figure


def singular_values(showcase: Showcase) -> Figure:
    """Figure 12."""
    figure, panels = charts(1, len(PAPER_PLACEMENTS), 3.4, sharey=True)
    true, numbers = showcase.singular_values, np.arange(1, len(showcase.singular_values) + 1)
    for axes, placement in zip(panels[0], PAPER_PLACEMENTS, strict=True):
        axes.plot(numbers, true / true[0], color="black", linewidth=2.5, label="true")
        for outcome in pick(showcase.outcomes, placement=placement):
            look, relative = METHODS[outcome.recipe.method], outcome.singular_values / true[0]
            look = look | (
                {"label": f"{look['label'][:8]} + SNN"} if outcome.recipe.refine else {"mfc": "white", "ls": ":"}
            )
            axes.plot(numbers, np.where(relative > SMALLEST_SINGULAR_VALUE, relative, np.nan), linewidth=1, **look)
        axes.set(title=PLACEMENT_NAMES[placement], xlabel="k")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0, 0].set_ylabel("singular value / the true first")
    logarithmic(panels[0, 0], "y")
    legend_below(figure)
    return figure


def reconstructions(flow: Flow, showcase: Showcase) -> Figure:
    """Figure 13, for the first component's fluctuation."""
    grid, mean = flow.geometry, flow.pod.mean.reshape(flow.geometry.shape)[0]
    joint = "\n" if arrangement(grid, 6, 2)[0] == 1 else ": "
    shown = {
        f"{PLACEMENT_NAMES[placement]}{' + SNN' * bool(refine)}{joint}error {outcome.error:.3g}": outcome
        for placement, refine in product(PAPER_PLACEMENTS, (None, "snn"))
        for outcome in pick(showcase.outcomes, method="recovery", placement=placement, refine=refine)
    }
    fields = {"measured": showcase.truth, "POD limit": showcase.limit} | {t: own.field for t, own in shown.items()}
    figure, panels = field_panels(grid, *arrangement(grid, len(fields), 2))
    limits, label = colour_limits(showcase.truth[0] - mean, True), f"{grid.components[0]} - mean"
    fluctuations = {title: field[0] - mean for title, field in fields.items()}
    draw_alike(panels.ravel(), grid, fluctuations, limits, with_unit(label, grid.units[0]))
    for axes, outcome in zip(panels.ravel()[2:], shown.values(), strict=False):
        axes.scatter(*zip(*((c.x, c.y) for c in outcome.channels), strict=True), 22, "black", edgecolors="white")
    return figure


def spectrum(flow: Flow, errors: Floats) -> Figure:
    """Figure 1c, and the energy that the leading modes hold; `errors` are POD's on the fitted frames."""
    figure, ((left, right),) = charts(1, 2, 3.0)
    values, numbers = flow.pod.singular_values, np.arange(1, len(flow.pod) + 1)
    left.plot(numbers, values / values[0], color=BLUE, marker=".")
    left.set(xlabel="mode", ylabel="singular value / the first")
    right.plot(numbers, 100 * (1 - errors**2), color=BLUE, marker=".")
    right.set(xlabel="modes", ylabel="fluctuating energy held (%)", ylim=(0, 102))
    right.axhline(95, color=GREY, linestyle="--", linewidth=1)
    for axes, which in ((left, "x"), (left, "y"), (right, "x")):
        logarithmic(axes, which)
    return figure
