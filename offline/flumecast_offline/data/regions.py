"""Boxes, polygons and map files as one value for each point."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model.geometry.interface import Geometry

Box = tuple[float, float, float, float]  # x0, x1, y0, y1
Polygon = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]
Region = Box | Polygon | Path  # a path names a mask, with one number a point

EDGE_SLACK = 1e-6  # of the field's extent, so that rounding leaves no point on an edge outside


def covered(regions: Sequence[Region], geometry: Geometry) -> Bools:
    """`(point,)`: the points in any of `regions`, edges included."""
    positions = geometry.positions()
    slack = EDGE_SLACK * np.ptp(positions, axis=0).sum()
    inside = np.zeros(len(positions), bool)
    for region in regions:
        if isinstance(region, Path):
            inside |= np.nan_to_num(read_map(region, geometry)) != 0
        elif np.ndim(region) == 1:
            low, high = np.sort(np.reshape(region, (-1, 2))).T
            inside |= ((positions >= low - slack) & (positions <= high + slack)).all(1)
        else:
            inside |= _in_polygon(np.array(region), positions, float(slack))
    return inside


def _in_polygon(corners: Floats, positions: Floats, slack: float) -> Bools:
    from matplotlib.path import Path as Outline

    outline = Outline([*corners, corners[0]], closed=True)
    # Which sign grows the outline depends on its direction.
    inside: Bools = outline.contains_points(positions, radius=slack) | outline.contains_points(positions, radius=-slack)
    return inside


def read_map(path: Path, geometry: Geometry) -> Floats:
    """`(point,)`, from an npy array that is shaped like one component, on ascending coordinates."""
    try:
        values: Floats = np.load(path).astype(float)
    except ValueError, EOFError, AttributeError:
        raise FlumecastError(f"{path} is not an npy array of numbers; save one with numpy.save.") from None
    if values.shape != geometry.point_shape:
        axes = ", ".join(geometry.dimensions)
        raise FlumecastError(f"{path} has shape {values.shape}; the grid is ({axes}) = {geometry.point_shape}.")
    return values.ravel()
