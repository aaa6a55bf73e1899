"""A decoder that reads less memory: the weak modes as 8-bit integers.

One frame's decode is bound by reading the modes. A frame's integers depend on that frame alone, and carry 14 bits as
two 7-bit halves, so a field is the same in any batch, and processors whose 8-bit products saturate get it right too.
"""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from flumecast.arrays import Floats, Ints
from flumecast.model import Geometry
from flumecast.model.inference.engine import Engine, Graph
from flumecast_offline.bases.basis import Basis
from flumecast_offline.export.builder import GraphBuilder
from flumecast_offline.export.graphs import finish_decoder

WORTHWHILE_BYTES = 16 << 20  # smaller modes stay in the cache anyway
ALLOWED = 0.01  # r.m.s. difference from the exact field, over the model's r.m.s. error
AIMED = 0.009  # a little less, since the aim is taken on a sample of the values
MOST_EXACT_SHARE = 0.7  # with more of the modes in float32, too little would be saved
FEWEST_EXACT = 7  # with the mean, a multiple of
EXACT_STEP = 4  # the rows that a matrix kernel takes at once
CHECKED_FRAMES = 64  # the difference is an average over all values, so few frames settle it
SAMPLED_VALUES = 2048  # enough to choose the number of exact modes, at a small share of the cost
BALANCE_POWER = 0.25  # stronger modes get more of the weights' range; this power leaves the least error
WEIGHT_LEVELS = 127  # to either side of zero, in a signed byte
HALF_LEVELS = 63  # likewise in 7 bits
BASE = 2 * HALF_LEVELS  # the low half spans one step of the high half


@dataclass(frozen=True)
class FastDecoder:
    graph: bytes
    difference: float  # measured, as a share of the model's error


def fast_decoder(geometry: Geometry, mean: Floats, basis: Basis, error: float) -> FastDecoder | None:
    """For a model with this relative `error`; None if it would gain too little."""
    if basis.modes.nbytes < WORTHWHILE_BYTES:
        return None
    error_norm = error * np.sqrt(basis.variance.sum())
    balance = ((basis.singular_values / basis.singular_values[0] + 1e-12) ** BALANCE_POWER).astype(np.float32)
    frames = basis.coefficients[:: max(1, len(basis.coefficients) // CHECKED_FRAMES)]
    n_exact = _fewest_exact_modes(basis.modes, frames, balance, AIMED * error_norm)
    if n_exact is None:
        return None
    graph = _graph(geometry, mean, basis.modes, n_exact, balance[n_exact:])
    fields = Graph(graph, Engine())(coefficients=np.ascontiguousarray(frames)).reshape(len(frames), -1)
    squares = np.nansum(np.square(fields - mean - frames @ basis.modes))
    difference = float(np.sqrt(squares / len(frames)) / error_norm)
    return FastDecoder(graph, difference) if difference < ALLOWED else None


def _fewest_exact_modes(modes: Floats, frames: Floats, balance: Floats, allowed_norm: float) -> int | None:
    n_values = modes.shape[1]
    sample = modes[:, :: max(1, n_values // SAMPLED_VALUES)]
    for n_exact in range(FEWEST_EXACT, int(MOST_EXACT_SHARE * len(modes)), EXACT_STEP):
        weak = slice(n_exact, None)
        integers, steps = _quantise(sample[weak], balance[weak])
        missed = frames[:, weak] / balance[weak] @ (integers * steps) - frames[:, weak] @ sample[weak]
        if np.sqrt(np.square(missed).mean() * n_values) < allowed_norm:
            return n_exact
    return None


def _quantise(modes: Floats, balance: Floats) -> tuple[Ints, Floats]:
    """The balanced modes as integers `(mode, value)` times a step for each value."""
    scaled = modes * balance[:, None]
    steps = np.maximum(np.maximum(scaled.max(0), -scaled.min(0)) / WEIGHT_LEVELS, np.finfo(np.float32).tiny)
    scaled /= steps
    return np.rint(scaled, out=scaled).astype(np.int8), steps


def _graph(geometry: Geometry, mean: Floats, modes: Floats, n_exact: int, balance: Floats) -> bytes:
    graph = GraphBuilder("fast_decoder")
    coefficients = graph.input("coefficients", len(modes))
    first, split, last = (graph.tensor(f"mode_{end}", [end], np.int64) for end in (0, n_exact, len(modes)))
    axis = graph.tensor("axis", [1], np.int64)
    strong = graph.node("Slice", coefficients, first, split, axis)
    weak = graph.node("Slice", coefficients, split, last, axis)
    weak_field = _weak_field(graph, weak, modes[n_exact:], balance)
    # The mean rides along as one more mode, as each elementwise step would be one more pass over the fields.
    strong = graph.node("Pad", strong, graph.tensor("room_for_mean", [0, 0, 0, 1], np.int64), "one")
    strong_modes = graph.tensor("strong_modes_and_mean", np.vstack((modes[:n_exact], mean)))
    return finish_decoder(graph, graph.node("Gemm", strong, strong_modes, weak_field), geometry)


def _weak_field(graph: GraphBuilder, coefficients: str, modes: Floats, balance: Floats) -> str:
    """`coefficients @ modes` in integers."""
    node = graph.node
    tensor = graph.tensor
    n_modes, n_values = modes.shape
    balanced = node("Div", coefficients, tensor("balance", balance))
    largest = node("Max", node("ReduceMax", node("Abs", balanced), axes=[1]), tensor("least", 1e-30))
    step = node("Div", largest, tensor("levels", HALF_LEVELS))
    scaled = node("Div", balanced, step)
    base = tensor("base", BASE)
    high = node("Round", scaled)
    low = node("Round", node("Mul", node("Sub", scaled, high), base))
    halves = node("Add", node("Concat", high, low, axis=1), tensor("zero", HALF_LEVELS + 1))
    halves = graph.reshape(node("Cast", halves, to=TensorProto.UINT8), -1, n_modes)

    integers, steps = _quantise(modes, balance)
    products = node(
        "MatMulIntegerToFloat",
        halves,
        tensor("weak_modes", integers, np.int8),
        tensor("one", 1),
        tensor("steps", steps),
        tensor("zero_point", HALF_LEVELS + 1, np.uint8),
        domain=graph.use_domain("com.microsoft"),
    )
    shares = graph.reshape(node("Concat", step, node("Div", step, base), axis=1), -1, 1, 2)
    return graph.reshape(node("MatMul", shares, graph.reshape(products, -1, 2, n_values)), -1, n_values)
