"""The limits past which the runtime distrusts a channel or the flow: what training data reaches, with a margin.

Residuals come from blocks that the covariance has not seen, as they will when live.
"""

from dataclasses import dataclass

import numpy as np

from flumecast.model.agreement import Averages, terms
from flumecast.model.arrays import Floats
from flumecast.model.gaussian import Gaussian
from flumecast.model.manifest import Memory
from flumecast.model.screening import jumps
from flumecast.model.trail import RunningSum
from flumecast_offline.estimators.ridge import folds
from flumecast_offline.fitting import Fit

REACH, LEAST_REACH = 1.5, 6.0
JUMP, JUMP_QUANTILE, LEAST_JUMP = 1.6, 0.9995, 1.0
DISAGREEMENT, LEAST_DISAGREEMENT = 1.3, 1.5
MISFIT, LEAST_MISFIT = 1.1, 0.9
QUIET = 0.05
SAMPLES_A_WINDOW, MOST_TERMS = 16, 1_000_000


@dataclass(frozen=True)
class Limits:
    """As in `Statistics`."""

    reach: Floats
    jump: Floats
    disagreement: Floats
    quiet: Floats
    misfit: Floats


def find_limits(fit: Fit, memory: Memory, step: float, resolved: bool, seed: int) -> Limits:
    """For a feed at intervals of `step`. If the signals were not `resolved`, a faster feed may be far steadier."""
    examples, signals = fit.examples, fit.examples.signals
    values = (signals.noisy(seed) - examples.centre) / examples.deviation
    stride = max(1, round(step / signals.step))
    distances = jumps(signals.t[::stride], values[::stride], step)
    distances = distances[~np.isnan(distances).any(1)]
    typical = np.quantile(distances, JUMP_QUANTILE, 0) if len(distances) else np.ptp(values, 0)
    noisy, clean, single = _averages(fit, memory, seed)
    # A short recording has not shown its extremes yet.
    caution = 1 + 1 / np.sqrt(max(1.0, len(signals.t) * signals.step / memory.settle))
    residual, overall = noisy.residual.max(0), noisy.overall.max()
    quiet = QUIET / caution**4 * clean.variance.min(0)
    if not resolved:
        residual, overall, quiet = np.quantile(single, 0.999, 0), np.quantile(single.mean(1), 0.99), 0 * residual
    return Limits(
        reach=np.maximum(REACH * np.nanmax(np.abs(values), 0), LEAST_REACH),
        jump=np.maximum(JUMP * caution * typical, LEAST_JUMP),
        disagreement=np.maximum(DISAGREEMENT * caution * residual, LEAST_DISAGREEMENT),
        quiet=np.where(np.isfinite(quiet), quiet, 0),
        misfit=np.array(max(MISFIT * caution * overall, LEAST_MISFIT)),
    )


def _averages(fit: Fit, memory: Memory, seed: int) -> tuple[Averages, Averages, Floats]:
    """The runtime's averages with probe noise and without, and the single samples' residuals."""
    examples, signals, channels = fit.examples, fit.examples.signals, len(fit.examples.centre)
    stride = max(1, int(memory.settle / signals.step / SAMPLES_A_WINDOW))
    times = signals.t[::stride][-max(200, MOST_TERMS // len(fit.extra)) :]
    inputs = examples.inputs_at(times)
    complete = ~np.isnan(inputs).any(1)
    times, inputs = (times[complete], inputs[complete]) if complete.any() else (examples.times, examples.inputs)
    noisy = inputs + examples.noise * np.random.default_rng(seed).standard_normal(inputs.shape)
    blocks, gram = folds(len(examples)), examples.inputs.T @ examples.inputs
    block_of = examples.times[[block[0] for block in blocks[1:]]].searchsorted(times, "right")
    residuals = np.empty((len(times), channels))
    for index in np.unique(block_of):
        unseen = examples.inputs[blocks[index]]
        covariance = (gram - unseen.T @ unseen) / (len(examples) - len(unseen)) + np.diag(fit.extra)
        residuals[block_of == index] = Gaussian(covariance, channels).residuals(noisy[block_of == index])
    weight, present = np.full(len(times), stride * signals.step / memory.settle), np.ones(residuals.shape, bool)
    with_noise, without = (
        Averages.of(
            RunningSum((5, channels), memory.settle).add(times, terms(own[:, :channels], residuals, present, weight))
        )
        for own in (noisy, inputs)
    )
    return with_noise, without, residuals
