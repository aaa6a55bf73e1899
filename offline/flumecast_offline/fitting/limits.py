"""The limits past which the runtime distrusts a channel or the flow: what training data reaches, with a margin."""

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.bundle.tensors import AlarmLimits
from flumecast.model.inference.gaussian import Gaussian
from flumecast.model.trust.averages import strangeness
from flumecast.model.trust.screening import jumps
from flumecast_offline.fitting.healthy import MOST_VALUES, healthy_figures
from flumecast_offline.methods.fit import Fit, folds

# Limits are in a channel's standard deviations. Each `LEAST` keeps a regular flow from setting a hair trigger.
REACH = 1.5  # over the furthest value seen
LEAST_REACH = 6.0
JUMP = 1.6  # over the jump at
JUMP_QUANTILE = 0.9995  # this quantile, since the very largest may be a spurious vector
LEAST_JUMP = 1.0
LEAST_DISAGREEMENT = 1.5
LEAST_MISFIT = 1.0
LEAST_STRANGENESS = 1.5
QUIET = 0.05  # of the least variance seen in a settling time

HEADROOM = 1.1  # turbulence has long tails: a new run will pass the largest value seen
MARGIN = 0.3  # further past it, in the standard deviations of what was seen
SHORT_MARGIN = 4.0  # and this much more, times the doubt of a short recording
LEAST_SCATTER = 0.1  # of its mean, for that standard deviation
# Shares of the rules' largest residual: a limit at that cap could never be passed.
MOST_DISAGREEMENT = 0.8
MOST_SINGLE_RESIDUAL = 0.6

LEAST_FILLED = 0.4  # of the windows; short bursts fill fewer, and show nothing of what lasts a settling time
FEWEST_WINDOWS = 5  # settling times, one for each block of the validation, to know a signature at all
SHRINKAGE = 0.1  # of a signature's variances, since few independent windows went into their covariance
SIGNATURE_FLOOR = 0.03  # joins their deviations, for a flow that repeats exactly
STEADY_LATITUDE = 10.0  # joins that of a steady channel's log r.m.s., which is its probe's noise and may be anything


def find_limits(fit: Fit, memory: Memory, step: float, resolved: bool, seed: int) -> AlarmLimits:
    """For a feed at intervals of `step`. If the signals were not `resolved`, a faster feed may be far steadier."""
    examples = fit.examples
    signals = examples.signals
    values = (signals.noisy(seed) - examples.centre) / examples.deviation
    healthy = healthy_figures(fit, memory, seed)
    doubt = 1 / np.sqrt(max(1.0, len(signals.t) * signals.step / memory.settle))  # it has not shown its extremes yet
    is_filled = np.isfinite(np.delete(healthy.noisy.variance, signals.known, 1))
    resolved = resolved and float(is_filled.mean()) >= LEAST_FILLED

    if resolved:
        disagreement = _beyond(healthy.noisy.residual, doubt)
        misfit = _beyond(healthy.noisy.overall, doubt)
        quiet = QUIET / (1 + doubt) ** 4 * healthy.noiseless.variance.min(0)
    else:
        # A fast feed can hold one frame's residual for a whole settling time.
        residuals = np.minimum(healthy.single_residuals, MOST_SINGLE_RESIDUAL * RULES.largest_residual)
        disagreement = _beyond(residuals, doubt)
        misfit = _beyond(np.delete(residuals, signals.known, 1).mean(1), doubt)
        quiet = np.zeros(examples.n_channels)
    signatures = healthy.noisy.signature(RULES)
    is_known = np.isin(np.arange(signatures.shape[1] // 2), signals.known)
    signatures[:, np.tile(is_known, 2)] = 0  # an input may do as it likes, and the runtime leaves it out
    signature, signature_covariance, strangest = _signature(signatures, resolved, examples.steady)
    large_jump = _large_jump(signals.t, values, step, stride=max(1, round(step / signals.step)))
    return AlarmLimits(
        reach=np.maximum(REACH * np.nanmax(np.abs(values), 0), LEAST_REACH),
        jump=np.maximum(JUMP * (1 + doubt) * large_jump, LEAST_JUMP),
        disagreement=np.clip(disagreement, LEAST_DISAGREEMENT, MOST_DISAGREEMENT * RULES.largest_residual),
        quiet=np.where(np.isfinite(quiet), quiet, 0),
        misfit=np.array(max(float(misfit), LEAST_MISFIT)),
        signature=signature,
        signature_covariance=signature_covariance,
        strangeness=np.array(max(HEADROOM * strangest * (1 + doubt), LEAST_STRANGENESS)),
        steady=examples.steady.astype(float),
    )


def _beyond(seen: Floats, doubt: float) -> Floats:
    scatter = np.maximum(seen.std(0), LEAST_SCATTER * seen.mean(0))
    return np.asarray(HEADROOM * seen.max(0) + (MARGIN + SHORT_MARGIN * doubt) * scatter)


def _large_jump(t: Floats, values: Floats, step: float, stride: int) -> Floats:
    """Of each channel, between samples `stride` apart; its whole range if there are no such samples."""
    recent = slice(-MOST_VALUES // values.shape[1], None)
    distances = jumps(t[::stride][recent], values[::stride][recent], step, RULES)
    distances = distances[~np.isnan(distances).any(1)]
    return np.asarray(np.quantile(distances, JUMP_QUANTILE, 0) if len(distances) else np.ptp(values, 0))


def _signature(signatures: Floats, resolved: bool, steady: Bools) -> tuple[Floats, Floats, float]:
    """The usual signature, its covariance, and the greatest strangeness seen; inf if the data is too short to say."""
    signatures = signatures[np.isfinite(signatures).all(1)]
    if not resolved or len(signatures) < FEWEST_WINDOWS * RULES.samples_a_window:
        return np.zeros(signatures.shape[1]), np.eye(signatures.shape[1]), np.inf
    strangest = 0.0
    for fold in folds(len(signatures)):
        centre, covariance = _usual(np.delete(signatures, fold, 0), steady)
        strangest = float(strangeness(signatures[fold], centre, Gaussian(covariance)).max(initial=strangest))
    return *_usual(signatures, steady), strangest


def _usual(signatures: Floats, steady: Bools) -> tuple[Floats, Floats]:
    covariance = np.cov(signatures.T)
    steady = steady[: RULES.signature_channels]
    latitude = np.concatenate((np.zeros(len(steady)), STEADY_LATITUDE * steady))
    return signatures.mean(0), covariance + np.diag(
        SHRINKAGE * covariance.diagonal() + SIGNATURE_FLOOR**2 + latitude**2
    )
