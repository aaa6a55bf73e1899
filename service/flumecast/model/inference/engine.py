"""onnxruntime, set up to share a small machine."""

from dataclasses import dataclass
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from flumecast.arrays import Floats
from flumecast.cores import CORES
from flumecast.errors import FlumecastError

CPU = "CPUExecutionProvider"
THREADS = min(2, CORES)  # a decode is bound by memory traffic, which more would not ease much
ERRORS_ONLY = 3  # onnxruntime's log level


@dataclass(frozen=True)
class Engine:
    """Where a graph runs."""

    threads: int = 1
    provider: str = CPU

    def __post_init__(self) -> None:
        available = onnxruntime.get_available_providers()
        if self.provider not in available:
            raise FlumecastError(f"onnxruntime has no provider {self.provider!r}; it has {', '.join(available)}.")


class Graph:
    """One ONNX graph, ready to run. `shapes` are those of its inputs and outputs, without the axis of frames."""

    def __init__(self, content: bytes, engine: Engine) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = engine.threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it would plan anew for every batch size
        options.log_severity_level = ERRORS_ONLY
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=[engine.provider])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise FlumecastError(f"onnxruntime cannot load a graph ({error})") from None
        ports = (*self._session.get_inputs(), *self._session.get_outputs())
        self.shapes: dict[str, tuple[int, ...]] = {port.name: tuple(port.shape[1:]) for port in ports}
        self._outputs = [port.name for port in self._session.get_outputs()]
        self._content = content

    def __call__(self, **inputs: Floats) -> Floats:
        output: Floats = self._session.run(self._outputs, inputs)[0]
        return output

    def constants(self) -> dict[str, Floats]:
        """The outputs of a graph that has no inputs."""
        return dict(zip(self._outputs, self._session.run(self._outputs, {}), strict=True))

    def weights(self) -> dict[str, NDArray[Any]]:
        """The graph's named tensors."""
        import onnx  # slow to import, and whole fields do not need it

        tensors = onnx.load_model_from_string(self._content).graph.initializer
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
