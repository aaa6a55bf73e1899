"""Orthogonalisation that keeps the modes' order."""

import numpy as np

from flumecast.arrays import Floats

DEPENDENT = 1e-6  # a mode with a smaller share of its length outside the earlier ones adds nothing in float32
BLOCK = 32


def gram_schmidt(modes: Floats) -> Floats:
    """Orthonormal `(mode, value)`; dependent modes are dropped. Each is cleared twice, as once loses orthogonality."""
    done, count = np.empty(modes.shape), 0
    for start in range(0, len(modes), BLOCK):
        block, earlier = modes[start : start + BLOCK].astype(np.float64), count
        lengths = np.linalg.norm(block, axis=1)
        for _ in range(2):
            block -= (block @ done[:earlier].T) @ done[:earlier]
        for mode, length in zip(block, lengths, strict=True):
            for _ in range(2):
                mode -= (done[earlier:count] @ mode) @ done[earlier:count]
            if (left := np.linalg.norm(mode)) > DEPENDENT * length:
                done[count], count = mode / left, count + 1
    return done[:count].astype(np.float32)
