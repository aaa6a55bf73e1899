"""An estimator with the shallow network after it."""

from dataclasses import dataclass

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.bundle.tensors import TensorGroup
from flumecast_offline.export.builder import GraphBuilder, Layers
from flumecast_offline.methods.estimator import Estimator
from flumecast_offline.methods.fit import Fit
from flumecast_offline.probes.examples import Examples


@dataclass(frozen=True)
class Refined(Estimator):
    first: Estimator
    layers: Layers
    loss_curves: Floats

    @property
    def matrix(self) -> Floats:
        return self.first.matrix

    def add_to(self, graph: GraphBuilder, examples: Examples) -> str:
        result = graph.dense(self.first.add_to(graph, examples), "snn", self.layers, 0)
        for index in range(1, len(self.layers)):
            result = graph.dense(graph.node("Relu", result), "snn", self.layers, index)
        return result

    @property
    def sparsity(self) -> Sparsity | None:
        return self.first.sparsity

    @property
    def tensors(self) -> tuple[TensorGroup, ...]:
        return self.first.tensors

    @property
    def losses(self) -> Floats:
        return self.loss_curves


def refined(fit: Fit, time_resolved: bool, effort: float, seed: int) -> Refined:
    """The estimator of `fit`, with a network trained on its estimates."""
    from flumecast_offline.methods.snn.network import train_snn  # JAX takes a second to import

    estimates = fit.estimator.run(fit.examples, fit.examples.inputs)
    layers, losses = train_snn(estimates, fit.targets, time_resolved, effort, seed)
    return Refined(fit.estimator, layers, losses)
