"""Panels for fields, and the views of fields that both reports have. Only `draw_field` knows the kind of geometry."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.pages.charts import PAGE_WIDTH
from flumecast.analysis.pictures import axis_label, draw_field, draw_probes
from flumecast.arrays import Floats
from flumecast.model import Channel, Geometry

SHOWN_MODES = 6  # two rows of three

# A field's aspect is its height over its width.
TALL = 1.5  # such fields go side by side
WIDE = 0.35  # such fields go above one another
FLATTEST = 0.1  # a field beyond these two gets margins instead of an awkward panel
TALLEST = 4

# In inches.
LONE_PANEL_HEIGHT = 4.6  # at most
PANEL_HEIGHT = 3.4  # at most, among several
TITLE_HEIGHT = 0.45  # above each row
X_LABEL_HEIGHT = 0.6
LEAST_FIGURE_HEIGHT = 2.6  # leaves room for a colour bar's label
Y_LABEL_WIDTH = 1.1
COLOUR_BAR_WIDTH = 0.8
STACKED_BAR_WIDTH = 1.0  # where each column has its own

BAR_SLENDERNESS = 22  # a colour bar's length over its width, beside one square panel
ALL_MARKERS_AREA = 5000  # square points, shared among the channels so that many do not hide the field
SMALLEST_MARKER = 10  # square points
LARGEST_MARKER = 55


def arrangement(geometry: Geometry, count: int, columns: int) -> tuple[int, int]:
    """Rows and columns for `count` fields: `columns` a row, but all in one if tall, and at most two if wide."""
    aspect = aspect_of(geometry)
    if aspect > TALL:
        return 1, count
    if aspect < WIDE:
        columns = min(columns, 2)
    return math.ceil(count / columns), min(count, columns)


def field_panels(
    geometry: Geometry, rows: int, columns: int, bars_width: float = COLOUR_BAR_WIDTH
) -> tuple[Figure, Any]:
    """A figure and its `(row, column)` axes, sized for fields and `bars_width` inches of colour bars."""
    aspect = aspect_of(geometry)
    margin = Y_LABEL_WIDTH + bars_width
    tallest_panel = LONE_PANEL_HEIGHT if rows * columns == 1 else PANEL_HEIGHT
    panel_width = min((PAGE_WIDTH - margin) / columns, tallest_panel / aspect)
    height = max(LEAST_FIGURE_HEIGHT, rows * (panel_width * aspect + TITLE_HEIGHT) + X_LABEL_HEIGHT)
    figure = Figure((columns * panel_width + margin, height), layout="compressed")
    figure.supylabel(axis_label("y", geometry.coordinate_unit("y")), size="medium")
    return figure, figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)


def component_panels(geometry: Geometry, count: int) -> tuple[Figure, Any]:
    """`(component, count)` axes: a row for each component, or a column if the fields are wide."""
    n_components = len(geometry.components)
    if aspect_of(geometry) >= WIDE:
        return field_panels(geometry, n_components, count)
    figure, panels = field_panels(geometry, count, n_components, bars_width=STACKED_BAR_WIDTH * n_components)
    return figure, panels.T


def draw_alike(
    panels: Sequence[Axes],
    geometry: Geometry,
    layers: Mapping[str, Floats],
    *,
    limits: tuple[float, float],
    label: str | None,
) -> None:
    """`layers` of one value a point, under their titles and on one colour scale, whose bar has the `label` if any.

    Panels that are left over are removed.
    """
    used = list(panels[: len(layers)])
    for axes, (title, values) in zip(used, layers.items(), strict=True):
        colours = draw_field(axes, geometry, values, title=title, label=None, limits=limits)
        axes.label_outer()
        axes.set_ylabel("")
    for axes in panels[len(layers) :]:
        axes.remove()
    if label is not None:
        rows = len({axes.get_position().y0 for axes in used})
        slenderness = BAR_SLENDERNESS * rows * math.sqrt(min(1, aspect_of(geometry)))
        used[0].figure.colorbar(colours, ax=used, label=label, pad=0.015, aspect=slenderness)


def probe_map(geometry: Geometry, fluctuation: Floats, channels: Sequence[Channel]) -> Figure:
    """The probes over the size of the r.m.s. `fluctuation`, which is a field."""
    figure, ((axes,),) = field_panels(geometry, 1, 1)
    size = np.sqrt(np.square(fluctuation).sum(0))
    label = axis_label("r.m.s. fluctuation", geometry.units[0])
    draw_alike([axes], geometry, {"": size}, limits=colour_limits(size), label=label)
    draw_probes(axes, channels)
    markers = axes.collections[-1]
    markers.set_sizes([np.clip(ALL_MARKERS_AREA / len(channels), SMALLEST_MARKER, LARGEST_MARKER)])
    return figure


def truth_beside_estimate(geometry: Geometry, truth: Floats, estimate: Floats, mean: Floats) -> Figure:
    """One frame's fluctuations, from three fields. The mean is left out, as it would flatter the estimate."""
    figure, panels = component_panels(geometry, 3)
    for index, name in enumerate(geometry.components):
        measured = truth[index] - mean[index]
        estimated = estimate[index] - mean[index]
        layers = {f"{name}: measured": measured, "from the probes": estimated, "difference": estimated - measured}
        label = axis_label(f"{name} - mean", geometry.units[index])
        draw_alike(panels[index], geometry, layers, limits=colour_limits(measured, signed=True), label=label)
    return figure


def leading_modes(geometry: Geometry, modes: Floats) -> Figure:
    """The first component of `modes` `(mode, *shape)`, which are NaN in solids. Each is scaled to its own colours."""
    layers = {}
    for number, mode in enumerate(modes[:, 0], 1):
        _, reach = colour_limits(mode, signed=True)
        layers[f"mode {number}, {geometry.components[0]}"] = mode / reach
    figure, panels = field_panels(geometry, *arrangement(geometry, len(layers), columns=3), bars_width=0)
    draw_alike(panels.ravel(), geometry, layers, limits=(-1, 1), label=None)
    return figure


def aspect_of(geometry: Geometry) -> float:
    """The height of its panel over the width."""
    width, height = np.ptp(geometry.positions(), axis=0)[:2]
    return float(np.clip(height / (width or 1), FLATTEST, TALLEST))
