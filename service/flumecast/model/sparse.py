"""Sequentially thresholded least squares: the `l1` method."""

import numpy as np

from flumecast.model.arrays import Floats
from flumecast.model.manifest import Sparsity

SURVIVING_SHARE = 0.7
WORKING_VALUES = 1 << 22


def threshold_fit(fluctuations: Floats, library: Floats, sparsity: Sparsity) -> Floats:
    """Coefficients `(frame, mode)` of `library` `(mode, channel)`: fit, keep the largest, refit, until few remain."""
    step = max(1, WORKING_VALUES // library.size)
    return np.concatenate(
        [_fit(fluctuations[i : i + step], library, sparsity) for i in range(0, len(fluctuations), step)]
    )


def _fit(fluctuations: Floats, library: Floats, sparsity: Sparsity) -> Floats:
    active = np.tile(np.arange(len(library)), (len(fluctuations), 1))
    fitted = fluctuations @ ridge_inverse(library, sparsity.ridge)
    while active.shape[1] > sparsity.kept:
        kept = max(sparsity.kept, int(SURVIVING_SHARE * active.shape[1]))
        active = np.take_along_axis(active, np.argsort(-np.abs(fitted), 1, kind="stable")[:, :kept], 1)
        fitted = (fluctuations[:, None] @ ridge_inverse(library[active], sparsity.ridge))[:, 0]
    coefficients = np.zeros((len(fluctuations), len(library)))
    np.put_along_axis(coefficients, active, fitted, 1)
    return coefficients


def ridge_inverse(modes: Floats, ridge: float) -> Floats:
    """`(..., channel, mode)` from `(..., mode, channel)`, through the smaller of the two normal equations."""
    count, channels = modes.shape[-2:]
    if count <= channels:
        return np.linalg.solve(modes @ modes.mT + ridge * np.eye(count), modes).mT
    return np.linalg.solve(modes.mT @ modes + ridge * np.eye(channels), modes.mT)
