"""Products of a window's leading components. With them a comparison also sees the shape of the flow's waves."""

from itertools import combinations_with_replacement

import numpy as np

from flumecast.arrays import Floats, Ints

PAIRED = 8  # components that enter in pairs
TRIPLED = 4  # and in threes
BOUND = 2.5  # standard deviations, towards which a component is squeezed so that a burst does not rule
_PAIRS = np.array(list(combinations_with_replacement(range(PAIRED), 2))).T
_TRIPLES = np.array(list(combinations_with_replacement(range(TRIPLED), 3))).T
N_SHAPES = _PAIRS.shape[1] + _TRIPLES.shape[1]


class WaveShapes:
    """By the components of these `windows` `(window, input)`."""

    def __init__(self, windows: Floats) -> None:
        variances, directions = np.linalg.eigh(np.cov(windows.T))
        floor = 1e-6 * variances[-1]
        self._mean = windows.mean(0)
        self._whitening = (directions / np.sqrt(np.maximum(variances, floor)))[:, ::-1][:, :PAIRED].astype(np.float32)

    def components(self, windows: Floats) -> Floats:
        """`(window, component)`."""
        return np.asarray((windows - self._mean) @ self._whitening)

    def of(self, components: Floats) -> Floats:
        """`(window, shape)`."""
        bounded = np.ascontiguousarray(BOUND * np.tanh(components.T / BOUND))
        return np.vstack((bounded[_PAIRS].prod(0), bounded[_TRIPLES].prod(0) / 2)).T

    def slopes(self, components: Floats, changed: Ints, slopes: Floats, step: float) -> Floats:
        """Of the shapes, where the inputs numbered `changed` have these `slopes`, over a `step` to either side."""
        moves = step * slopes @ self._whitening[changed]
        return (self.of(components + moves) - self.of(components - moves)) / (2 * step)
