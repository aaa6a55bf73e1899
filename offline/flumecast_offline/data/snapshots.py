"""The frames as one `(frame, value)` matrix X on disk, and the products that the trainer needs of it."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast_offline.data.passes import each
from flumecast_offline.data.tiles import TILE_ROWS, Tiles, cut, span

SUMMED_ROWS = TILE_ROWS // 8  # added up in float32 before the sum goes on in float64


@dataclass(frozen=True)
class Snapshots:
    """Values outside `fluid` `(value,)` read as zero. `holes` marks those that were not measured, if there are any."""

    values: Tiles
    fluid: Bools
    holes: Tiles | None = None

    def __len__(self) -> int:
        return self.values.rows

    def tile(self, rows: range, strip: range, centre: Floats | None = None) -> Floats:
        """`(frame, value)` of one strip, less its part of `centre` `(value,)`."""
        tile: Floats = self.values.read(rows, strip)
        if centre is not None:
            tile -= centre[span(strip)]
        tile[:, np.flatnonzero(~self.fluid[span(strip)])] = 0
        return tile

    def filled(self, rows: range) -> Floats:
        """`(frame, value)`, NaN in solids, with whatever has been put into the holes."""
        block: Floats = self.values.read_rows(rows)
        block[:, np.flatnonzero(~self.fluid)] = np.nan
        return block

    def measured(self, rows: range) -> Floats:
        """`(frame, value)`, NaN wherever the value is not the PIV's own."""
        block = self.filled(rows)
        if self.holes:
            block[self.holes.read_rows(rows)] = np.nan
        return block

    def moments(self, frames: range) -> tuple[Floats, Floats]:
        """Each value's mean and variance, `(value,)`."""
        mean, variance = np.hstack(list(each(_moments, self.values.strips, self, frames, doing="Averaging")))
        return mean.astype(np.float32), variance.astype(np.float32)

    def columns(self, frames: range, cells: Ints) -> Floats:
        """`X[frames, cells]`, `(frame, cell)`."""
        result = np.empty((len(frames), len(cells)), np.float32)
        pieces = cut(frames, TILE_ROWS)
        for rows, block in zip(pieces, each(_columns, pieces, self, cells, doing="Reading points"), strict=True):
            result[_within(frames, rows)] = block
        return result

    def project(self, frames: range, centre: Floats, modes: Floats) -> Floats:
        """`(X - centre) @ modes.T`, `(frame, mode)`."""
        count = 2 * ceil(len(frames) / (2 * TILE_ROWS))  # equal pieces, even in number, so that two cores end together
        pieces = cut(frames, ceil(len(frames) / count))
        return np.vstack(list(each(_project, pieces, self, centre, modes, doing="Projecting")))

    def combine(self, frames: range, centre: Floats, weights: Floats) -> Floats:
        """`weights.T @ (X - centre)`, `(mode, value)`, for `weights` `(frame, mode)`."""
        result = np.empty((weights.shape[1], self.values.columns), np.float32)
        strips = self.values.strips
        blocks = each(_combine, strips, self, frames, centre, weights.astype(np.float32), doing="Forming modes")
        for strip, block in zip(strips, blocks, strict=True):
            result[:, span(strip)] = block
        return result

    def gram(self, frames: range, centre: Floats) -> Floats:
        """`(X - centre) @ (X - centre).T`, `(frame, frame)`, in float64."""
        return sum(each(_gram, self.values.strips, self, frames, centre, doing="Correlating"), np.zeros(()))


def _within(frames: range, rows: range) -> slice:
    """Where `rows` lie among `frames`."""
    return slice(rows.start - frames.start, rows.stop - frames.start)


def _moments(strip: range, snapshots: Snapshots, frames: range) -> Floats:
    total = np.zeros(len(strip))
    total_square = np.zeros(len(strip))
    origin = np.zeros(len(strip), np.float32)
    for rows in cut(frames, SUMMED_ROWS):
        tile = snapshots.tile(rows, strip)
        if rows.start == frames.start:
            origin = tile.mean(0)  # so that a large mean does not swamp the variance
        tile -= origin
        total += tile.sum(0)
        total_square += np.einsum("fv,fv->v", tile, tile)
    shift = total / len(frames)
    variance = np.maximum(total_square / len(frames) - shift**2, 0)
    return np.stack((origin + shift, variance))


def _columns(rows: range, snapshots: Snapshots, cells: Ints) -> Floats:
    block = np.empty((len(rows), len(cells)), np.float32)
    for strip in snapshots.values.strips:
        inside = (cells >= strip.start) & (cells < strip.stop)
        if inside.any():
            block[:, inside] = snapshots.tile(rows, strip).take(cells[inside] - strip.start, 1)
    return block


def _project(rows: range, snapshots: Snapshots, centre: Floats, modes: Floats) -> Floats:
    total = np.zeros((len(rows), len(modes)), np.float32)
    for strip in snapshots.values.strips:
        total += snapshots.tile(rows, strip, centre) @ modes[:, span(strip)].T
    return total


def _combine(strip: range, snapshots: Snapshots, frames: range, centre: Floats, weights: Floats) -> Floats:
    total = np.zeros((weights.shape[1], len(strip)), np.float32)
    for rows in cut(frames, TILE_ROWS):
        total += weights[_within(frames, rows)].T @ snapshots.tile(rows, strip, centre)
    return total


def _gram(strip: range, snapshots: Snapshots, frames: range, centre: Floats) -> Floats:
    tile = snapshots.tile(frames, strip, centre).astype(np.float64)
    return tile @ tile.T
