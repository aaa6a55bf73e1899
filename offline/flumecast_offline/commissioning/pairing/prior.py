"""The first model's estimate of the paired frames."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Model
from flumecast_offline.commissioning.pairing.problem import PairedProblem
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.fit import Rehearsal


@dataclass(frozen=True)
class PriorEstimate:
    """The first model, for the log's units and trusted as far as the paired frames bear it out."""

    estimator: ConditionalMean
    estimates: Floats  # (frame, mode)
    without_network: Floats

    @classmethod
    def of(cls, model: Model, problem: PairedProblem) -> PriorEstimate:
        """`problem` has the model's own lags."""
        of_log = problem.of_log()
        usual = model.runtime.conditions[0].inputs
        first = ConditionalMean.exported_as(model.runtime.bundle.graph("estimator", 0))
        first = first.scaled(1, of_log.input_deviation / usual.by_input(usual.deviation))
        inputs = np.nan_to_num(of_log.inputs_at(problem.flow.times - model.manifest.lead))
        estimates = first.run(of_log, inputs)
        trust = float(np.clip(np.vdot(estimates, problem.flow.pod.coefficients) / np.vdot(estimates, estimates), 0, 1))
        return cls(first.scaled(trust), trust * estimates, trust * replace(first, networks=()).run(of_log, inputs))

    def added_to(self, of_rest: Rehearsal) -> Rehearsal:
        """The rehearsal of the whole."""
        frames = of_rest.frames
        linear = of_rest.coefficients if of_rest.without_network is None else of_rest.without_network
        return Rehearsal(frames, of_rest.coefficients + self.estimates[frames], linear + self.without_network[frames])
