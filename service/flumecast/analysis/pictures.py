"""Fields and probes on matplotlib axes. Make the axes from a `matplotlib.figure.Figure`: pyplot needs a screen."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast.model.geometry.grid import Grid

SOLID = "#8b9099"
MOST_NAMED_PROBES = 30


class Placed(Protocol):
    """What `draw_probes` reads of a `Channel`."""

    @property
    def probe(self) -> str: ...
    @property
    def x(self) -> float | None: ...
    @property
    def y(self) -> float | None: ...


def with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name


def colour_limits(values: Floats, signed: bool | None = None) -> tuple[float, float]:
    """A range that a few wild values do not stretch; about zero if `signed` (by default, if both signs matter)."""
    finite = values[np.isfinite(values)]
    low, high = (float(end) for end in np.percentile(finite, [0.5, 99.5])) if finite.size else (0.0, 0.0)
    reach = max(-low, high) or 1.0
    if signed or (signed is None and min(-low, high) > 0.05 * reach):
        return -reach, reach
    return low, high if high > low else low + reach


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

    Limits that are symmetric about zero get a diverging map. Give panels the same `limits` to compare them.
    """
    if not isinstance(grid, Grid):
        raise FlumecastError(f"There is no way to draw {grid.describe()}.")
    low, high = limits or colour_limits(values, signed)
    colours = colormaps["RdBu_r" if low == -high else "viridis"].with_extremes(bad=SOLID)
    mesh = axes.pcolormesh(grid.x, grid.y, values, cmap=colours, vmin=low, vmax=high, rasterized=True)
    axes.set_aspect("equal")
    axes.yaxis.set_inverted(grid.y_down)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(with_unit("x", grid.length_unit), parse_math=False)
    axes.set_ylabel(with_unit("y", grid.length_unit), parse_math=False)
    if label is not None:
        # An inset follows the true-aspect box, so the bar is as tall as the picture.
        bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.035, 1)))
        bar.set_label(label, parse_math=False)
    return mesh


def draw_probes(axes: Axes, channels: Iterable[Placed]) -> None:
    """Mark each probe that has a place, and name it unless there are too many to read."""
    places = {c.probe: (c.x, c.y) for c in channels if c.x is not None and c.y is not None}
    named = len(places) <= MOST_NAMED_PROBES
    x, y = np.reshape(list(places.values()), (-1, 2)).T
    axes.scatter(x, y, s=36 if named else 9, c="white", edgecolors="black", clip_on=False, zorder=3)
    halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
    for name, place in places.items() if named else ():
        axes.annotate(name, place, (4, 4), textcoords="offset points", size=8, path_effects=halo, parse_math=False)
