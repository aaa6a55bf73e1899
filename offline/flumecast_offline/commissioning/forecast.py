"""What a rig's error will be, worked out with the linear stage on the flow that the bundle keeps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto import ridge
from flumecast_offline.methods.fit import Penalty, spread_rows
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.surroundings import Surroundings

MOST_FRAMES = 2000  # their neighbours in time tell the same
COMPARED_FRAMES = 300  # for the difference between two rigs, which scatters far less


class ErrorForecast:
    """For the linear stage that is fitted to `signals`, with these lags."""

    def __init__(self, flow: Flow, signals: Signals, lags: Floats, penalty: Penalty, lead: float) -> None:
        self._flow = flow
        rows = spread_rows(len(flow.times), MOST_FRAMES)
        self._examples = examples = Examples.of(signals, flow.times[rows], lags, lead)
        self._targets = flow.pod.coefficients[rows][examples.frames].astype(np.float64)
        self._noise_variance = penalty.variance(examples)
        self._gain = ridge.solve(examples.inputs, self._targets, self._noise_variance)
        self._compared = spread_rows(len(examples), COMPARED_FRAMES)

    def misses(self) -> Floats:
        """`(frame, mode)`, of estimates that have not seen their frames."""
        inputs = self._examples.inputs
        noisy = self._examples.with_noise(inputs, seed=0)
        return ridge.out_of_fold(inputs, self._targets, self._noise_variance, noisy) - self._targets

    def square_error(self) -> float:
        """Of a whole field."""
        basis = self._flow.pod
        return float(np.square(self.misses()).sum(1).mean() + basis.variance.sum() - basis.coefficients.var(0).sum())

    def changes(self, signals: Signals) -> Floats:
        """`(frame, mode)`: what the estimates gain if the probes really read these `signals`."""
        examples = self._examples
        inputs = replace(examples, signals=signals).inputs_at(examples.times[self._compared])
        return np.asarray(np.nan_to_num(inputs - examples.inputs[self._compared]) @ self._gain)

    def probe_changes(self, surroundings: Surroundings, channels: Sequence[Channel], probe: int) -> Floats:
        """The same for `channels`, which differ from those that it was fitted to in one probe only."""
        return self.changes(surroundings.with_probe(self._examples.signals, channels, probe))


def variance_map(flow: Flow, errors: Floats) -> Floats:
    """`(value,)`: the mean square of the fields whose coefficients are `errors` `(frame, mode)`."""
    modes = flow.pod.modes
    covariance = (errors.T @ errors / len(errors)).astype(np.float32)
    return np.asarray(np.einsum("kv,kv->v", covariance @ modes, modes))
