"""What a method is given for one condition, and what it gives back."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model import Channel
from flumecast_offline.bases.basis import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.estimator import Estimator
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.signals import PRESENT, Signals

FOLDS = 5  # each fit keeps four fifths of the frames, so its error is close to that of the whole
LEAST_PENALTY = 1e-5  # of an input's variance: keeps the covariance of noiseless probes invertible
REHEARSED_FRAMES = 400  # enough to know each point's error variance to a tenth


@dataclass(frozen=True)
class Penalty:
    """Extra variance for every input: `weight` on the newest, and `1 + ageing` times that on the oldest lag."""

    weight: float = LEAST_PENALTY
    ageing: float = 0

    def variance(self, examples: Examples, columns: Ints | slice = slice(None)) -> Floats:
        """With the probes' noise: what joins the diagonal of the inputs' covariance."""
        age = np.repeat(examples.lags, examples.n_channels)[columns]
        return np.asarray(examples.noise[columns] ** 2 + self.weight * (1 + self.ageing * age / (age[-1] or 1)))


@dataclass(frozen=True)
class Problem:
    """What is fixed before any weights are fitted."""

    flow: Flow
    channels: tuple[Channel, ...]  # the sensing ones
    signals: Signals
    lags: Floats
    penalty: Penalty

    @classmethod
    def without_history(cls, flow: Flow, channels: tuple[Channel, ...], signals: Signals) -> Problem:
        return cls(flow, channels, signals, PRESENT, Penalty())

    def examples(self, basis: Basis, lead: float) -> Examples:
        """For the frames that `basis` has coefficients of."""
        return Examples.of(self.signals, self.flow.times[: len(basis.coefficients)], self.lags, lead)


@dataclass(frozen=True)
class Fit:
    """One condition's estimator, with what it was fitted to."""

    basis: Basis
    examples: Examples
    noise_variance: Floats  # (input,), what joins the diagonal of the inputs' covariance
    estimator: Estimator

    @property
    def targets(self) -> Floats:
        """The examples' true coefficients."""
        return self.basis.coefficients[self.examples.frames]


@dataclass(frozen=True)
class Rehearsal:
    """Estimates of fitted frames from noisy probes, by weights that had not seen them where the method allows."""

    frames: Ints
    coefficients: Floats  # (frame, mode)
    without_network: Floats | None = None  # if there is one that can be switched off


def covariance(inputs: Floats, noise_variance: Floats) -> Floats:
    """Of standardised `inputs` `(example, input)`, as the live probes will give them."""
    return inputs.T @ inputs / len(inputs) + np.diag(noise_variance)


def folds(count: int) -> list[Ints]:
    """Blocks in time, as neighbouring frames are too alike to check each other."""
    return np.array_split(np.arange(count), FOLDS)


def spread_rows(total: int, count: int) -> Ints:
    """Up to `count` of `total` rows, evenly spread."""
    return np.unique(np.linspace(0, total - 1, count).astype(int))
