"""Boxes, polygons and map files as arrays on the grid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast_offline.recipe import Region


def covered(regions: Sequence[Region], grid: Grid) -> Bools:
    """`(y, x)`: the points in any of `regions`, edges included."""
    x, y = np.meshgrid(grid.x, grid.y)
    inside, slack = np.zeros(x.shape, bool), 1e-6 * (np.ptp(grid.x) + np.ptp(grid.y))
    for region in regions:
        if isinstance(region, Path):
            inside |= np.nan_to_num(read_map(region, grid)) != 0
        elif np.ndim(region) == 1:
            (x0, x1), (y0, y1) = np.sort(np.reshape(region, (2, 2)))
            inside |= (x >= x0 - slack) & (x <= x1 + slack) & (y >= y0 - slack) & (y <= y1 + slack)
        else:
            from matplotlib.path import Path as Outline

            outline, points = Outline([*np.array(region), region[0]], closed=True), np.column_stack((x.flat, y.flat))
            for radius in (slack, -slack):  # which sign grows the outline depends on its direction
                inside |= outline.contains_points(points, radius=radius).reshape(x.shape)
    return inside


def read_map(path: Path, grid: Grid) -> Floats:
    """One number a grid point, from an npy array whose rows and columns follow ascending y and x."""
    try:
        values: Floats = np.load(path).astype(float)
    except (ValueError, EOFError, AttributeError):
        raise FlumecastError(f"{path} is not an npy array of numbers; save one with numpy.save.") from None
    if values.shape != grid.shape[1:]:
        raise FlumecastError(f"{path} has shape {values.shape}; the grid is (y, x) = {grid.shape[1:]}.")
    return values
