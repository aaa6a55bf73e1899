"""A small ONNX graph builder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from flumecast.arrays import Floats

# Pinned, so that bundles stay readable by older onnxruntimes.
IR_VERSION = 8
OPSET = 17

Layers = tuple[tuple[Floats, Floats], ...]  # of a network: weights (in, out) and biases


class GraphBuilder:
    """Each method adds to the graph and returns the name of what it added, which later nodes take as an input."""

    def __init__(self, name: str) -> None:
        graph = helper.make_graph([], name, [], [])
        self._model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        self._model.producer_name = "flumecast"
        self._graph = self._model.graph

    def input(self, name: str, width: int) -> str:
        """A float32 input `(frame, width)`."""
        self._graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", width]))
        return name

    def tensor(self, name: str, values: NDArray[Any] | list[int] | float, dtype: Any = np.float32) -> str:
        """A named constant."""
        array = np.asarray(values, dtype)
        tensor = self._graph.initializer.add(name=name, dims=array.shape)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor.raw_data = numpy_helper.tobytes_little_endian(array)
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """An operator with one output."""
        output = f"{operator.lower()}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def reshape(self, source: str, *shape: int) -> str:
        return self.node("Reshape", source, self.tensor(f"shape_{len(self._graph.node)}", list(shape), np.int64))

    def dense(self, source: str, network: str, layers: Layers, index: int) -> str:
        """One of a network's `layers`, without its activation."""
        weights, bias = layers[index]
        named_weights = self.tensor(f"{network}_weights{index}", weights)
        return self.node("Gemm", source, named_weights, self.tensor(f"{network}_bias{index}", bias))

    def use_domain(self, domain: str) -> str:
        """Allow the operators of another domain."""
        self._model.opset_import.append(helper.make_opsetid(domain, 1))
        return domain

    def output(self, name: str, source: str, shape: tuple[int | str, ...], dtype: Any = np.float32) -> None:
        self._graph.node.append(helper.make_node("Identity", [source], [name]))
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def finish(self) -> bytes:
        """The content of an .onnx file."""
        content: bytes = self._model.SerializeToString()
        return content
