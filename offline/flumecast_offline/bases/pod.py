"""Proper orthogonal decomposition: the basis that needs the fewest modes, and the default.

Few frames are solved exactly, by the method of snapshots. Many frames start from the temporal modes of a sample of the
points, and two passes over the snapshots refine those.
"""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import cut, span

EXACT_FRAMES, EXACT_WORK = 2500, 1e11
SAMPLED_POINTS_A_MODE, FEWEST_SAMPLED_POINTS = 3, 600
MODES_A_NEW_ONE = 3
EPSILON = float(np.finfo(np.float32).eps)


def pod(snapshots: Snapshots, frames: int, rank: int, seed: int = 0) -> Basis:
    """At least `rank` modes of the first `frames` frames, or all they have if that is fewer."""
    rows, rank = range(frames), rank + max(10, rank // 4)
    mean, variance = snapshots.moments(rows)
    if not variance.any():
        raise FlumecastError("The field is the same in every frame, so there is nothing to learn: it has 0 modes.")
    if _is_exact(snapshots, frames, rank):
        temporal = _leading(snapshots.gram(rows, mean), rank, _noise_floor(mean, variance, frames))
    else:
        _, sample, weights = _sample(snapshots, rows, mean, variance, SAMPLED_POINTS_A_MODE * rank, seed)
        temporal = _temporal_modes(sample, weights, rank, _noise_floor(mean, variance, frames))
        del sample
    if not temporal.size:
        raise FlumecastError("The field varies by no more than rounding, so there is nothing to learn: it has 0 modes.")
    spatial = snapshots.combine(rows, mean, temporal)
    return _diagonalise(mean, variance, spatial, snapshots.project(rows, mean, spatial))


def extended(known: Basis, snapshots: Snapshots, rank: int) -> Basis:
    """The POD of all frames, given that of the first ones; where they are many, at a fraction of the cost."""
    old, rest = len(known.coefficients), range(len(known.coefficients), len(snapshots))
    if _is_exact(snapshots, old, len(known)):
        return pod(snapshots, len(snapshots), rank)
    rest_mean, rest_variance = snapshots.moments(rest)
    share = np.float32(len(rest) / len(snapshots))
    shift = share * (rest_mean - known.mean)
    mean = known.mean + shift
    variance = (1 - share) * (known.variance + shift**2) + share * (rest_variance + (rest_mean - mean) ** 2)
    # The new frames' own directions join the known modes.
    seen = snapshots.project(rest, mean, known.modes)
    cells, sample, weights = _sample(snapshots, rest, mean, variance, SAMPLED_POINTS_A_MODE * len(known) // 2, 0)
    sample -= seen @ known.modes[:, cells]
    temporal = _temporal_modes(sample, weights, len(known) // MODES_A_NEW_ONE, _noise_floor(mean, variance, len(rest)))
    fresh = snapshots.combine(rest, mean, temporal)
    fresh -= (fresh @ known.modes.T) @ known.modes
    on_known = np.vstack((known.coefficients - known.modes @ shift, seen))
    projections = np.hstack((on_known, snapshots.project(range(len(snapshots)), mean, fresh)))
    return _diagonalise(mean, variance, np.vstack((known.modes, fresh)), projections)


def _is_exact(snapshots: Snapshots, frames: int, rank: int) -> bool:
    return frames <= 2 * rank or (frames <= EXACT_FRAMES and frames**2 * snapshots.values.columns <= EXACT_WORK)


def _noise_floor(mean: Floats, variance: Floats, frames: int) -> float:
    """The singular value that rounding to float32 alone would reach."""
    size = np.sqrt(np.mean(np.square(mean, dtype=np.float64) + variance))
    return float(2 * EPSILON * size * (np.sqrt(frames) + np.sqrt(len(mean))))


def _leading(gram: Floats, rank: int, floor: float) -> Floats:
    """Eigenvectors over their singular values, for the largest that stand above rounding."""
    energy, vectors = np.linalg.eigh(gram)
    keep = np.flatnonzero(energy > max(floor**2, (10 * EPSILON) ** 2 * energy[-1]))[::-1][:rank]
    scaled: Floats = vectors[:, keep] / np.sqrt(energy[keep])
    return scaled


def _sample(
    snapshots: Snapshots, rows: range, mean: Floats, variance: Floats, count: int, seed: int
) -> tuple[Ints, Floats, Floats]:
    """About `count` cells, their fluctuations `(frame, cell)`, and the weights that make them stand for all cells."""
    count, cells = max(count, FEWEST_SAMPLED_POINTS), np.flatnonzero(variance)
    chance = np.ones(len(cells))
    if len(cells) > count:
        # Evenly through the cumulative deviation: lively regions get more points, and none are bunched.
        weight = np.sqrt(variance[cells], dtype=np.float64)
        chance = count * weight / weight.sum()
        draws = np.arange(count - 1) + np.random.default_rng(seed).random(count - 1)
        picked = np.unique(chance.cumsum().searchsorted(draws))
        cells, chance = cells[picked], np.minimum(chance[picked], 1)
    sample = snapshots.columns(rows, cells)
    sample -= mean[cells]
    return cells, sample, (chance**-0.5).astype(np.float32)


def _temporal_modes(sample: Floats, weights: Floats, rank: int, floor: float) -> Floats:
    gram = np.zeros((len(weights), len(weights)))
    for piece in cut(range(len(sample)), 2048):
        block = sample[span(piece)] * weights.astype(np.float64)
        gram += block.T @ block
    return sample @ (weights[:, None] * _leading(gram, rank, floor)).astype(np.float32)


def _diagonalise(mean: Floats, variance: Floats, spatial: Floats, projections: Floats) -> Basis:
    """The POD within the span of `spatial`, which is nearly orthogonal and is overwritten."""
    gram = (spatial @ spatial.T).astype(np.float64)
    norms = np.sqrt(gram.diagonal())
    whitening = _leading(gram / np.outer(norms, norms), len(gram), 1e-2) / norms[:, None]
    coefficients = projections @ whitening
    rotation = np.linalg.eigh(coefficients.T @ coefficients)[1][:, ::-1]
    turn = (whitening @ rotation).T.astype(np.float32)
    modes = spatial[: len(turn)]
    for strip in cut(range(spatial.shape[1]), 8192):
        modes[:, span(strip)] = turn @ spatial[:, span(strip)]
    signs = np.where(modes.max(1) >= -modes.min(1), 1, -1).astype(np.float32)
    modes *= signs[:, None]
    return Basis(mean, variance, modes, (coefficients @ rotation).astype(np.float32) * signs)
