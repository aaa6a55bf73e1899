"""The limits past which the runtime distrusts a channel or the flow: what training data reaches, with a margin.

Residuals come from blocks that the covariance has not seen, as they will when live.
"""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.gaussian import Gaussian
from flumecast.model.inference.residuals import ChannelResiduals
from flumecast.model.inference.trail import RunningSum
from flumecast.model.trust.averages import N_TERMS, Averages, frame_terms, strangeness
from flumecast.model.trust.screening import jumps
from flumecast_offline.fitting.condition import Fit
from flumecast_offline.methods.auto.ridge import folds

REACH, LEAST_REACH = 1.5, 6.0
JUMP, JUMP_QUANTILE, LEAST_JUMP = 1.6, 0.9995, 1.0
HEADROOM = 1.1  # turbulence has long tails: a new run will pass the largest value seen
MARGIN, SHORT_MARGIN, LEAST_SCATTER = 0.3, 4.0, 0.1  # past the largest value seen, in standard deviations
LEAST_DISAGREEMENT, LEAST_MISFIT, LEAST_STRANGENESS = 1.5, 1.0, 1.5
SHRINKAGE, SIGNATURE_FLOOR, FEWEST_WINDOWS = 0.1, 0.03, 5
QUIET = 0.05
MOST_TERMS = 600_000


@dataclass(frozen=True)
class Limits:
    """As in `Statistics`."""

    reach: Floats
    jump: Floats
    disagreement: Floats
    quiet: Floats
    misfit: Floats
    signature: Floats
    signature_covariance: Floats
    strangeness: Floats


def find_limits(fit: Fit, memory: Memory, step: float, resolved: bool, seed: int) -> Limits:
    """For a feed at intervals of `step`. If the signals were not `resolved`, a faster feed may be far steadier."""
    examples, signals = fit.examples, fit.examples.signals
    values = (signals.noisy(seed) - examples.centre) / examples.deviation
    stride = max(1, round(step / signals.step))
    recent = slice(-MOST_TERMS // values.shape[1], None)
    distances = jumps(signals.t[::stride][recent], values[::stride][recent], step, RULES)
    distances = distances[~np.isnan(distances).any(1)]
    typical = np.quantile(distances, JUMP_QUANTILE, 0) if len(distances) else np.ptp(values, 0)
    noisy, clean, single = _averages(fit, memory, seed)
    # A short recording has not shown its extremes yet.
    doubt = 1 / np.sqrt(max(1.0, len(signals.t) * signals.step / memory.settle))

    def beyond(seen: Floats) -> Floats:
        return np.asarray(
            HEADROOM * seen.max(0)
            + (MARGIN + SHORT_MARGIN * doubt) * np.maximum(seen.std(0), LEAST_SCATTER * seen.mean(0))
        )

    centre, covariance, strange = _signature(noisy.signature(RULES), resolved)
    residual, overall, quiet = (
        beyond(noisy.residual),
        beyond(noisy.overall),
        QUIET / (1 + doubt) ** 4 * clean.variance.min(0),
    )
    if not resolved:
        single = np.minimum(single, 0.6 * RULES.largest_residual)
        residual, overall, quiet = beyond(single), beyond(single.mean(1)), 0 * residual
    return Limits(
        reach=np.maximum(REACH * np.nanmax(np.abs(values), 0), LEAST_REACH),
        jump=np.maximum(JUMP * (1 + doubt) * typical, LEAST_JUMP),
        disagreement=np.clip(residual, LEAST_DISAGREEMENT, 0.8 * RULES.largest_residual),
        quiet=np.where(np.isfinite(quiet), quiet, 0),
        misfit=np.array(max(float(overall), LEAST_MISFIT)),
        signature=centre,
        signature_covariance=covariance,
        strangeness=np.array(max(HEADROOM * strange * (1 + doubt), LEAST_STRANGENESS)),
    )


def _signature(signatures: Floats, resolved: bool) -> tuple[Floats, Floats, float]:
    """The usual signature, its covariance, and the greatest strangeness seen; inf if the data is too short to say."""
    signatures = signatures[np.isfinite(signatures).all(1)]
    if not resolved or len(signatures) < FEWEST_WINDOWS * RULES.samples_a_window:
        return np.zeros(signatures.shape[1]), np.eye(signatures.shape[1]), np.inf
    unseen = [(signatures[fold], *_usual(np.delete(signatures, fold, 0))) for fold in folds(len(signatures))]
    return *_usual(signatures), max(strangeness(own, mean, Gaussian(spread)).max() for own, mean, spread in unseen)


def _usual(signatures: Floats) -> tuple[Floats, Floats]:
    covariance = np.cov(signatures.T)
    return signatures.mean(0), covariance + np.diag(SHRINKAGE * covariance.diagonal() + SIGNATURE_FLOOR**2)


def _averages(fit: Fit, memory: Memory, seed: int) -> tuple[Averages, Averages, Floats]:
    """The runtime's averages with probe noise and without, and the single samples' residuals."""
    examples, signals, channels = fit.examples, fit.examples.signals, len(fit.examples.centre)
    stride = max(1, int(memory.settle / signals.step / RULES.samples_a_window))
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
        residuals[block_of == index] = ChannelResiduals(np.linalg.inv(covariance), channels, RULES.residual_floor)(
            noisy[block_of == index]
        )[0]
    weight, present = np.full(len(times), stride * signals.step / memory.settle), np.ones(residuals.shape, bool)
    with_noise, without = (
        Averages.of(
            RunningSum((N_TERMS, channels), memory.settle).add(
                times, frame_terms(own[:, :channels], residuals, residuals, present, weight, RULES)
            ),
            RULES,
        )
        for own in (noisy, inputs)
    )
    return with_noise, without, residuals
