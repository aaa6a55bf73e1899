"""Sequentially thresholded least squares: the solver of the `l1` method, which ONNX cannot hold."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Sparsity

WORKING_VALUES = 1 << 22  # each frame needs its own copy of the library; this holds them to 32 MB
TINY = 1e-30  # keeps a frame of zeros from dividing by zero


def threshold_fit(fluctuations: Floats, library: Floats, sparsity: Sparsity, surviving_share: float) -> Floats:
    """Coefficients `(frame, mode)` of `library` `(mode, channel)`: fit, keep the largest, refit, until few remain."""
    step = max(1, WORKING_VALUES // library.size)
    blocks = [fluctuations[start : start + step] for start in range(0, len(fluctuations), step)]
    return np.concatenate([_fit(block, library, sparsity, surviving_share) for block in blocks])


def _fit(fluctuations: Floats, library: Floats, sparsity: Sparsity, surviving_share: float) -> Floats:
    active = np.tile(np.arange(len(library)), (len(fluctuations), 1))
    fitted = fluctuations @ ridge_inverse(library, sparsity.ridge)
    while active.shape[1] > sparsity.kept:
        kept = max(sparsity.kept, int(surviving_share * active.shape[1]))
        largest = np.argsort(-np.abs(fitted), 1, kind="stable")[:, :kept]
        active = np.take_along_axis(active, largest, 1)
        sizes = np.take_along_axis(np.abs(fitted), largest, 1) + TINY
        # While modes outnumber channels, a plain fit smears the signal over all of them, and the true ones are lost.
        # Weighting each by its last size makes the refit a step towards the least l1 norm. The last one is plain.
        weights = np.sqrt(sizes / sizes.mean(1, keepdims=True)) if kept > sparsity.kept else np.ones(sizes.shape)
        inverse = ridge_inverse(library[active] * weights[..., None], sparsity.ridge)
        fitted = weights * (fluctuations[:, None] @ inverse)[:, 0]
    coefficients = np.zeros((len(fluctuations), len(library)))
    np.put_along_axis(coefficients, active, fitted, 1)
    return coefficients


def ridge_inverse(modes: Floats, ridge: float) -> Floats:
    """`(..., channel, mode)` from `(..., mode, channel)`, through the smaller of the two normal equations."""
    count, channels = modes.shape[-2:]
    if count <= channels:
        return np.linalg.solve(modes @ modes.mT + ridge * np.eye(count), modes).mT
    return np.linalg.solve(modes.mT @ modes + ridge * np.eye(channels), modes.mT)
