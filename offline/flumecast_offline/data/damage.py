"""From PIV as recorded to complete snapshots: tell solids from drop-outs, flag outliers, fill the holes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast_offline.data.outliers import OutlierTest, sampled_frames
from flumecast_offline.data.passes import each
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.snapshots import Snapshots, stage
from flumecast_offline.data.tiles import Tiles

FLUID_SHARE = 0.2  # a point measured in fewer frames belongs to the fixed mask
PROBED_SHARE = 0.7  # and one measured in fewer gets no probe


@dataclass(frozen=True)
class Damage:
    """What was wrong with the frames. Counts are of vectors."""

    fluid: Bools  # (y, x)
    measured: Ints  # (y, x), the fitted frames in which the point has a good vector
    dropouts: int
    outliers: int
    vectors: int

    def describe(self) -> str:
        return (
            f"{self.fluid.size - self.fluid.sum():,} of {self.fluid.size:,} points are masked; "
            f"{self.dropouts:,} vectors ({self.dropouts / self.vectors:.2%}) are missing and "
            f"{self.outliers:,} ({self.outliers / self.vectors:.3%}) are outliers"
        )


def examine(recordings: Sequence[Recording], folder: Path, frames: int, outliers: bool) -> tuple[Snapshots, Damage]:
    """Stage the frames and mark their holes, unfilled. Only the first `frames` set the mask and the outlier limits."""
    grid = recordings[0].grid
    tiles, early, present = stage(recordings, folder, frames)
    measured = early.reshape(grid.shape).min(0)
    fluid = measured >= max(1, FLUID_SHARE * frames)
    if not fluid.any():
        raise FlumecastError(
            f"No point has a vector in {FLUID_SHARE:.0%} of the frames or more (the best has {measured.max()} of "
            f"{frames}): the field is all NaN or flagged."
        )
    snapshots = Snapshots(tiles, np.broadcast_to(fluid, grid.shape).ravel())
    damage = Damage(fluid, measured, 0, 0, int(fluid.sum()) * tiles.rows)
    if not outliers and (present[snapshots.fluid] == tiles.rows).all():
        return snapshots, damage
    test = None
    if outliers:
        sample = np.vstack([snapshots.measured(range(row, row + 1)) for row in sampled_frames(frames, grid.size)])
        test = OutlierTest.learn(np.where(np.isfinite(sample), sample, np.nan).reshape(-1, *grid.shape))
    holes = replace(tiles, path=tiles.path.with_suffix(".holes"), dtype="?").create()
    dropouts = spurious = 0
    for lost, bad, early_bad in each(
        _mark, tiles.blocks(range(tiles.rows)), snapshots, holes, grid, test, frames, doing="Checking vectors"
    ):
        dropouts, spurious, measured = dropouts + lost, spurious + bad, measured - early_bad
    damage = replace(damage, measured=measured, dropouts=dropouts, outliers=spurious)
    return replace(snapshots, holes=holes if dropouts or spurious else None), damage


def _mark(
    rows: range, snapshots: Snapshots, holes: Tiles, grid: Grid, test: OutlierTest | None, frames: int
) -> tuple[int, int, Ints]:
    fields = snapshots.measured(rows).reshape(-1, *grid.shape)
    absent = ~np.isfinite(fields)
    np.putmask(fields, absent, np.nan)
    missing = absent.any(1) & snapshots.fluid.reshape(grid.shape)[0]
    spurious = np.zeros_like(missing)
    if test:
        # A few frames at a time stay in the cache.
        spurious = np.concatenate([test.flag(part) for part in np.array_split(fields, min(len(rows), 16))]) & ~missing
    if missing.any() or spurious.any():
        holes.write_rows(rows, np.tile((missing | spurious).reshape(len(rows), -1), len(grid.components)))
    early = spurious[: max(0, frames - rows.start)].sum(0)
    return int(np.count_nonzero(missing)), int(np.count_nonzero(spurious)), early
