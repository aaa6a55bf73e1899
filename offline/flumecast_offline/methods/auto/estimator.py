"""`auto`'s estimator: a linear map, and networks whose mean corrects it."""

from dataclasses import dataclass
from itertools import count, takewhile
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.export.builder import GraphBuilder, Layers
from flumecast_offline.export.graphs import stored_tensors
from flumecast_offline.methods.estimator import Estimator, add_fluctuations
from flumecast_offline.probes.examples import Examples

LAYERS = 3  # of a network
NETWORK_TOLERANCE = 0.35  # the largest share of imputed inputs that a network practises on


@dataclass(frozen=True)
class ConditionalMean(Estimator):
    weights: Floats  # (mode, reading)
    networks: tuple[Layers, ...] = ()

    @classmethod
    def exported_as(cls, graph: bytes) -> Self:
        """The inverse of `export`."""
        tensors = stored_tensors(graph)
        names = takewhile(lambda name: f"{name}_bias0" in tensors, (f"network{number}" for number in count()))
        networks = tuple(
            tuple((tensors[f"{name}_weights{layer}"], tensors[f"{name}_bias{layer}"]) for layer in range(LAYERS))
            for name in names
        )
        return cls(tensors["conditional_mean"], networks)

    def scaled(self, factor: float, deviations: Floats | float = 1) -> Self:
        """With its coefficients times `factor`, for inputs whose deviations are so many times as large."""
        networks = tuple((*hidden, (factor * weights, factor * bias)) for *hidden, (weights, bias) in self.networks)
        return type(self)(factor * self.weights / deviations, networks)

    def plus(self, other: ConditionalMean) -> Self:
        """The sum of the two. `other` reads only the first of this one's inputs."""
        more = ((0, self.weights.shape[1] - other.weights.shape[1]), (0, 0))
        total = len(self.networks) + len(other.networks)
        networks = list(self.scaled(total / max(1, len(self.networks))).networks)
        for (weights, bias), *later in other.scaled(total / max(1, len(other.networks))).networks:
            of_inputs, of_absence = np.split(weights, 2)
            networks.append(((np.vstack((np.pad(of_inputs, more), np.pad(of_absence, more))), bias), *later))
        return type(self)(self.weights + np.pad(other.matrix, more).T, tuple(networks))

    @property
    def matrix(self) -> Floats:
        return self.weights.T

    @property
    def network_tolerance(self) -> float | None:
        return NETWORK_TOLERANCE if self.networks else None

    def first(self, n_modes: int) -> Self:
        """For the leading modes alone."""
        networks = tuple(
            (*hidden, (weights[:, :n_modes], bias[:n_modes])) for *hidden, (weights, bias) in self.networks
        )
        return type(self)(self.weights[:n_modes], networks)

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
