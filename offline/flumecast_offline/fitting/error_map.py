"""Where the field is wrong, and by how much: the source of `model.uncertainty`."""

from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.tensors import ErrorMaps
from flumecast_offline.bases.basis import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.fit import REHEARSED_FRAMES, Rehearsal, spread_rows

MAPPED_VALUES = 1 << 23  # frames times values, which are all in memory at once
FEWEST_MAPPED_FRAMES = 40  # however large they are
POOLED = 0.05  # the weight of the error that a point would have if it were as well known as the rest


def map_error(flow: Flow, basis: Basis, rehearsal: Rehearsal, widening: Floats) -> ErrorMaps:
    """From the rehearsed frames. With each one's `widening`, it gives the mean square of their errors."""
    count = int(np.clip(MAPPED_VALUES // flow.geometry.size, FEWEST_MAPPED_FRAMES, REHEARSED_FRAMES))
    rows = spread_rows(len(rehearsal.frames), count)
    fluctuations = np.vstack([flow.snapshots.measured(range(frame, frame + 1)) for frame in rehearsal.frames[rows]])
    fluctuations -= basis.mean

    errors = rehearsal.coefficients[rows].astype(np.float32) @ basis.modes - fluctuations
    variance = _variance(errors, basis.variance, flow)
    added = np.zeros_like(variance)
    if rehearsal.without_network is not None:
        errors = rehearsal.without_network[rows].astype(np.float32) @ basis.modes - fluctuations
        added = np.maximum(_variance(errors, basis.variance, flow) - variance, 0)
    liveliness = np.float32(np.square(widening[rows]).mean())
    return ErrorMaps(error_variance=variance / liveliness, network_variance=added / liveliness)


def widened(maps: ErrorMaps, factor: float) -> ErrorMaps:
    """With a band `factor` times as wide."""
    return replace(maps, error_variance=maps.error_variance * np.float32(factor**2))


def _variance(errors: Floats, fluctuation_variance: Floats, flow: Flow) -> Floats:
    measured = ~np.isnan(errors)
    total = np.square(errors, where=measured, out=np.zeros_like(errors)).sum(0)
    count = measured.sum(0)
    pooled = fluctuation_variance * total.sum() / max(float(fluctuation_variance @ count), 1e-30)
    pooled = pooled + 1e-12 * fluctuation_variance.max()  # never zero, even where nothing moves
    variance = (total + (1 + POOLED * count) * pooled) / (1 + (1 + POOLED) * count)
    return np.where(flow.snapshots.fluid, variance, np.nan).astype(np.float32)
