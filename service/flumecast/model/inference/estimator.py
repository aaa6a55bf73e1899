"""estimator.onnx: the one stage that differs from method to method."""

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.inference.engine import Engine, Graph
from flumecast.model.inference.sparse import threshold_fit


class EstimatorGraph:
    def __init__(self, content: bytes, centre: Floats, sparsity: Sparsity | None, library: Floats) -> None:
        self._graph = Graph(content, Engine())  # too small to gain from threads or a GPU
        self._centre, self._sparsity, self._library = centre, sparsity, library
        self._has_network = "gate" in self._graph.shapes

    def __call__(self, fluctuations: Floats, absent: Bools, use_network: Bools) -> Floats:
        """Coefficients `(frame, mode)` from complete readings less their centre `(frame, input)`."""
        if self._sparsity:
            sparse = threshold_fit(fluctuations, self._library, self._sparsity)
            return self._graph(sparse_coefficients=sparse.astype(np.float32))
        readings = (fluctuations + self._centre).astype(np.float32)
        if not self._has_network:
            return self._graph(readings=readings)
        return self._graph(readings=readings, absent=absent.astype("f4"), gate=use_network[:, None].astype("f4"))
