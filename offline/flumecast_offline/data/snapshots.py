"""The frames as one `(frame, value)` matrix on disk, and the products that the trainer needs of it."""

import uuid
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.progress import track
from flumecast_offline.data.passes import each
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.tiles import TILE_ROWS, Tiles, cut, span


def stage(recordings: Sequence[Recording], folder: Path, counted: int) -> tuple[Tiles, Ints, Ints]:
    """Read each frame once into `folder`. Also how often each value is present: in the first `counted`, and in all."""
    tiles = Tiles(folder / uuid.uuid4().hex, sum(map(len, recordings)), recordings[0].grid.size).create()
    present = np.zeros((2, tiles.columns), int)

    blocks = [(recording, rows) for recording in recordings for rows in tiles.blocks(range(len(recording)))]
    with ThreadPoolExecutor(2) as writers:
        writing, start = deque[Future[None]](), 0
        for recording, rows in track(blocks, "Reading frames", len(blocks)):
            block = recording.read(rows.start, rows.stop).reshape(len(rows), -1)
            writing.append(writers.submit(tiles.write_rows, range(start, start + len(rows)), block))
            for total, part in zip(present, np.split(np.isfinite(block), [max(0, counted - start)]), strict=True):
                total += part.sum(0, np.int32)
            start += len(rows)
            if len(writing) > 2:
                writing.popleft().result()
        for written in writing:
            written.result()
    return tiles, present[0], present.sum(0)


@dataclass(frozen=True)
class Snapshots:
    """Values outside `fluid` read as zero. `holes` marks the values that were not measured, if there are any."""

    values: Tiles
    fluid: Bools
    holes: Tiles | None = None

    def __len__(self) -> int:
        return self.values.rows

    def tile(self, rows: range, strip: range, centre: Floats | None = None) -> Floats:
        tile: Floats = self.values.read(rows, strip)
        if centre is not None:
            tile -= centre[span(strip)]
        tile[:, np.flatnonzero(~self.fluid[span(strip)])] = 0
        return tile

    def measured(self, rows: range) -> Floats:
        """`(frame, value)`, NaN wherever the value is not the PIV's own."""
        block: Floats = self.values.read_rows(rows)
        block[:, np.flatnonzero(~self.fluid)] = np.nan
        if self.holes:
            block[self.holes.read_rows(rows)] = np.nan
        return block

    def moments(self, frames: range) -> tuple[Floats, Floats]:
        """Each value's mean and variance."""
        mean, variance = np.hstack(list(each(_moments, self.values.strips, self, frames, doing="Averaging")))
        return mean.astype(np.float32), variance.astype(np.float32)

    def columns(self, frames: range, cells: Ints) -> Floats:
        """`(frame, cell)`."""
        result = np.empty((len(frames), len(cells)), np.float32)
        pieces = cut(frames, TILE_ROWS)
        for rows, block in zip(pieces, each(_columns, pieces, self, cells, doing="Reading points"), strict=True):
            result[rows.start - frames.start : rows.stop - frames.start] = block
        return result

    def project(self, frames: range, centre: Floats, modes: Floats) -> Floats:
        """`(X - centre) @ modes.T`."""
        pieces = cut(frames, -(-len(frames) // (2 * -(-len(frames) // (2 * TILE_ROWS)))))  # equal, and even in number
        return np.vstack(list(each(_project, pieces, self, centre, modes, doing="Projecting")))

    def combine(self, frames: range, centre: Floats, weights: Floats) -> Floats:
        """`weights.T @ (X - centre)`."""
        result, strips = np.empty((weights.shape[1], self.values.columns), np.float32), self.values.strips
        blocks = each(_combine, strips, self, frames, centre, weights.astype(np.float32), doing="Forming modes")
        for strip, block in zip(strips, blocks, strict=True):
            result[:, span(strip)] = block
        return result

    def gram(self, frames: range, centre: Floats) -> Floats:
        """`(X - centre) @ (X - centre).T`, in float64."""
        return sum(each(_gram, self.values.strips, self, frames, centre, doing="Correlating"), np.zeros(()))


def _moments(strip: range, snapshots: Snapshots, frames: range) -> Floats:
    sums, origin = np.zeros((2, len(strip))), None
    for rows in cut(frames, TILE_ROWS // 8):
        tile = snapshots.tile(rows, strip)
        origin = tile.mean(0) if origin is None else origin  # so that a large mean does not swamp the variance
        tile -= origin
        sums += tile.sum(0), np.einsum("fv,fv->v", tile, tile)
    shift, square = sums / len(frames)
    return np.stack((origin + shift, np.maximum(square - shift**2, 0)))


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
        total += weights[rows.start - frames.start : rows.stop - frames.start].T @ snapshots.tile(rows, strip, centre)
    return total


def _gram(strip: range, snapshots: Snapshots, frames: range, centre: Floats) -> Floats:
    tile = snapshots.tile(frames, strip, centre).astype(np.float64)
    return tile @ tile.T
