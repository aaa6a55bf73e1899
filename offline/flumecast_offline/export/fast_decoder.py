"""A decoder that reads less memory: the weak modes as 8-bit integers.

One frame's decode is bound by reading the modes. A frame's integers depend on that frame alone, and carry 14 bits as
two 7-bit halves, so a field is the same in any batch, and processors whose 8-bit products saturate get it right too.
"""

import numpy as np
from onnx import TensorProto

from flumecast.arrays import Floats
from flumecast.model import Grid
from flumecast.model.inference.engine import Engine, Graph
from flumecast_offline.bases import Basis
from flumecast_offline.export.builder import Builder
from flumecast_offline.export.graphs import finish_field

WORTHWHILE_BYTES = 16 << 20  # smaller modes stay in the cache anyway
ALLOWED, AIMED = 0.01, 0.009  # r.m.s. difference from the exact field, over the model's r.m.s. error
MOST_EXACT_SHARE, CHECKED_FRAMES, SAMPLED_VALUES = 0.7, 64, 2048
WEIGHT_LEVELS, HALF_LEVELS, BASE = 127, 63, 126


def fast_decoder_graph(grid: Grid, mean: Floats, basis: Basis, error: float) -> tuple[bytes, float] | None:
    """The graph and its measured difference as a share of the relative `error`; None if it would gain too little."""
    if basis.modes.nbytes < WORTHWHILE_BYTES:
        return None
    scale = error * np.sqrt(basis.variance.sum())
    # Stronger modes get more of the weights' range; this power leaves the least error.
    balance = ((basis.singular_values / basis.singular_values[0] + 1e-12) ** 0.25).astype(np.float32)
    frames = basis.coefficients[:: max(1, len(basis.coefficients) // CHECKED_FRAMES)]
    sample = basis.modes[:, :: max(1, grid.size // SAMPLED_VALUES)]
    for exact in range(7, int(MOST_EXACT_SHARE * len(basis)), 4):
        integers, steps = _quantise(sample[exact:], balance[exact:])
        missed = frames[:, exact:] / balance[exact:] @ (integers * steps) - frames[:, exact:] @ sample[exact:]
        if np.sqrt(np.square(missed).mean() * grid.size) < AIMED * scale:
            graph = _graph(grid, mean, basis.modes, exact, balance[exact:])
            fields = Graph(graph, Engine())(coefficients=np.ascontiguousarray(frames)).reshape(len(frames), -1)
            difference = float(
                np.sqrt(np.nansum(np.square(fields - mean - frames @ basis.modes)) / len(frames)) / scale
            )
            return (graph, difference) if difference < ALLOWED else None
    return None


def _quantise(modes: Floats, balance: Floats) -> tuple[np.ndarray, Floats]:
    scaled = modes * balance[:, None]
    steps = np.maximum(np.maximum(scaled.max(0), -scaled.min(0)) / WEIGHT_LEVELS, np.finfo(np.float32).tiny)
    scaled /= steps
    return np.rint(scaled, out=scaled).astype(np.int8), steps


def _graph(grid: Grid, mean: Floats, modes: Floats, exact: int, balance: Floats) -> bytes:
    graph = Builder("fast_decoder")
    node, tensor, coefficients = graph.node, graph.tensor, graph.input("coefficients", len(modes))
    ends = [tensor(f"mode_{end}", [end], np.int64) for end in (0, exact, len(modes))]
    axis = tensor("axis", [1], np.int64)
    strong = node("Slice", coefficients, ends[0], ends[1], axis)
    weak = node("Div", node("Slice", coefficients, ends[1], ends[2], axis), tensor("balance", balance))
    largest = node("Max", node("ReduceMax", node("Abs", weak), axes=[1]), tensor("least", 1e-30))
    step = node("Div", largest, tensor("levels", HALF_LEVELS))
    scaled, base = node("Div", weak, step), tensor("base", BASE)
    high = node("Round", scaled)
    low = node("Round", node("Mul", node("Sub", scaled, high), base))
    halves = node("Add", node("Concat", high, low, axis=1), tensor("zero", HALF_LEVELS + 1))
    halves = graph.reshape(node("Cast", halves, to=TensorProto.UINT8), -1, len(balance))
    integers, steps = _quantise(modes[exact:], balance)
    weights = tensor("weak_modes", integers, np.int8), tensor("one", 1), tensor("steps", steps)
    zero = tensor("zero_point", HALF_LEVELS + 1, np.uint8)
    products = node("MatMulIntegerToFloat", halves, *weights, zero, domain=graph.use_domain("com.microsoft"))
    # The rest is done by matrix products, as each elementwise step would be one more pass over the fields.
    shares = graph.reshape(node("Concat", step, node("Div", step, base), axis=1), -1, 1, 2)
    rest = graph.reshape(node("MatMul", shares, graph.reshape(products, -1, 2, grid.size)), -1, grid.size)
    strong = node("Pad", strong, tensor("room_for_mean", [0, 0, 0, 1], np.int64), "one")
    flat = node("Gemm", strong, tensor("strong_modes_and_mean", np.vstack((modes[:exact], mean))), rest)
    return finish_field(graph, flat, grid)
