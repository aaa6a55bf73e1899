"""Sequentially thresholded least squares: Jayaraman and Al Mamun (2020), section 4.

Choose it when each frame needs only a few modes out of a large library, and not always the same ones.
The runtime solves it for each frame, so all that is fitted is the library.
"""

from dataclasses import dataclass

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.bundle.tensors import SparseLibrary, TensorGroup
from flumecast.model.inference.sparse import ridge_inverse
from flumecast_offline.bases.basis import Basis
from flumecast_offline.export.builder import GraphBuilder
from flumecast_offline.methods.estimator import Estimator
from flumecast_offline.methods.l2 import L2
from flumecast_offline.probes.examples import Examples

LIBRARY = 200  # modes, as in the paper


class L1(L2):
    name = "l1"
    extra_options = ("ridge", "sparsity")

    def default_modes(self, n_channels: int, n_values: int) -> int:
        return LIBRARY

    def estimator(self, probed: Floats, examples: Examples, basis: Basis) -> Estimator:
        n_modes, n_channels = probed.shape
        most = min(n_channels, n_modes)
        kept = self.options.sparsity or max(1, min(n_channels // 2, n_modes))
        if kept > most:
            raise FlumecastError(
                f"`sparsity=` is {kept}; with {n_channels} channels and {n_modes} modes it may be 1 to {most}."
            )
        return Thresholded(probed, Sparsity(kept=kept, ridge=self.ridge(examples, basis)))


@dataclass(frozen=True)
class Thresholded(Estimator):
    library: Floats  # (mode, channel)
    settings: Sparsity

    @property
    def matrix(self) -> Floats:
        """That of `l2` on the whole library."""
        return ridge_inverse(self.library, self.settings.ridge)

    def add_to(self, graph: GraphBuilder, examples: Examples) -> str:
        return graph.input("sparse_coefficients", len(self.library))

    @property
    def sparsity(self) -> Sparsity:
        return self.settings

    @property
    def tensors(self) -> tuple[TensorGroup, ...]:
        return (SparseLibrary(self.library),)
