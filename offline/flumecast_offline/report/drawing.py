"""What the reports' figures share: their look, their panels, and the views of fields."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from flumecast.analysis.pictures import colour_limits, draw_field, draw_probes, with_unit
from flumecast.arrays import Floats
from flumecast.model import Channel, Geometry

WIDTH = 10.0  # inches
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#6b7280"
SHOWN_MODES = 6
SMALLEST_SINGULAR_VALUE = 1e-4  # of the first, to be worth drawing
TALL, WIDE = 1.5, 0.35  # height over width
_LOOK: Any = {
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 5.5,
    "svg.hashsalt": "flumecast",
    "text.parse_math": False,  # names and units are the user's text
}


def report_look() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_LOOK)


def charts(rows: int, columns: int, height: float = 3.4, **shared: Any) -> tuple[Figure, Any]:
    """A figure and its `(row, column)` axes, for curves."""
    figure = Figure((WIDTH if columns > 1 else 0.8 * WIDTH, rows * height + 0.5), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **shared)
    for axes in panels.flat:
        axes.grid(color="#e6e9ef")
        axes.set_axisbelow(True)
    return figure, panels


def logarithmic(axes: Axes, which: str) -> None:
    """After plotting: make the "x" or "y" axis logarithmic, with plain numbers on it."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(
        LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if high < 8 * low else (1, 2, 5) if high < 400 * low else (1,))
    )
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def legend_below(figure: Figure) -> None:
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = len(entries) if len(entries) <= 4 else -(-len(entries) // 2)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def _aspect(grid: Geometry) -> float:
    return float(np.clip(np.ptp(grid.positions()[:, 1]) / (np.ptp(grid.positions()[:, 0]) or 1), 0.1, 4))


def arrangement(grid: Geometry, count: int, columns: int) -> tuple[int, int]:
    """Rows and columns for `count` fields: `columns` a row, but all in one if tall, and at most two if wide."""
    columns = count if _aspect(grid) > TALL else min(count, columns, 2 if _aspect(grid) < WIDE else count)
    return -(-count // columns), columns


def field_panels(grid: Geometry, rows: int, columns: int, margin: float = 1.9) -> tuple[Figure, Any]:
    """A figure and its `(row, column)` axes, sized for fields on `grid` and `margin` inches of labels and bars."""
    aspect = _aspect(grid)
    width = min((WIDTH - margin) / columns, (4.6 if rows * columns == 1 else 3.4) / aspect)
    figure = Figure((columns * width + margin, max(2.6, rows * (width * aspect + 0.45) + 0.6)), layout="compressed")
    figure.supylabel(with_unit("y", grid.length_unit), size="medium")
    return figure, figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)


def component_panels(grid: Geometry, count: int) -> tuple[Figure, Any]:
    """`(component, count)` axes: a row for each component, or a column if the fields are wide."""
    if _aspect(grid) >= WIDE:
        return field_panels(grid, len(grid.components), count)
    figure, panels = field_panels(grid, count, len(grid.components), margin=1.2 + len(grid.components))
    return figure, panels.T


def draw_alike(
    panels: Sequence[Axes], grid: Geometry, fields: dict[str, Floats], limits: tuple[float, float], label: str | None
) -> None:
    """`(y, x)` fields under their titles, on one colour scale. Panels that are left over are removed."""
    for axes, (title, values) in zip(panels, fields.items(), strict=False):
        mesh = draw_field(axes, grid, values, title=title, label=None, limits=limits)
        axes.label_outer()
        axes.set_ylabel("")
    for axes in panels[len(fields) :]:
        axes.remove()
    if label is not None:
        rows = len({axes.get_position().y0 for axes in panels[: len(fields)]})
        slenderness = 22 * rows * min(1, _aspect(grid)) ** 0.5
        panels[0].figure.colorbar(mesh, ax=list(panels[: len(fields)]), label=label, pad=0.015, aspect=slenderness)


def probe_map(grid: Geometry, fluctuation: Floats, channels: Sequence[Channel]) -> Figure:
    """The probes over the r.m.s. `fluctuation` `(component, y, x)`."""
    figure, panels = field_panels(grid, 1, 1)
    size = np.sqrt(np.square(fluctuation).sum(0))
    draw_alike(panels[0], grid, {"": size}, colour_limits(size), with_unit("r.m.s. fluctuation", grid.units[0]))
    draw_probes(panels[0, 0], channels)
    panels[0, 0].collections[-1].set_sizes([np.clip(5000 / len(channels), 10, 55)])
    return figure


def truth_beside_estimate(grid: Geometry, truth: Floats, estimate: Floats, mean: Floats) -> Figure:
    """One frame's fluctuations `(component, y, x)`. The mean is left out, as it would flatter the estimate."""
    figure, panels = component_panels(grid, 3)
    for row, name, unit, own, other in zip(
        panels, grid.components, grid.units, truth - mean, estimate - mean, strict=True
    ):
        fields = {f"{name}: measured": own, "from the probes": other, "difference": other - own}
        draw_alike(row, grid, fields, colour_limits(own, signed=True), with_unit(f"{name} - mean", unit))
    return figure


def leading_modes(grid: Geometry, modes: Floats) -> Figure:
    """The first component of the first of `modes` `(mode, component, y, x)`, NaN in solids."""
    modes = modes[:SHOWN_MODES, 0]
    figure, panels = field_panels(grid, *arrangement(grid, len(modes), 3), margin=1.1)
    scaled = {f"mode {k}, {grid.components[0]}": m / colour_limits(m, signed=True)[1] for k, m in enumerate(modes, 1)}
    draw_alike(panels.ravel(), grid, scaled, (-1, 1), None)
    return figure
