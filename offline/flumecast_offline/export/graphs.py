"""The graphs that every method shares. docs/bundle.md describes them for other programs."""

from collections.abc import Iterable

from flumecast.arrays import Floats
from flumecast.model import Geometry
from flumecast.model.bundle.tensors import TensorGroup
from flumecast_offline.export.builder import GraphBuilder

MOST_GRAPH_VALUES = 500_000_000  # of float32, in the 2 GiB of an ONNX file


def global_basis_graph(geometry: Geometry, mean: Floats, modes: Floats) -> bytes:
    """From coefficients to fields. `mean` is `(value,)`, NaN in solids, and `modes` is `(mode, value)`."""
    graph = GraphBuilder("global_basis")
    coefficients = graph.input("coefficients", len(modes))
    flat = graph.node("Gemm", coefficients, graph.tensor("global_basis", modes), graph.tensor("mean", mean))
    return finish_decoder(graph, flat, geometry)


def finish_decoder(graph: GraphBuilder, flat: str, geometry: Geometry) -> bytes:
    """Ends a graph with its `flat` fields in their shape."""
    graph.output("field", graph.reshape(flat, -1, *geometry.shape), ("frames", *geometry.shape))
    return graph.finish()


def statistics_graph(groups: Iterable[TensorGroup]) -> bytes:
    """A graph without inputs, whose outputs are the groups' tensors."""
    graph = GraphBuilder("statistics")
    for group in groups:
        for name, values in group.by_name().items():
            graph.output(name, graph.tensor(f"stored_{name}", values, values.dtype), values.shape, values.dtype)
    return graph.finish()
