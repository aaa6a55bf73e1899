"""The look of the reports' figures, and panels for curves."""

import math
from contextlib import AbstractContextManager
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from flumecast.arrays import Floats

PAGE_WIDTH = 10.0  # inches, which about fill the page's column
LONE_CHART_WIDTH = 8.0  # inches
LEGEND_HEIGHT = 0.5  # inches
MOST_LEGEND_COLUMNS = 4  # more entries go in two rows
SMALLEST_SINGULAR_VALUE = 1e-4  # of the first, to be worth drawing

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"

GREY = "#6b7280"  # for guide lines
GRID_GREY = "#e6e9ef"
GUIDE_LINE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
_LOOK: Any = {
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 5.5,
    "svg.hashsalt": "flumecast",  # else a figure's ids are random
    "text.parse_math": False,  # names and units are the user's text
}


def report_look() -> AbstractContextManager[None]:
    """Make and save a report's figures inside this."""
    return matplotlib.rc_context(_LOOK)


def chart_panels(rows: int, columns: int, height: float, **shared_axes: Any) -> tuple[Figure, Any]:
    """A figure and its `(row, column)` axes, each row `height` inches high."""
    width = PAGE_WIDTH if columns > 1 else LONE_CHART_WIDTH
    figure = Figure((width, rows * height + LEGEND_HEIGHT), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **shared_axes)
    for axes in panels.flat:
        axes.grid(color=GRID_GREY)
        axes.set_axisbelow(True)
    return figure, panels


def plot_by_number(axes: Axes, values: Floats, **look: Any) -> None:
    """`values` against 1, 2, 3, ..."""
    axes.plot(np.arange(1, len(values) + 1), values, **look)


def relative_singular_values(values: Floats, first: float) -> Floats:
    """Over the true `first` one; NaN where they are too small to draw."""
    relative = values / first
    return np.where(relative > SMALLEST_SINGULAR_VALUE, relative, np.nan)


def make_logarithmic(axes: Axes, *names: Literal["x", "y"]) -> None:
    """After plotting: make the named axes logarithmic, with plain numbers on them."""
    for name in names:
        axes.set(**{f"{name}scale": "log"})
        axis = axes.xaxis if name == "x" else axes.yaxis
        axis.set_major_locator(LogLocator(subs=_ticks_in_a_decade(*axis.get_view_interval())))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def _ticks_in_a_decade(low: float, high: float) -> tuple[float, ...]:
    """The wider the range the fewer, so that an axis has a handful of numbers."""
    if high < 8 * low:
        return (1, 1.5, 2, 3, 5, 7)
    if high < 400 * low:
        return (1, 2, 5)
    return (1,)


def legend_below(figure: Figure) -> None:
    """One legend for all panels, with each label once."""
    handles = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            handles[label] = handle
    columns = len(handles) if len(handles) <= MOST_LEGEND_COLUMNS else math.ceil(len(handles) / 2)
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=columns)
