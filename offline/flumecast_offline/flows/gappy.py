"""Filling holes by iterated gappy POD. Some measured values are hidden too, and their error chooses the rank."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.pod import pod
from flumecast_offline.data.passes import each
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import TILE_ROWS, Tiles, cut, span

FIRST_RANK, LAST_RANK, MOST_ROUNDS = 4, 128, 24
HIDDEN_FRAMES, HIDDEN_SHARE = 24, 0.02
NEGLIGIBLE = 2e-5  # of the flow's energy: a round that gains less is the last
FRUITLESS_ROUNDS = 2


def fill_with_means(snapshots: Snapshots, holes: Tiles, frames: int) -> None:
    """Each hole takes the mean of that value's measurements in the first `frames`."""
    list(each(_fill_means, snapshots.values.strips, snapshots, holes, frames, doing="Filling holes"))


def fill_by_pod(snapshots: Snapshots, holes: Tiles, frames: int, hole_share: float, seed: int) -> int:
    """Refine the filled holes of all frames with modes of the first `frames`; returns the rank that served best."""
    random = np.random.default_rng(seed)
    rows = [range(row, row + 1) for row in np.unique(np.linspace(0, frames - 1, HIDDEN_FRAMES).astype(int))]
    truth = np.vstack([snapshots.values.read_rows(row) for row in rows])
    real_holes = np.vstack([holes.read_rows(row) for row in rows])
    hidden = (random.random(truth.shape, np.float32) < HIDDEN_SHARE) & ~real_holes & snapshots.fluid
    mean = snapshots.moments(range(frames))[0]
    for row, values, mask, real in zip(rows, truth, hidden, real_holes, strict=True):
        snapshots.values.write_rows(row, np.where(mask, mean, values)[None])
        holes.write_rows(row, (mask | real)[None])

    rank, best_rank, best_error, fruitless = FIRST_RANK, FIRST_RANK, np.inf, 0
    for _ in range(MOST_ROUNDS):
        basis = pod(snapshots, frames, rank, seed).first(rank)
        fitted = mean + basis.coefficients[[row.start for row in rows]] @ basis.modes
        error = np.square(fitted - truth)[hidden].sum() / max(1, hidden.sum()) / basis.variance[snapshots.fluid].mean()
        gain, mean = best_error - error, basis.mean
        if gain > 0:
            _refill(snapshots, holes, basis)
            best_rank, best_error = len(basis), error
        fruitless = 0 if gain * hole_share > NEGLIGIBLE else fruitless + 1
        if fruitless >= (FRUITLESS_ROUNDS if gain <= 0 else 1):
            break
        rank = min(2 * rank, LAST_RANK, frames // 2) if gain > 0 else best_rank

    for row, values, mask, real in zip(rows, truth, hidden, real_holes, strict=True):
        snapshots.values.write_rows(row, np.where(mask, values, snapshots.values.read_rows(row)))
        holes.write_rows(row, real[None])
    return best_rank


def _fill_means(strip: range, snapshots: Snapshots, holes: Tiles, frames: int) -> None:
    total, count = np.zeros(len(strip)), np.zeros(len(strip))
    for rows in cut(range(frames), TILE_ROWS):
        tile, missing = snapshots.tile(rows, strip), holes.read(rows, strip)
        np.putmask(tile, missing, 0)
        total, count = total + tile.sum(0, np.float64), count + len(rows) - missing.sum(0, np.int32)
    mean = (total / np.maximum(count, 1)).astype(np.float32)
    for rows in cut(range(len(snapshots)), TILE_ROWS):
        _patch(snapshots, rows, strip, where := np.flatnonzero(holes.read(rows, strip)), mean[where % len(strip)])


def _refill(snapshots: Snapshots, holes: Tiles, basis: Basis) -> None:
    later = range(len(basis.coefficients), len(snapshots))
    coefficients = np.vstack(
        (basis.coefficients, *([snapshots.project(later, basis.mean, basis.modes)] if later else []))
    )
    list(each(_fill_fitted, snapshots.values.strips, snapshots, holes, basis, coefficients, doing="Filling holes"))


def _fill_fitted(strip: range, snapshots: Snapshots, holes: Tiles, basis: Basis, coefficients: Floats) -> None:
    for rows in cut(range(len(snapshots)), TILE_ROWS):
        if len(where := np.flatnonzero(holes.read(rows, strip))):
            fitted = (coefficients[span(rows)] @ basis.modes[:, span(strip)]).take(where)
            _patch(snapshots, rows, strip, where, fitted + basis.mean[span(strip)][where % len(strip)])


def _patch(snapshots: Snapshots, rows: range, strip: range, where: Ints, values: Floats) -> None:
    if len(where):
        tile = snapshots.values.read(rows, strip)
        tile.put(where, values)
        snapshots.values.write(rows, strip, tile)
