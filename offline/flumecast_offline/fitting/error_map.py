"""Where the field is wrong, and by how much: the source of `model.uncertainty`."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.evaluation.scoring import BAND, band_ratio
from flumecast_offline.fitting.condition import CHECKED_FRAMES, Check, Fit
from flumecast_offline.flows.flow import Flow

CHECKED_VALUES, FEWEST_CHECKED_FRAMES = 1 << 23, 40
POOLED = 0.05  # the weight of the error that a point would have if it were as well known as the rest


@dataclass(frozen=True)
class ErrorMap:
    """Variances `(value,)`, NaN in solids, scaled so that 1.96 deviations hold 95% of the errors."""

    variance: Floats
    without_network: Floats  # on top of that

    def widened(self, factor: float) -> "ErrorMap":
        return replace(self, variance=self.variance * np.float32(factor**2))


def map_error(flow: Flow, fit: Fit, check: Check) -> ErrorMap:
    count = np.clip(CHECKED_VALUES // flow.grid.size, FEWEST_CHECKED_FRAMES, CHECKED_FRAMES)
    rows = np.unique(np.linspace(0, len(check.frames) - 1, count).astype(int))
    fluctuations = np.vstack([flow.snapshots.measured(range(frame, frame + 1)) for frame in check.frames[rows]])
    fluctuations -= fit.basis.mean
    errors = check.coefficients[rows].astype(np.float32) @ fit.basis.modes - fluctuations
    variance = _variance(errors, fit.basis.variance, flow)
    factor = np.nanquantile(band_ratio(errors, np.sqrt(variance)), 0.95) / BAND
    added = np.zeros_like(variance)
    if fit.estimator.networks:
        errors = check.without_network[rows].astype(np.float32) @ fit.basis.modes - fluctuations
        added = np.maximum(_variance(errors, fit.basis.variance, flow) - variance, 0)
    return ErrorMap(variance, added).widened(float(factor))


def _variance(errors: Floats, fluctuation: Floats, flow: Flow) -> Floats:
    known = ~np.isnan(errors)
    total, count = np.square(errors, where=known, out=np.zeros_like(errors)).sum(0), known.sum(0)
    pooled = fluctuation * total.sum() / max(float(fluctuation @ count), 1e-30) + 1e-12 * fluctuation.max()
    variance = (total + (1 + POOLED * count) * pooled) / (1 + (1 + POOLED) * count)
    return np.where(flow.snapshots.fluid, variance, np.nan).astype(np.float32)
