"""Filling holes by iterated gappy POD. Some measured values are hidden too, and their error chooses the rank."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.pod import pod
from flumecast_offline.data.passes import run_each
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import TILE_ROWS, Tiles, cut, span

FIRST_RANK = 4  # low, since the first modes are fitted to holes that hold only means; it doubles while that helps
LAST_RANK = 128  # with the rounds, this bounds the time: each round is one POD
MOST_ROUNDS = 24
HIDDEN_FRAMES = 24  # spread over the fitted ones, and held in memory
HIDDEN_SHARE = 0.02  # of their values: few, so that hiding them hardly changes the modes
NEGLIGIBLE = 2e-5  # of the flow's energy: a round that gains less is the last
FAILED_ROUNDS = 2  # in a row, to stop: after the first, the best rank so far is tried again


def fill_with_means(snapshots: Snapshots, holes: Tiles, frames: int) -> None:
    """Each hole takes the mean of that value's measurements in the first `frames`."""
    run_each(_fill_means, snapshots.values.strips, snapshots, holes, frames, doing="Filling holes")


def fill_by_pod(snapshots: Snapshots, holes: Tiles, *, frames: int, hole_share: float, seed: int) -> int:
    """Refine the filled holes of all frames with modes of the first `frames`; returns the rank that served best."""
    hidden = _HiddenValues(snapshots, holes, frames, seed)
    mean, _ = snapshots.moments(range(frames))
    hidden.hide(mean)
    rank = best_rank = FIRST_RANK
    best_error = np.inf
    failed_rounds = 0
    for _ in range(MOST_ROUNDS):
        basis = pod(snapshots, frames, rank, seed).first(rank)
        error = hidden.error(mean, basis)
        mean = basis.mean
        gain = best_error - error
        if gain > 0:
            _refill(snapshots, holes, basis)
            best_rank = len(basis)
            best_error = error
            if gain * hole_share <= NEGLIGIBLE:
                break
            failed_rounds = 0
            rank = min(2 * rank, LAST_RANK, frames // 2)
        else:
            failed_rounds += 1
            if failed_rounds == FAILED_ROUNDS:
                break
            rank = best_rank
    hidden.restore()
    return best_rank


class _HiddenValues:
    """Measured values that are treated as holes for a while, so that the filling can be scored."""

    def __init__(self, snapshots: Snapshots, holes: Tiles, frames: int, seed: int) -> None:
        self._snapshots = snapshots
        self._holes = holes
        self._frames = np.unique(np.linspace(0, frames - 1, HIDDEN_FRAMES).astype(int))
        self._rows = [range(frame, frame + 1) for frame in self._frames]
        self._truth = np.vstack([snapshots.values.read_rows(row) for row in self._rows])
        self._real_holes = np.vstack([holes.read_rows(row) for row in self._rows])
        drawn = np.random.default_rng(seed).random(self._truth.shape, np.float32) < HIDDEN_SHARE
        self._hidden = drawn & ~self._real_holes & snapshots.fluid

    def hide(self, mean: Floats) -> None:
        for index, row in enumerate(self._rows):
            self._snapshots.values.write_rows(row, np.where(self._hidden[index], mean, self._truth[index])[None])
            self._holes.write_rows(row, (self._hidden[index] | self._real_holes[index])[None])

    def error(self, mean: Floats, basis: Basis) -> float:
        """The mean square error of the basis's fit to them, as a share of the flow's mean variance."""
        fitted = mean + basis.coefficients[self._frames] @ basis.modes
        mean_square = np.square(fitted - self._truth)[self._hidden].sum() / max(1, self._hidden.sum())
        error: float = mean_square / basis.variance[self._snapshots.fluid].mean()
        return error

    def restore(self) -> None:
        for index, row in enumerate(self._rows):
            filled = self._snapshots.values.read_rows(row)
            self._snapshots.values.write_rows(row, np.where(self._hidden[index], self._truth[index], filled))
            self._holes.write_rows(row, self._real_holes[index][None])


def _fill_means(strip: range, snapshots: Snapshots, holes: Tiles, frames: int) -> None:
    total = np.zeros(len(strip))
    count = np.zeros(len(strip))
    for rows in cut(range(frames), TILE_ROWS):
        tile = snapshots.tile(rows, strip)
        missing = holes.read(rows, strip)
        np.putmask(tile, missing, 0)
        total += tile.sum(0, np.float64)
        count += len(rows) - missing.sum(0, np.int32)
    mean = (total / np.maximum(count, 1)).astype(np.float32)
    for rows in cut(range(len(snapshots)), TILE_ROWS):
        places = np.flatnonzero(holes.read(rows, strip))
        if len(places):
            _patch(snapshots.values, rows, strip, places, mean[places % len(strip)])


def _refill(snapshots: Snapshots, holes: Tiles, basis: Basis) -> None:
    coefficients = [basis.coefficients]
    later = range(len(basis.coefficients), len(snapshots))
    if later:
        coefficients.append(snapshots.project(later, basis.mean, basis.modes))
    strips = snapshots.values.strips
    run_each(_fill_fitted, strips, snapshots, holes, basis, np.vstack(coefficients), doing="Filling holes")


def _fill_fitted(strip: range, snapshots: Snapshots, holes: Tiles, basis: Basis, coefficients: Floats) -> None:
    mean = basis.mean[span(strip)]
    for rows in cut(range(len(snapshots)), TILE_ROWS):
        places = np.flatnonzero(holes.read(rows, strip))
        if len(places):
            fluctuations = (coefficients[span(rows)] @ basis.modes[:, span(strip)]).take(places)
            _patch(snapshots.values, rows, strip, places, fluctuations + mean[places % len(strip)])


def _patch(matrix: Tiles, rows: range, strip: range, places: Ints, values: Floats) -> None:
    """Put `values` at the flat `places` of one tile."""
    tile = matrix.read(rows, strip)
    tile.put(places, values)
    matrix.write(rows, strip, tile)
