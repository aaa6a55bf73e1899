"""What the runtime's tests find in the training signals, which are healthy by definition.

Residuals come from blocks that the covariance has not seen, as they will when live.
"""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.residuals import ChannelResiduals
from flumecast.model.inference.trail import RunningSum
from flumecast.model.trust.averages import N_TERMS, Averages, frame_terms
from flumecast_offline.methods.fit import Fit, folds

MOST_VALUES = 600_000  # samples times inputs, from the end of the signals: bounds the time for a long log
FEWEST_SAMPLES = 200  # however many inputs there are: a dozen settling times
LONGEST_GAP = 0.25  # of the settling time; after a longer one, a window starts afresh


@dataclass(frozen=True)
class HealthyFigures:
    noisy: Averages
    noiseless: Averages  # the live probes may be quieter than was stated
    single_residuals: Floats  # (sample, channel), with noise


def healthy_figures(fit: Fit, memory: Memory, seed: int) -> HealthyFigures:
    """At the slowest rate that counts in full."""
    examples = fit.examples
    signals = examples.signals
    stride = max(1, int(memory.settle / signals.step / RULES.samples_a_window))
    times = signals.t[::stride][-max(FEWEST_SAMPLES, MOST_VALUES // len(fit.noise_variance)) :]
    inputs = examples.inputs_at(times)
    complete = ~np.isnan(inputs).any(1)
    times = times[complete] if complete.any() else examples.times
    inputs = inputs[complete] if complete.any() else examples.inputs
    noisy = examples.with_noise(inputs, seed)
    residuals = _unseen_residuals(fit, times, noisy)

    # A sample also stands for those that a short gap cost, or no window would fill. A live feed has no such gaps.
    intervals = np.diff(times, prepend=-np.inf)
    weight = np.where(intervals < LONGEST_GAP * memory.settle, intervals, stride * signals.step) / memory.settle
    present = np.ones(residuals.shape, bool)
    present[:, signals.known] = False

    def averages(windows: Floats) -> Averages:
        terms = frame_terms(windows[:, : examples.n_channels], residuals, residuals, present, weight, RULES)
        sums = RunningSum((N_TERMS, examples.n_channels), memory.settle, examples.signals.step)
        return Averages.of(sums.add(times, terms), RULES)

    return HealthyFigures(noisy=averages(noisy), noiseless=averages(inputs), single_residuals=residuals * present)


def _unseen_residuals(fit: Fit, times: Floats, inputs: Floats) -> Floats:
    examples = fit.examples
    blocks = folds(len(examples))
    gram = examples.inputs.T @ examples.inputs
    block_of = examples.times[[block[0] for block in blocks[1:]]].searchsorted(times, "right")
    residuals = np.empty((len(times), examples.n_channels))
    for index in np.unique(block_of):
        unseen = examples.inputs[blocks[index]]
        covariance = (gram - unseen.T @ unseen) / (len(examples) - len(unseen)) + np.diag(fit.noise_variance)
        measure = ChannelResiduals(np.linalg.inv(covariance), examples.n_channels, RULES.residual_floor)
        residuals[block_of == index], _ = measure(inputs[block_of == index])
    return residuals
