"""The stresses that a run's probes could not see: those of training, at the run's speed and with its channels."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flumecast.analysis.statistics.approximate import approximate_unresolved
from flumecast.analysis.statistics.pairs import geometric_means, stress_of
from flumecast.analysis.statistics.result import share_of
from flumecast.arrays import Floats
from flumecast.model import Estimates, Model
from flumecast.model.inference.gaussian import by_mask

MEASURED = "measured in training, on frames that the weights had not seen"
APPROXIMATE = "approximate: this model is from an earlier release; train it again to measure them"


class UnresolvedMoments(NamedTuple):
    """With the standard errors that they have from training."""

    stress: Floats  # (pair, point)
    stress_error: Floats
    mean_error: Floats  # (component, point)


@dataclass
class Exposure:
    """The frames under one condition. All but the first two are sums of duration times the square of the speed."""

    duration: float = 0
    distance: float = 0  # duration times speed
    energy: float = 0
    without_network: float = 0
    imputed: Floats | None = None  # (input, input), times the covariance of what imputing missed


class UnresolvedTally:
    """A missing channel takes from the resolved stresses just what it adds to the error, so that is put back."""

    def __init__(self, model: Model) -> None:
        self.exposures: defaultdict[int, Exposure] = defaultdict(Exposure)  # by condition
        self._model = model

    def add(self, estimates: Estimates, durations: Floats) -> None:
        """Count these frames, each by its duration."""
        for index in np.unique(estimates.condition).tolist():
            condition = self._model.runtime.conditions[index]
            exposure = self.exposures[index]
            under = estimates.condition == index
            absent = estimates.absent[under]
            energies = durations[under] * estimates.scale[under] ** 2
            exposure.duration += float(durations[under].sum())
            exposure.distance += float(durations[under] @ estimates.scale[under])
            exposure.energy += float(energies.sum())
            exposure.without_network += float(energies @ condition.network_is_off(absent))
            lacking = absent.any(1)
            for mask, rows in by_mask(absent[lacking]):
                if exposure.imputed is None:
                    exposure.imputed = np.zeros((len(mask), len(mask)))
                missed = condition.gaussian.missing_covariance(mask)
                exposure.imputed[np.ix_(mask, mask)] += energies[lacking][rows].sum() * missed

    @property
    def origin(self) -> str:
        """Where the unresolved stresses come from."""
        return MEASURED if all(each.unresolved for each in self._model.runtime.conditions) else APPROXIMATE

    def lost_to_missing(self, index: int) -> Floats:
        """`(pair, point)`: what missing channels took from a condition's stresses, times its duration."""
        condition = self._model.runtime.conditions[index]
        exposure = self.exposures[index]
        trained = condition.unresolved or approximate_unresolved(self._model, index)
        lost = exposure.without_network * trained.network_stress
        if exposure.imputed is None:
            return lost
        gain = condition.inputs.gain
        modes = condition.decoder.modes.reshape(-1, len(self._model.components), self._model.grid.n_points)
        return lost + stress_of(gain.T @ exposure.imputed @ gain, modes)

    def lost_of_outputs(self, index: int) -> Floats:
        """`(output,)`: the same as a share of what their linear stage resolves with all channels."""
        condition = self._model.runtime.conditions[index]
        imputed = self.exposures[index].imputed
        if imputed is None or condition.output_statistics is None:
            return np.zeros(len(self._model.outputs))
        gain = condition.output_statistics.output_gain
        lost, usual = ((gain * (each @ gain)).sum(0) for each in (imputed, condition.inputs.covariance))
        return np.pad(share_of(lost, usual), (0, len(self._model.outputs) - len(lost)))

    def moments(self, extent: float) -> UnresolvedMoments:
        """`extent` is how long the interval lasts. Slower motion moves its mean, and is no part of its stresses."""
        sums = []
        duration = np.zeros(self._model.grid.n_points)
        for index, exposure in self.exposures.items():
            condition = self._model.runtime.conditions[index]
            trained = condition.unresolved or approximate_unresolved(self._model, index)
            stress = exposure.energy * trained.unresolved_stress + self.lost_to_missing(index)
            at_training_speed = extent * exposure.distance / exposure.duration
            stress = stress * geometric_means(at_training_speed / (at_training_speed + trained.unresolved_time))
            parts = stress, exposure.energy * trained.unresolved_error, exposure.distance * trained.mean_error
            sums.append([np.where(condition.decoder.fluid, part, 0) for part in parts])
            duration += exposure.duration * condition.decoder.fluid
        duration[duration == 0] = np.nan
        return UnresolvedMoments(*(np.sum(parts, 0) / duration for parts in zip(*sums, strict=True)))
