"""A fitted map from probe readings to coefficients, ready to export."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Sparsity

Layers = tuple[tuple[Floats, Floats], ...]  # weights (in, out) and biases


@dataclass(frozen=True)
class Estimator:
    """`chain` holds named `(out, in)` matrices, applied in order to the readings less their mean.

    With a `sparsity` it is only the linear stand-in from which the uncertainty of missing channels is worked out.
    """

    chain: dict[str, Floats]
    sparsity: Sparsity | None = None
    library: Floats = field(default_factory=lambda: np.empty((0, 0)))  # (mode, channel), for `l1`
    snn: Layers = ()  # refines the coefficients
    networks: tuple[Layers, ...] = ()  # their mean corrects the coefficients, from the inputs

    def first(self, count: int) -> "Estimator":
        """`auto`'s estimator for the leading modes alone."""
        networks = tuple((*inner, (weights[:, :count], bias[:count])) for *inner, (weights, bias) in self.networks)
        return Estimator({name: matrix[:count] for name, matrix in self.chain.items()}, networks=networks)

    @property
    def matrix(self) -> Floats:
        """The whole chain, `(reading, mode)`."""
        return reduce(np.matmul, (matrix.T for matrix in self.chain.values()))
