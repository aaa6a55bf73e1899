"""`auto`'s estimator: a linear map, and networks whose mean corrects it."""

from dataclasses import dataclass
from typing import Self

from flumecast.arrays import Floats
from flumecast_offline.export.builder import GraphBuilder, Layers
from flumecast_offline.methods.estimator import Estimator, add_fluctuations
from flumecast_offline.probes.examples import Examples

NETWORK_TOLERANCE = 0.35  # the largest share of imputed inputs that a network practises on


@dataclass(frozen=True)
class ConditionalMean(Estimator):
    weights: Floats  # (mode, reading)
    networks: tuple[Layers, ...] = ()

    @property
    def matrix(self) -> Floats:
        return self.weights.T

    @property
    def network_tolerance(self) -> float | None:
        return NETWORK_TOLERANCE if self.networks else None

    def first(self, count: int) -> Self:
        """For the leading modes alone."""
        networks = tuple((*hidden, (weights[:, :count], bias[:count])) for *hidden, (weights, bias) in self.networks)
        return type(self)(self.weights[:count], networks)

    def add_to(self, graph: GraphBuilder, examples: Examples) -> str:
        fluctuations = add_fluctuations(graph, examples)
        linear = graph.node("Gemm", fluctuations, graph.tensor("conditional_mean", self.weights), transB=1)
        if not self.networks:
            return linear
        inputs = graph.node("Div", fluctuations, graph.tensor("probe_deviation", examples.input_deviation))
        inputs = graph.node("Concat", inputs, graph.input("absent", self.weights.shape[1]), axis=1)
        corrections = [
            _add_network(graph, inputs, f"network{number}", layers) for number, layers in enumerate(self.networks)
        ]
        correction = graph.node("Mul", graph.node("Mean", *corrections), graph.input("gate", 1))
        return graph.node("Add", linear, correction)


def _add_network(graph: GraphBuilder, inputs: str, name: str, layers: Layers) -> str:
    """The network of network.py: two SiLU layers, the second with a skip around it."""

    def silu(source: str) -> str:
        return graph.node("Mul", source, graph.node("Sigmoid", source))

    hidden = silu(graph.dense(inputs, name, layers, 0))
    hidden = graph.node("Add", hidden, silu(graph.dense(hidden, name, layers, 1)))
    return graph.dense(hidden, name, layers, 2)
