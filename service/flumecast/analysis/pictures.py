"""Fields and probes on matplotlib axes. Make the axes from a `matplotlib.figure.Figure`: pyplot needs a screen."""

from collections.abc import Iterable

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from flumecast.analysis.colours import SOLID, colour_limits, colour_map_name
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Geometry, Grid

MOST_NAMED_PROBES = 30  # more names would hide the field, and each other
NAMED_MARKER_AREA = 36  # square points
UNNAMED_MARKER_AREA = 9  # square points
COLOUR_BAR_BOX = (1.03, 0, 0.035, 1)  # left, bottom, width and height, as shares of the field's box


def axis_label(name: str, unit: str | None) -> str:
    """A label such as "u (m/s)", or the bare name if the unit is unknown."""
    return f"{name} ({unit})" if unit else name


def draw_field(
    axes: Axes,
    grid: Geometry,
    values: Floats,
    *,
    title: str = "",
    label: str | None = "",
    signed: bool | None = None,
    limits: tuple[float, float] | None = None,
) -> QuadMesh:
    """Draw `(y, x)` values, NaN in grey. `label` names the colour bar; None leaves it out.

    `signed` is that of `colour_limits`. Give panels the same `limits` to compare them.
    """
    if not isinstance(grid, Grid):
        raise FlumecastError(f"There is no way to draw {grid.describe()}.")
    low, high = limits or colour_limits(values, signed)
    colours = colormaps[colour_map_name(low, high)].with_extremes(bad=SOLID)
    mesh = axes.pcolormesh(grid.x, grid.y, values, cmap=colours, vmin=low, vmax=high, rasterized=True)
    axes.set_aspect("equal")
    axes.yaxis.set_inverted(grid.y_down)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(axis_label("x", grid.length_unit), parse_math=False)
    axes.set_ylabel(axis_label("y", grid.coordinate_unit("y")), parse_math=False)
    if label is not None:
        # An inset follows the true-aspect box, so the bar is as tall as the picture.
        bar = axes.figure.colorbar(mesh, cax=axes.inset_axes(COLOUR_BAR_BOX))
        bar.set_label(label, parse_math=False)
    return mesh


def draw_probes(axes: Axes, channels: Iterable[Channel], named: bool = True) -> None:
    """Mark each probe that has a place, with its name if `named`, unless there are too many to read."""
    places = {
        channel.probe: (channel.x, channel.y) for channel in channels if channel.x is not None and channel.y is not None
    }
    named = named and len(places) <= MOST_NAMED_PROBES
    x, y = np.reshape(list(places.values()), (-1, 2)).T
    area = NAMED_MARKER_AREA if named else UNNAMED_MARKER_AREA
    axes.scatter(x, y, s=area, c="white", edgecolors="black", clip_on=False, zorder=3)
    if not named:
        return
    halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
    for name, place in places.items():
        axes.annotate(name, place, (4, 4), textcoords="offset points", size=8, path_effects=halo, parse_math=False)
