"""The coefficients that a model's modes would give a frame if the probes saw all of it."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model import Model
from flumecast_offline.bases.basis import inverse_overlaps

GAPPY_STEPS = 8  # each shrinks a hole's error by about the share of the field that is missing


class Projection:
    """Least squares in one condition's modes. Holes are filled from the fit a few times."""

    def __init__(self, model: Model, condition: int) -> None:
        self._mean = model.runtime.mean(condition).ravel()
        self._modes = model.runtime.modes(condition).reshape(-1, self._mean.size)
        self._inverse = inverse_overlaps(self._modes)

    def __call__(self, frames: Ints, truth: Floats) -> Floats:
        """`(frame, mode)` from fields with NaN where they were not measured."""
        fluctuations = truth.reshape(len(frames), -1) - self._mean
        holes = np.isnan(fluctuations) & np.isfinite(self._mean)
        coefficients = (np.nan_to_num(fluctuations) @ self._modes.T @ self._inverse).astype(np.float32)
        rows = np.flatnonzero(holes.any(1))
        cells = np.flatnonzero(holes.any(0))
        unfilled = coefficients[rows]
        modes = self._modes[:, cells]
        missing = holes[np.ix_(rows, cells)]
        for _ in range(GAPPY_STEPS):
            coefficients[rows] = unfilled + (coefficients[rows] @ modes * missing) @ modes.T @ self._inverse
        return np.asarray(coefficients)
