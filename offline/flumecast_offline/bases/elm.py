"""The extreme learning machine autoencoder's basis: cheap to learn, but neither orthogonal nor ordered."""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.snapshots import Snapshots

# Of the hidden layer's largest singular value. A simple flow leaves a large layer with directions that are only
# float32 rounding, and inverting those would bury every mode in noise.
NEGLIGIBLE = 1e-5


def activations(snapshots: Snapshots, like: Basis, count: int, seed: int) -> Floats:
    """The hidden layer `(frame, node)` over the frames of `like`. A larger layer starts with the same nodes."""
    draws = np.random.default_rng(seed).uniform(-1, 1, (count, len(like.mean) + 1)).astype(np.float32)
    # Uniform weights have variance 1/3: this gives the Gaussian's argument unit variance.
    weights = draws[:, 1:] * np.sqrt(3 / like.variance.sum())
    biases = draws[:, 0]
    argument = snapshots.project(range(len(like.coefficients)), like.mean, weights) + biases
    return np.asarray(np.exp(-np.square(argument, dtype=np.float64)))


def elm_modes(snapshots: Snapshots, like: Basis, hidden: Floats) -> Floats:
    """The output weights `(mode, value)` that best turn `hidden` back into the fluctuations."""
    return snapshots.combine(range(len(hidden)), like.mean, np.linalg.pinv(hidden, NEGLIGIBLE).T)
