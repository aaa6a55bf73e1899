"""Sensors that move: one field from values at any points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model.geometry.grid import Grid
from flumecast.model.inference.condition import Condition
from flumecast.model.streaming.stream import checked

MOST_POINTS = 100_000


def field_from_points(
    grid: Grid, condition: Condition, x: ArrayLike, y: ArrayLike, components: Sequence[str], values: ArrayLike
) -> Floats:
    """Gappy least squares, regularised by the modes' training covariance, so any number of points will do."""
    sizes = {np.shape(column) for column in (x, y, components, values)}
    if sizes != {(len(components),)} or not 1 <= len(components) <= MOST_POINTS:
        raise FlumecastError(f"x, y, components and values must be lists of one length, from 1 to {MOST_POINTS:,}.")
    readings, known = checked(np.asarray(values)[None], len(components))[0], condition.statistics
    cells, weights = grid.stencil(x, y, condition.fluid)
    cells = cells + np.array([grid.component_index(name) for name in components])[:, None] * condition.mean[0].size
    solid = np.isnan(weights[:, 0]) & ~np.isnan(readings)
    if solid.any():
        raise FlumecastError(f"Point {solid.argmax()} is where the training recording has no flow.")
    usable = ~np.isnan(readings)
    cells, weights = cells[usable], weights[usable]
    noise = np.sqrt((known.unexplained_variance[cells] * weights).sum(1))
    probed = sum(condition.modes[:, cells[:, k]] * weights[:, k] for k in range(4)) / noise
    misses = (readings[usable] - (condition.mean.ravel()[cells] * weights).sum(1)) / noise
    prior = known.mode_covariance
    coefficients = np.linalg.solve(prior @ (probed @ probed.T) + np.eye(len(prior)), prior @ (probed @ misses))
    field: Floats = condition.decode(coefficients[None])[0]
    return field
