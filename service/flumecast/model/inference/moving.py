"""Sensors that move: one field from values at any points."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model.geometry.interface import Geometry
from flumecast.model.inference.condition import Condition


def field_from_points(
    geometry: Geometry, condition: Condition, places: Floats, components: Sequence[str], readings: Floats
) -> Floats:
    """Gappy least squares, regularised by the modes' training covariance, so any number of points will do.

    `places` is `(reading, axis)`; a NaN reading is left out.
    """
    decoder = condition.decoder
    points, weights = geometry.stencil(places, decoder.fluid)
    cells = points + np.array([[geometry.component_index(name)] for name in components]) * geometry.n_points
    usable = ~np.isnan(readings)
    in_solid = np.isnan(weights[:, 0]) & usable
    if in_solid.any():
        raise FlumecastError(f"Point {in_solid.argmax()} is where the training recording has no flow.")
    cells = cells[usable]
    weights = weights[usable]

    noise = np.sqrt((condition.field.unexplained_variance[cells] * weights).sum(1))
    fluctuations = (readings[usable] - (decoder.mean[cells] * weights).sum(1)) / noise
    # A neighbour at a time, since all of them at once would be several times the memory.
    probed = sum(decoder.modes[:, cell] * weight for cell, weight in zip(cells.T, weights.T, strict=True)) / noise
    prior = condition.field.mode_covariance
    coefficients = np.linalg.solve(prior @ (probed @ probed.T) + np.eye(len(prior)), prior @ (probed @ fluctuations))
    field: Floats = decoder(coefficients[None])[0]
    return field
