"""onnxruntime, set up to share a small machine."""

import os
from dataclasses import dataclass

import onnxruntime

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError

CPU = "CPUExecutionProvider"
THREADS = min(2, os.cpu_count() or 1)  # a decode is bound by memory traffic, which more would not ease much


@dataclass(frozen=True)
class Engine:
    threads: int = 1
    provider: str = CPU

    def __post_init__(self) -> None:
        available = onnxruntime.get_available_providers()
        if self.provider not in available:
            raise FlumecastError(f"onnxruntime has no provider {self.provider!r}; it has {', '.join(available)}.")


class Graph:
    def __init__(self, content: bytes, engine: Engine) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = engine.threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it would plan anew for every batch size
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=[engine.provider])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise FlumecastError(f"onnxruntime cannot load a graph ({error})") from None
        self.shapes: dict[str, tuple[int, ...]] = {
            port.name: tuple(port.shape[1:]) for port in (*self._session.get_inputs(), *self._session.get_outputs())
        }
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, **inputs: Floats) -> Floats:
        output: Floats = self._session.run(self._outputs, inputs)[0]
        return output

    def constants(self) -> dict[str, Floats]:
        """The outputs of a graph that has no inputs."""
        return dict(zip(self._outputs, self._session.run(self._outputs, {}), strict=True))
