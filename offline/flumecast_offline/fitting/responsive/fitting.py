"""Which of the responsive parts a fit can have, and fitting them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model import Channel
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.bundle.tensors import Components, ErrorMaps, FrameErrors, RigSigns, SpikeLimits, TensorGroup
from flumecast.model.inference.traits import TraitReader, frame_widening
from flumecast_offline.fitting.memory import SETTLING_PERIODS
from flumecast_offline.fitting.responsive.components import components_of, sampled_rows
from flumecast_offline.fitting.responsive.faulty_rigs import FaultyRigs
from flumecast_offline.fitting.responsive.frame_errors import fit_frame_errors
from flumecast_offline.fitting.responsive.rig_signs import fit_rig_signs
from flumecast_offline.fitting.responsive.spike_limits import fit_spike_limits
from flumecast_offline.methods.fit import Fit
from flumecast_offline.probes.surroundings import Surroundings

FEWEST_EXAMPLES = 200  # with fewer, chance would rule all of these
DRAWS_A_SETTLING_TIME = 3  # frames whose errors are independent
FEWEST_WATCHES = 2  # the recording must hold so many of the rig's watch, to show how the flow wanders
LEAST_UNBROKEN = 0.99  # of the samples' intervals; a lag or a delay cannot be simulated across gaps
FAULTY_WINDOWS = 700  # of each faulty rig; all are of the same moments, so few settle their differences


@dataclass(frozen=True)
class Responsive:
    """Each part is None where the fit cannot have it."""

    components: Components | None = None
    frame_errors: FrameErrors | None = None
    spike_limits: SpikeLimits | None = None
    rig_signs: RigSigns | None = None

    @classmethod
    def of(cls, fit: Fit, memory: Memory, resolved: bool, seed: int) -> Self:
        """All but the rig's signs. `resolved` says that neighbouring frames are alike."""
        examples = fit.examples
        if len(examples) < FEWEST_EXAMPLES:
            return cls()
        components = components_of(examples.inputs[sampled_rows(fit)], fit.noise_variance)
        draws = min(len(examples), DRAWS_A_SETTLING_TIME * _settling_times(fit, memory)) if resolved else len(examples)
        return cls(
            components=components,
            frame_errors=fit_frame_errors(fit, components, draws, seed),
            spike_limits=fit_spike_limits(fit, seed) if memory.has_history else None,
        )

    @classmethod
    def without_frames(cls, fit: Fit, memory: Memory, seed: int) -> Self:
        """The same for a fit whose examples have no frames, so that every frame is given the usual error."""
        if len(fit.examples) < FEWEST_EXAMPLES or not memory.has_history:
            return cls()
        components = components_of(fit.examples.inputs[sampled_rows(fit)], fit.noise_variance)
        level = FrameErrors(
            error_of_components=np.zeros(1),
            error_of_energies=np.zeros(components.bands.shape[1]),
            error_offset=np.zeros(()),
            error_range=np.zeros(2),
        )
        return cls(components=components, frame_errors=level, spike_limits=fit_spike_limits(fit, seed))

    def watching(
        self,
        fit: Fit,
        channels: Sequence[Channel],
        surroundings: Surroundings,
        memory: Memory,
        maps: ErrorMaps,
        seed: int,
    ) -> Self:
        """With the rig's signs too, if the fit knows enough of the flow's course in time."""
        is_long = _settling_times(fit, memory) >= FEWEST_WATCHES * RULES.rig_watch
        is_unbroken = np.isclose(np.diff(surroundings.t), surroundings.step, rtol=0.01, atol=0).mean() >= LEAST_UNBROKEN
        if not (self.components and self.frame_errors and memory.has_history and is_long and is_unbroken):
            return self
        signs = fit_rig_signs(
            fit,
            FaultyRigs(fit, channels, surroundings, memory.settle / SETTLING_PERIODS, FAULTY_WINDOWS, seed),
            self.components,
            self.frame_errors,
            memory=memory,
            usual_error=float(np.nansum(maps.error_variance)),
            has_speed=surroundings.has_speed(channels),
        )
        return replace(self, rig_signs=signs)

    def widening(self, fit: Fit, frames: Ints, seed: int) -> Floats:
        """What the runtime would make it for these frames of the fit, if they were new."""
        if not (self.components and self.frame_errors):
            return np.ones(len(frames))
        examples = fit.examples
        usual = sampled_rows(fit)
        inputs = examples.with_noise(examples.inputs[np.append(usual, examples.frames.searchsorted(frames))], seed)
        widening = frame_widening(TraitReader(self.components)(inputs), self.frame_errors)
        # Windows that the components have seen look calmer than new ones, whose mean square is 1.
        return np.asarray(widening[len(usual) :] / np.sqrt(np.square(widening[: len(usual)]).mean()))

    @property
    def tensors(self) -> list[TensorGroup]:
        """For statistics.onnx."""
        return [group for group in (self.components, self.frame_errors, self.spike_limits, self.rig_signs) if group]


def _settling_times(fit: Fit, memory: Memory) -> float:
    return float(np.minimum(np.diff(fit.examples.times), memory.settle).sum() / memory.settle)
