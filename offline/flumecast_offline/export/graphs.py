"""The graphs of a bundle. docs/bundle.md describes them for other programs."""

from flumecast.arrays import Floats
from flumecast.model import Grid
from flumecast_offline.export.builder import Builder
from flumecast_offline.methods.method import Estimator, Layers


def global_basis_graph(grid: Grid, mean: Floats, modes: Floats) -> bytes:
    graph = Builder("global_basis")
    coefficients = graph.input("coefficients", len(modes))
    flat = graph.node("Gemm", coefficients, graph.tensor("global_basis", modes), graph.tensor("mean", mean))
    return finish_field(graph, flat, grid)


def finish_field(graph: Builder, flat: str, grid: Grid) -> bytes:
    graph.output("field", graph.reshape(flat, -1, *grid.shape), ("frames", *grid.shape))
    return graph.finish()


def estimator_graph(estimator: Estimator, centre: Floats, deviation: Floats) -> bytes:
    """`centre` and `deviation` are by input: one for each channel at each lag."""
    graph, modes = Builder("estimator"), estimator.matrix.shape[1]
    if estimator.sparsity:
        coefficients = graph.input("sparse_coefficients", modes)
    else:
        readings = graph.input("readings", len(centre))
        coefficients = fluctuations = graph.node("Sub", readings, graph.tensor("probe_mean", centre))
        for name, matrix in estimator.chain.items():
            coefficients = graph.node("Gemm", coefficients, graph.tensor(name, matrix), transB=1)
    for index in range(len(estimator.snn)):
        coefficients = _dense(
            graph, graph.node("Relu", coefficients) if index else coefficients, "snn", estimator.snn, index
        )
    if estimator.networks:
        inputs = graph.node("Div", fluctuations, graph.tensor("probe_deviation", deviation))
        inputs = graph.node("Concat", inputs, graph.input("absent", len(centre)), axis=1)
        corrections = [_network(graph, inputs, f"network{n}", layers) for n, layers in enumerate(estimator.networks)]
        correction = graph.node("Mul", graph.node("Mean", *corrections), graph.input("gate", 1))
        coefficients = graph.node("Add", coefficients, correction)
    graph.output("coefficients", coefficients, ("frames", modes))
    return graph.finish()


def statistics_graph(statistics: dict[str, Floats]) -> bytes:
    graph = Builder("statistics")
    for name, values in statistics.items():
        graph.output(name, graph.tensor(f"stored_{name}", values, values.dtype), values.shape, values.dtype)
    return graph.finish()


def _network(graph: Builder, inputs: str, name: str, layers: Layers) -> str:
    def silu(source: str) -> str:
        return graph.node("Mul", source, graph.node("Sigmoid", source))

    hidden = silu(_dense(graph, inputs, name, layers, 0))
    return _dense(graph, graph.node("Add", hidden, silu(_dense(graph, hidden, name, layers, 1))), name, layers, 2)


def _dense(graph: Builder, source: str, name: str, layers: Layers, index: int) -> str:
    weights, bias = layers[index]
    return graph.node(
        "Gemm", source, graph.tensor(f"{name}_weights{index}", weights), graph.tensor(f"{name}_bias{index}", bias)
    )
