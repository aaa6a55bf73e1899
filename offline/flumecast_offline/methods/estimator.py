"""A fitted map from probe readings to coefficients, which exports itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.bundle.rules import RULES
from flumecast.model.bundle.tensors import TensorGroup
from flumecast.model.inference.estimator import load_estimator
from flumecast_offline.export.builder import GraphBuilder
from flumecast_offline.probes.examples import Examples


class Estimator(ABC):
    """A kind of estimator overrides only what it has: most have no sparsity, network or tensors of their own."""

    @property
    @abstractmethod
    def matrix(self) -> Floats:
        """Its linear part or stand-in, `(reading, mode)`, from which the cost of a missing channel is worked out."""

    @abstractmethod
    def add_to(self, graph: GraphBuilder, examples: Examples) -> str:
        """Add its inputs and nodes, and return the name of the coefficients."""

    @property
    def sparsity(self) -> Sparsity | None:
        """For the manifest: how the runtime is to solve for the graph's input."""
        return None

    @property
    def network_tolerance(self) -> float | None:
        """For the manifest: the largest share of imputed inputs at which its network is on."""
        return None

    @property
    def tensors(self) -> tuple[TensorGroup, ...]:
        """What it adds to statistics.onnx."""
        return ()

    @property
    def losses(self) -> Floats:
        """For reports: `(epoch, training or validation)`, if it kept them."""
        return np.empty((0, 2))

    def export(self, examples: Examples) -> bytes:
        """estimator.onnx, for the `examples` that it was fitted to."""
        graph = GraphBuilder("estimator")
        graph.output("coefficients", self.add_to(graph, examples), ("frames", self.matrix.shape[1]))
        return graph.finish()

    def run(self, examples: Examples, inputs: Floats) -> Floats:
        """The coefficients of complete, standardised `inputs`, through the exported graph as the runtime runs it."""
        tensors = {name: values for group in self.tensors for name, values in group.by_name().items()}
        graph = load_estimator(self.export(examples), examples.input_centre, self.sparsity, tensors, RULES)
        return graph(inputs * examples.input_deviation, np.zeros(inputs.shape, bool), np.ones(len(inputs), bool))


@dataclass(frozen=True)
class LinearChain(Estimator):
    """Named `(out, in)` matrices, applied in order to the readings less their mean."""

    matrices: dict[str, Floats]

    @property
    def matrix(self) -> Floats:
        return reduce(np.matmul, (matrix.T for matrix in self.matrices.values()))

    def add_to(self, graph: GraphBuilder, examples: Examples) -> str:
        result = add_fluctuations(graph, examples)
        for name, matrix in self.matrices.items():
            result = graph.node("Gemm", result, graph.tensor(name, matrix), transB=1)
        return result


def add_fluctuations(graph: GraphBuilder, examples: Examples) -> str:
    """The input `readings`, less their mean."""
    readings = graph.input("readings", len(examples.input_centre))
    return graph.node("Sub", readings, graph.tensor("probe_mean", examples.input_centre))
