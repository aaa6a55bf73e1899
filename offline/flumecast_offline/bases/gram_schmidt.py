"""Orthogonalisation that keeps the modes' order."""

import numpy as np

from flumecast.arrays import Floats

DEPENDENT = 1e-6  # a mode with a smaller share of its length outside the earlier ones adds nothing in float32
BLOCK_MODES = 32  # cleared of all earlier blocks together, in products of matrices
CLEARINGS = 2  # once loses orthogonality to rounding


def gram_schmidt(modes: Floats) -> Floats:
    """Orthonormal `(mode, value)` with the span of `modes`. Dependent modes are dropped."""
    orthonormal = np.empty(modes.shape)
    count = 0
    for start in range(0, len(modes), BLOCK_MODES):
        block = modes[start : start + BLOCK_MODES].astype(np.float64)
        lengths = np.linalg.norm(block, axis=1)
        earlier_blocks = orthonormal[:count]
        for _ in range(CLEARINGS):
            block -= (block @ earlier_blocks.T) @ earlier_blocks
        for mode, length in zip(block, lengths, strict=True):
            this_block = orthonormal[len(earlier_blocks) : count]
            for _ in range(CLEARINGS):
                mode -= (this_block @ mode) @ this_block
            remainder = np.linalg.norm(mode)
            if remainder > DEPENDENT * length:
                orthonormal[count] = mode / remainder
                count += 1
    return orthonormal[:count].astype(np.float32)
