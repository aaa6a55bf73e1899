"""One condition's outputs: their estimator, and a band that holds 95% of its errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.tensors import OutputStatistics
from flumecast_offline.evaluation.scoring import band_factor
from flumecast_offline.fitting.responsive.fitting import Responsive
from flumecast_offline.methods.auto.estimator import NETWORK_TOLERANCE
from flumecast_offline.methods.auto.outputs import OutputModel
from flumecast_offline.methods.fit import Fit, Problem
from flumecast_offline.probes.examples import Examples
from flumecast_offline.recipe import Recipe

BAND_DOUBT = 1.0  # over the root of the frames tried: one number a frame says less of its tail than a field does
LEAST_ERROR = 1e-6  # of an output's size: float32 gives no less


@dataclass(frozen=True)
class FittedOutputs:
    model: OutputModel
    misses: Floats  # (frame, output) of unseen frames, each over the widening of its frame
    network_gain: Floats  # (output,), the mean square error without the network over that with it

    @classmethod
    def of(cls, problem: Problem, fit: Fit, responsive: Responsive, recipe: Recipe) -> Self | None:
        """From the same windows as the field's `fit`. None if the flow has no outputs."""
        if problem.flow.outputs is None:
            return None
        model, misses = OutputModel.settled(fit.examples, problem.flow.outputs, recipe)
        widening = responsive.widening(fit, misses.frames, recipe.seed)
        network_gain = np.square(misses.linear).sum(0) / (np.square(misses.final).sum(0) + np.finfo(float).tiny)
        return cls(model, misses.final / widening[:, None], network_gain)

    def refitted(self, problem: Problem, fit: Fit, recipe: Recipe, more_misses: Floats | None = None) -> Self:
        """To the frames of a final `fit`. The band counts `more_misses` too, those of the held-out frames."""
        assert problem.flow.outputs
        misses = self.misses if more_misses is None else np.vstack((self.misses, more_misses))
        return replace(self, model=self.model.refitted(fit.examples, problem.flow.outputs, recipe), misses=misses)

    def statistics(self, examples: Examples) -> OutputStatistics:
        """For the `examples` that it was fitted to."""
        deviation = np.array([band_factor(np.abs(column)) for column in self.misses.T])
        deviation *= 1 + BAND_DOUBT / len(self.misses) ** 0.5
        variance = np.maximum(deviation, LEAST_ERROR * np.abs(self.model.mean)) ** 2
        return OutputStatistics(
            output_mean=self.model.mean,
            output_variance=variance,
            output_network_variance=variance * np.maximum(self.network_gain - 1, 0),
            output_network_tolerance=np.array(NETWORK_TOLERANCE),
            output_gain=examples.input_deviation[:, None] * self.model.estimator.matrix,
        )
