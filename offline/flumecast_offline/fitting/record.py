"""surroundings.onnx: what a bundle keeps of one condition's frames, so that it can be refitted without them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast.model.bundle.folder import SURROUNDINGS, Bundle
from flumecast.model.sensing import channel_noise
from flumecast_offline.data.timescale import Timescale
from flumecast_offline.export.graphs import constants_graph, stored_tensors
from flumecast_offline.methods.fit import Fit, Problem
from flumecast_offline.probes.surroundings import MOST_SAMPLES, Surroundings


@dataclass(frozen=True)
class FlowRecord:
    """The flow around the probes, and beside it the coefficients of the frames."""

    surroundings: Surroundings
    times: Floats  # (frame,)
    coefficients: Floats  # (frame, mode)
    timescale: Timescale
    noise: Floats  # (channel,), that the live probes add to the surroundings' signals
    outputs: Floats  # (frame, output), their true values at the training speed

    @classmethod
    def of(cls, problem: Problem, fit: Fit) -> Self | None:
        """`fit` is to all the frames. None for a flow with known inputs: its statistics change with them."""
        flow = problem.flow
        if flow.inputs:
            return None
        return cls(
            surroundings=Surroundings.of(flow, problem.channels, problem.signals),
            times=flow.times[-MOST_SAMPLES:],
            coefficients=fit.basis.coefficients[-MOST_SAMPLES:],
            timescale=flow.timescale,
            noise=channel_noise(problem.channels, problem.signals.noise),  # a held instrument's signals state none
            outputs=(flow.outputs.values if flow.outputs else np.empty((len(flow.times), 0)))[-MOST_SAMPLES:],
        )

    def graph(self) -> bytes:
        """Half precision is ample beside a model's error."""
        sizes = np.abs(self.coefficients).max(0) + np.finfo(np.float32).tiny
        tensors = {
            "frame_times": self.times,
            "coefficient_sizes": sizes,
            "coefficient_shares": (self.coefficients / sizes).astype(np.float16),
            "timescale": np.array(astuple(self.timescale), float),
            "noise": self.noise,
        }
        if self.outputs.size:
            tensors["true_outputs"] = self.outputs
        return constants_graph(SURROUNDINGS, tensors | self.surroundings.tensors())

    @classmethod
    def stored_in(cls, bundle: Bundle, condition: int) -> Self:
        """The inverse of `graph`."""
        stored = stored_tensors(bundle.graph(SURROUNDINGS, condition))
        step, correlation, resolved, period, burst = stored["timescale"].tolist()
        return cls(
            surroundings=Surroundings.from_tensors(bundle.manifest.grid, stored),
            times=stored["frame_times"],
            coefficients=stored["coefficient_shares"] * stored["coefficient_sizes"],
            timescale=Timescale(step, correlation, bool(resolved), period, burst),
            noise=stored["noise"],
            outputs=stored.get("true_outputs", np.empty((len(stored["frame_times"]), 0))),
        )

    def with_noise(self, factors: Floats) -> Self:
        """For probes that are so many times as noisy."""
        return replace(self, noise=self.noise * factors)

    def at_speed(self, speed: float, channels: Sequence[Channel]) -> Self:
        """Of the same flow, `speed` times as fast."""
        scale = self.timescale
        return replace(
            self,
            surroundings=self.surroundings.at_speed(speed, channels),
            times=self.times / speed,
            coefficients=self.coefficients * np.float32(speed),
            timescale=replace(scale, step=scale.step / speed, period=scale.period / speed, burst=scale.burst / speed),
        )
