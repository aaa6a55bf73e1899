"""Integrals of the velocity along a path, as weights on a flat field's values."""

from itertools import pairwise

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model import Geometry

PIECES_A_CELL = 4  # the interpolated field bends at every cell's edge


def flux_weights(geometry: Geometry, fluid: Bools, line: Floats) -> Floats:
    """Of the flow through `line` `(corner, axis)`: along x through a line that runs along y."""
    along_x, along_y = _step_weights(geometry, fluid, line)
    return _on_components(geometry, u=along_y, v=-along_x)


def circulation_weights(geometry: Geometry, fluid: Bools, corners: Floats) -> Floats:
    """Round a polygon, anticlockwise in the picture, as vorticity counts. It includes that of any body inside."""
    x, y = corners.T
    is_anticlockwise = (x @ np.roll(y, -1) > y @ np.roll(x, -1)) != geometry.y_down
    outline = np.vstack((corners, corners[:1]))
    along_x, along_y = _step_weights(geometry, fluid, outline if is_anticlockwise else outline[::-1])
    return _on_components(geometry, u=along_x, v=along_y)


def _step_weights(geometry: Geometry, fluid: Bools, path: Floats) -> Floats:
    """`(axis, point)`: each point's share of the path's steps along each axis. Solids have none."""
    cell = np.sqrt(np.median(geometry.weights()))
    weights = np.zeros((path.shape[1], geometry.n_points))
    for start, end in pairwise(path):
        count = 1 + int(PIECES_A_CELL * np.linalg.norm(end - start) / cell)
        middles = start + (np.arange(count)[:, None] + 0.5) / count * (end - start)
        points, shares = geometry.stencil(middles, fluid)
        by_point = np.bincount(points.ravel(), np.nan_to_num(shares).ravel(), geometry.n_points)
        weights += np.outer((end - start) / count, by_point)
    return weights


def _on_components(geometry: Geometry, **by_name: Floats) -> Floats:
    weights = np.zeros((len(geometry.components), geometry.n_points))
    for name, values in by_name.items():
        weights[geometry.component_index(name)] = values
    return weights.ravel()
