"""A small ONNX graph builder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

# Pinned, so that bundles stay readable by older onnxruntimes.
IR_VERSION, OPSET = 8, 17


class Builder:
    def __init__(self, name: str) -> None:
        graph = helper.make_graph([], name, [], [])
        self._model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        self._model.producer_name = "flumecast"
        self._graph = self._model.graph

    def input(self, name: str, width: int) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["frames", width]))
        return name

    def tensor(self, name: str, values: NDArray[Any] | list[int] | float, dtype: Any = np.float32) -> str:
        array = np.asarray(values, dtype)
        tensor = self._graph.initializer.add(name=name, dims=array.shape)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor.raw_data = numpy_helper.tobytes_little_endian(array)
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator.lower()}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def reshape(self, source: str, *shape: int) -> str:
        return self.node("Reshape", source, self.tensor(f"shape_{len(self._graph.node)}", list(shape), np.int64))

    def use_domain(self, domain: str) -> str:
        self._model.opset_import.append(helper.make_opsetid(domain, 1))
        return domain

    def output(self, name: str, source: str, shape: tuple[int | str, ...], dtype: Any = np.float32) -> None:
        self._graph.node.append(helper.make_node("Identity", [source], [name]))
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def finish(self) -> bytes:
        content: bytes = self._model.SerializeToString()
        return content
