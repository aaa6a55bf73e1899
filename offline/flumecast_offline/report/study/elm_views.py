"""The figures and tables of Jayaraman and Al Mamun (2020), made for the user's flow."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from flumecast_offline.report.drawing import BLUE, GREEN, GREY, ORANGE, charts, legend_below, logarithmic
from flumecast_offline.report.page import Table
from flumecast_offline.report.study.aerofoil_views import PLACEMENT_NAMES
from flumecast_offline.study.dimension import SUPPLIED, Dimension
from flumecast_offline.study.recovery import CHANNEL_STEPS, MODE_STEPS, PLACEMENTS, RecoveryMap

BASIS_NAMES = {"pod": "POD", "elm": "ELM", "elm-gs": "ELM-GS", SUPPLIED: "supplied"}
COLOURS = {"pod": "black", "elm": ORANGE, "elm-gs": BLUE, SUPPLIED: GREEN}
SMALLEST_ERROR = 2e-3  # below this, a difference of float32 energies is rounding
WIDEST_RANGE = 100  # of a map's colours


def error_against_dimension(sizes: Sequence[Dimension]) -> Figure:
    """Figures 7 and 10."""
    figure, ((left, right),) = charts(1, 2, 3.5)
    for size in sizes:
        for axes, errors in ((left, size.errors), (right, size.running)):
            shown = np.where(errors > SMALLEST_ERROR, errors, np.nan)
            look = {"color": COLOURS[size.basis], "label": BASIS_NAMES[size.basis], "linewidth": 1.3}
            axes.plot(np.arange(1, len(errors) + 1), shown, **look)
    pod = sizes[0]
    for name, count in (("K95", pod.k95), ("K99", pod.k99)):
        if count and (level := pod.errors[count - 1]) > SMALLEST_ERROR:
            left.axhline(level, color=GREY, linestyle="--", linewidth=1)
            left.annotate(name, (1, level), (2, 3), textcoords="offset points", color=GREY, size=9)
    left.set(title="a basis of K modes", xlabel="K", ylabel="training error")
    right.set(title="the first K modes of one basis", xlabel="K")
    for axes, which in ((left, "x"), (left, "y"), (right, "y")):
        logarithmic(axes, which)
    legend_below(figure)
    return figure


def recovery_maps(maps: Sequence[RecoveryMap], relative: bool) -> Figure:
    """Figures 13 and 14: ε2 if `relative`, else ε1."""
    figure, panels = charts(len(maps), len(PLACEMENTS), 2.5, sharex="row", sharey="row")
    errors = np.full((len(maps), len(PLACEMENTS), len(MODE_STEPS), len(CHANNEL_STEPS)), np.nan)
    for own, table in zip(maps, errors, strict=True):
        for case in own.cases:
            if (steps := case.channels / own.step) in CHANNEL_STEPS:
                cell = MODE_STEPS.index(case.modes // own.step), CHANNEL_STEPS.index(int(steps))
                table[PLACEMENTS.index(case.placement)][cell] = own.normalised(case)[relative]
    known = errors[np.isfinite(errors) & (errors > 0)]
    low = 1.0 if relative or not len(known) else float(known.min())
    norm = LogNorm(
        low, float(np.clip(np.percentile(known, 90) if len(known) else 0, 3 * low, WIDEST_RANGE * max(low, 1)))
    )
    for own, table, row in zip(maps, errors, panels, strict=True):
        modes, channels = (np.array(steps) * own.step / own.k95 for steps in (MODE_STEPS, CHANNEL_STEPS))
        for placement, values, axes in zip(PLACEMENTS, table, row, strict=True):
            mesh = axes.pcolormesh(channels, modes, values, norm=norm, cmap="viridis_r", rasterized=True)
            axes.plot(modes, modes, color="white", linewidth=1.5)
            axes.set(
                title=f"{BASIS_NAMES[own.basis]}, {PLACEMENT_NAMES[placement]}", xlabel=f"P* = channels / {own.k95}"
            )
        row[0].set_ylabel(f"K* = modes / {own.k95}")
    ticks = LogLocator(subs=(1, 1.5, 2, 3, 5) if norm(20 * low) > 1 else (1,))
    bar = figure.colorbar(mesh, ax=panels, label="ε2" if relative else "ε1", extend="max", ticks=ticks, format="{x:g}")
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return figure


def dimension_tables(sizes: Sequence[Dimension]) -> list[Table]:
    """Table 1, and the curves behind it."""
    counts = [
        (BASIS_NAMES[size.basis], size.seed, *(k or f"over {len(size.errors)}" for k in (size.k95, size.k99)))
        for size in sorted(sizes, key=lambda size: list(BASIS_NAMES).index(size.basis))
    ]
    curves = [
        (size.basis, size.seed, k, float(error), float(size.running[k - 1]) if k <= len(size.running) else None)
        for size in sizes
        for k, error in enumerate(size.errors, 1)
    ]
    caption = "The modes that match POD's training error where POD holds 95% and 99% of the energy (table 1)."
    columns = ("basis", "seed", "modes", "error", "error of the first modes of one basis")
    return [
        Table("dimensions", caption, ("basis", "seed", "K95", "K99"), counts),
        Table("dimension_errors", "The curves:", columns, curves, shown=False),
    ]


def recovery_tables(maps: Sequence[RecoveryMap]) -> list[Table]:
    """Table 2, and every case of the maps."""
    budgets = []
    for own in maps:
        cases = {(case.channels, case.placement): case for case in own.conditioning()}
        for channels in sorted({channels for channels, _ in cases}):
            found = [cases.get((channels, placement)) for placement in PLACEMENTS]
            figures = [case and getattr(case, name) for name in ("condition", "coherence") for case in found]
            budgets.append((BASIS_NAMES[own.basis], 2 * own.step, channels, *figures))
    headings = [f"{name}, {PLACEMENT_NAMES[p]}" for name in ("condition", "coherence") for p in PLACEMENTS]
    rows = [
        (own.basis, c.placement, c.modes, c.channels, c.modes / own.k95, c.channels / own.k95, c.sparse, c.full,
         own.full_at_k95, *own.normalised(c), c.condition, c.coherence)
        for own in maps for c in own.cases
    ]  # fmt: skip
    columns = (
        "basis",
        "placement",
        "modes",
        "channels",
        "K*",
        "P*",
        "eps_SR",
        "eps_FR",
        "eps_FR_K95",
        "eps_1",
        "eps_2",
    )
    caption = "The condition number of ΘᵀΘ (table 2) and the coherence of equation 15."
    return [
        Table("conditioning", caption, ("basis", "modes", "channels", *headings), budgets),
        Table("recovery", "Every case, with equations 20 to 22:", (*columns, "condition", "coherence"), rows, False),
    ]
