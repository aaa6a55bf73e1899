"""Fits the curve that the probes' moments follow from one recorded condition to the next."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.rules import RULES
from flumecast.model.bundle.tensors import MomentCurve
from flumecast.model.inference.moments import Lines, central, with_products
from flumecast_offline.methods.fit import FOLDS, folds
from flumecast_offline.probes.signals import Signals

MOST_CHANNELS = 16  # the first so many probes: their 152 moments are about what a recording can weigh
MOST_SAMPLES = 20_000  # of a condition, evenly spread; a fast log has more, which tell nothing new
BLOCKS_A_SETTLING = 2  # averages of about a flow period, whose scatter shows how the moments wander
SHRINKAGE = 0.1  # of their variances, since few independent blocks went into their covariance
WHOLE_ERROR = 2  # of a wrong condition over that of its mean alone, in squares, as on a stall
RECORDED = slice(None, None, 2)  # among the conditions by rising value
LEAST_VARIANCE = 1e-6  # of a standardised moment, for a flow that repeats exactly


def fit_curve(conditions: Sequence[Signals], means: Sequence[Floats], settle: float) -> MomentCurve:
    """From each one's signals and mean field, by rising value. Only the recorded ones show what chance does."""
    first = conditions[0]
    columns = [column for column in range(first.values.shape[1]) if column not in first.known][:MOST_CHANNELS]
    samples = []
    blocks = []  # each condition's samples in a block
    for signals in conditions:
        stride = 1 + len(signals.t) // MOST_SAMPLES
        values = signals.noisy(seed=0)[::stride, columns]
        samples.append(values[~np.isnan(values).any(1)])
        blocks.append(settle / BLOCKS_A_SETTLING / (stride * signals.step))
    pooled = np.vstack(samples)
    centre = pooled.mean(0)
    deviation = np.where(pooled.std(0) > 0, pooled.std(0), 1)
    samples = [(values - centre) / deviation for values in samples]
    errors, distances = _left_out(samples[RECORDED], blocks[RECORDED])
    steps = np.diff(means[RECORDED], axis=0)
    return MomentCurve(
        moment_channels=np.array(columns, float),
        moment_centre=centre,
        moment_deviation=deviation,
        moments=np.vstack([_moments(values) for values in samples]),
        moment_covariance=_covariance(samples[RECORDED], blocks[RECORDED]),
        position_error=np.sqrt(np.maximum(errors, errors.mean())),
        usual_distance=distances,
        step_variance=WHOLE_ERROR * np.nanmean(np.square(steps), 1),
    )


def _left_out(samples: Sequence[Floats], blocks: Sequence[float]) -> tuple[Floats, Floats]:
    """Each condition's mean square error of position, and distance from the curve, over the span of recognition."""
    found = np.zeros((len(samples), 2))
    for fold in range(FOLDS):
        unseen = [folds(len(values))[fold] for values in samples]
        seen = [np.delete(values, rows, 0) for values, rows in zip(samples, unseen, strict=True)]
        lines = Lines.through(np.vstack([_moments(values) for values in seen]), _covariance(seen, blocks))
        for corner, (values, rows, block) in enumerate(zip(samples, unseen, blocks, strict=True)):
            span = RULES.recognition * BLOCKS_A_SETTLING * block
            stretches = np.array_split(values[rows], max(1, round(len(rows) / span)))
            nearest = lines.nearest(np.vstack([_moments(stretch) for stretch in stretches]))
            share = len(stretches[0]) / span  # variances fall as the time of an average grows
            found[corner] += share * np.mean([(nearest.position - corner) ** 2, nearest.distance], 1) / FOLDS
    return found[:, 0], found[:, 1]


def _moments(values: Floats) -> Floats:
    return central(with_products(values).mean(0, keepdims=True), values.shape[1])


def _covariance(samples: Sequence[Floats], blocks: Sequence[float]) -> Floats:
    """Of the moments of a block, about those of its condition."""
    averages = []
    for values, block in zip(samples, blocks, strict=True):
        terms = with_products(values - values.mean(0))
        terms -= terms.mean(0)
        count = int(np.clip(len(terms) / block, 2, len(terms)))
        averages += [piece.mean(0) for piece in np.array_split(terms, count)]
    covariance = np.cov(np.transpose(averages))
    return np.asarray(covariance + np.diag(SHRINKAGE * covariance.diagonal() + LEAST_VARIANCE))
