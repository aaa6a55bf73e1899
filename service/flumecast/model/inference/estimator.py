"""estimator.onnx: the one stage that differs from method to method."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.bundle.rules import Rules
from flumecast.model.bundle.tensors import SparseLibrary
from flumecast.model.inference.engine import Engine, Graph
from flumecast.model.inference.sparse import threshold_fit


class EstimatorGraph(Protocol):
    def __call__(self, fluctuations: Floats, absent: Bools, use_network: Bools) -> Floats:
        """Coefficients `(frame, mode)` from complete readings less their centre `(frame, input)`."""


def load_estimator(
    content: bytes, centre: Floats, sparsity: Sparsity | None, tensors: Mapping[str, Floats], rules: Rules
) -> EstimatorGraph:
    """`centre` is by input, and `tensors` are those of statistics.onnx."""
    graph = Graph(content, Engine())  # too small to gain from threads or a GPU

    def from_readings(fluctuations: Floats, absent: Bools, use_network: Bools) -> Floats:
        return graph(readings=(fluctuations + centre).astype(np.float32))

    def with_network(fluctuations: Floats, absent: Bools, use_network: Bools) -> Floats:
        return graph(
            readings=(fluctuations + centre).astype(np.float32),
            absent=absent.astype(np.float32),
            gate=use_network[:, None].astype(np.float32),
        )

    if sparsity is None:
        return with_network if "gate" in graph.shapes else from_readings
    library = SparseLibrary.pick(tensors).probed_modes

    def after_solving(fluctuations: Floats, absent: Bools, use_network: Bools) -> Floats:
        coefficients = threshold_fit(fluctuations, library, sparsity, rules.surviving_share)
        return graph(sparse_coefficients=coefficients.astype(np.float32))

    return after_solving
