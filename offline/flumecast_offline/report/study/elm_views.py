"""The figures of Jayaraman and Al Mamun (2020), drawn for the user's flow."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.pages import charts
from flumecast.arrays import Floats
from flumecast_offline.report.study.labels import BASIS_NAMES, PLACEMENT_NAMES
from flumecast_offline.study.elm.dimension import BasisErrors
from flumecast_offline.study.elm.recovery import ELM_PLACEMENTS
from flumecast_offline.study.elm.recovery_map import CHANNEL_STEPS, MODE_STEPS, RecoveryMap
from flumecast_offline.study.pipelines import SUPPLIED

Epsilon = Literal["ε1", "ε2"]

BASIS_COLOURS = {"pod": "black", "elm": charts.ORANGE, "elm-gs": charts.BLUE, SUPPLIED: charts.GREEN}
SMALLEST_ERROR = 2e-3  # below this, a difference of float32 energies is rounding
NARROWEST_COLOURS = 3  # a map's top over its bottom, so that small differences do not look large
HIGHEST_COLOUR = 100  # times the exact coefficients' error: beyond it a recovery has simply failed
FINELY_TICKED = 20  # a colour bar whose top is less than this times its bottom has ticks within a decade


def error_against_dimension(bases: Sequence[BasisErrors]) -> Figure:
    """Figures 7 and 10. POD is the first of `bases`."""
    figure, ((left, right),) = charts.chart_panels(1, 2, height=3.5)
    for curves in bases:
        look = {"color": BASIS_COLOURS[curves.basis], "label": BASIS_NAMES[curves.basis], "linewidth": 1.3}
        for axes, errors in ((left, curves.errors), (right, curves.running)):
            charts.plot_by_number(axes, np.where(errors > SMALLEST_ERROR, errors, np.nan), **look)
    pod = bases[0]
    for name, n_modes in (("K95", pod.k95), ("K99", pod.k99)):
        level = pod.errors[n_modes - 1] if n_modes else 0
        if level > SMALLEST_ERROR:
            left.axhline(level, **charts.GUIDE_LINE)
            left.annotate(name, (1, level), (2, 3), textcoords="offset points", color=charts.GREY, size=9)
    left.set(title="a basis of K modes", xlabel="K", ylabel="training error")
    right.set(title="the first K modes of one basis", xlabel="K")
    charts.make_logarithmic(left, "x", "y")
    charts.make_logarithmic(right, "y")
    charts.legend_below(figure)
    return figure


def error_maps(maps: Sequence[RecoveryMap], epsilon: Epsilon) -> Figure:
    """Figures 13 and 14: a row for each basis and a column for each placement, on one colour scale."""
    figure, panels = charts.chart_panels(len(maps), len(ELM_PLACEMENTS), height=2.5, sharex="row", sharey="row")
    errors = np.array([_error_cells(recovery_map, epsilon) for recovery_map in maps])
    low, high = _colour_range(errors, epsilon)
    norm = LogNorm(low, high)
    for recovery_map, by_placement, row in zip(maps, errors, panels, strict=True):
        k95 = recovery_map.k95
        k_star = np.array(MODE_STEPS) * recovery_map.step / k95
        p_star = np.array(CHANNEL_STEPS) * recovery_map.step / k95
        for placement, cells, axes in zip(ELM_PLACEMENTS, by_placement, row, strict=True):
            mesh = axes.pcolormesh(p_star, k_star, cells, norm=norm, cmap="viridis_r", rasterized=True)
            axes.plot(k_star, k_star, color="white", linewidth=1.5)
            axes.set_title(f"{BASIS_NAMES[recovery_map.basis]}, {PLACEMENT_NAMES[placement]}")
            axes.set_xlabel(f"P* = channels / {k95}")
        row[0].set_ylabel(f"K* = modes / {k95}")
    ticks = LogLocator(subs=(1, 1.5, 2, 3, 5) if high < FINELY_TICKED * low else (1,))
    bar = figure.colorbar(mesh, ax=panels, label=epsilon, extend="max", ticks=ticks, format="{x:g}")
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return figure


def _error_cells(recovery_map: RecoveryMap, epsilon: Epsilon) -> Floats:
    """`(placement, mode step, channel step)`, NaN where there is no case."""
    cells = np.full((len(ELM_PLACEMENTS), len(MODE_STEPS), len(CHANNEL_STEPS)), np.nan)
    for case in recovery_map.cases:
        channel_steps, remainder = divmod(case.n_channels, recovery_map.step)
        if remainder or channel_steps not in CHANNEL_STEPS:
            continue  # a case for the table of condition numbers alone
        panel = ELM_PLACEMENTS.index(case.placement)
        row = MODE_STEPS.index(case.n_modes // recovery_map.step)
        column = CHANNEL_STEPS.index(channel_steps)
        epsilon_1, epsilon_2 = recovery_map.normalised(case)
        cells[panel, row, column] = epsilon_1 if epsilon == "ε1" else epsilon_2
    return cells


def _colour_range(errors: Floats, epsilon: Epsilon) -> tuple[float, float]:
    """Positive, for a logarithmic scale. That of ε2 starts at 1, where the probes lose nothing."""
    low, high = colour_limits(errors[errors > 0], signed=False)
    if epsilon == "ε2" or low == 0:
        low = 1.0
    return low, float(np.clip(high, NARROWEST_COLOURS * low, HIGHEST_COLOUR * max(low, 1)))
