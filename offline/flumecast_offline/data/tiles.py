"""A matrix in a scratch file, stored in strips of columns so that a pass along either axis reads whole tiles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

STRIP_COLUMNS = 4096
TILE_ROWS = 1024  # with a strip's width, 16 MiB of float32: what one task holds at a time
BLOCK_VALUES = 2**23  # 32 MiB of float32: what is held of whole rows at a time


def cut(whole: range, step: int) -> list[range]:
    """`whole` in pieces of `step`; the last may be shorter."""
    return [whole[start : start + step] for start in range(0, len(whole), step)]


def span(indices: range) -> slice:
    """The slice of consecutive `indices`, which gives a view where a range would give a copy."""
    return slice(indices.start, indices.stop)


@dataclass(frozen=True)
class Tiles:
    """A `(rows, columns)` matrix at `path`. Unwritten tiles read as zero.

    It is small enough to send to a worker, which must see the same `path`.
    """

    path: Path
    rows: int
    columns: int
    dtype: str = "f4"

    def create(self) -> Tiles:
        """Make the file, all zeros."""
        with self.path.open("wb") as file:
            file.truncate(self.rows * self.columns * np.dtype(self.dtype).itemsize)
        return self

    @property
    def strips(self) -> list[range]:
        """The columns, in the pieces that are stored together."""
        return cut(range(self.columns), STRIP_COLUMNS)

    def blocks(self, rows: range) -> list[range]:
        """`rows` in pieces whose whole width fits in memory."""
        return cut(rows, max(1, BLOCK_VALUES // self.columns))

    def read(self, rows: range, strip: range) -> NDArray[Any]:
        """`(row, column)` of one of `strips`."""
        tile = np.fromfile(self.path, self.dtype, len(rows) * len(strip), offset=self._offset(rows, strip))
        return tile.reshape(len(rows), len(strip))

    def write(self, rows: range, strip: range, tile: NDArray[Any]) -> None:
        """Store `tile` `(row, column)` in one of `strips`."""
        with self.path.open("r+b") as file:
            file.seek(self._offset(rows, strip))
            file.write(np.ascontiguousarray(tile, self.dtype).data)

    def read_rows(self, rows: range) -> NDArray[Any]:
        """`(row, column)` across all strips."""
        return np.hstack([self.read(rows, strip) for strip in self.strips])

    def write_rows(self, rows: range, block: NDArray[Any]) -> None:
        """Store `block` `(row, column)` across all strips."""
        for strip in self.strips:
            self.write(rows, strip, block[:, span(strip)])

    def _offset(self, rows: range, strip: range) -> int:
        return (strip.start * self.rows + rows.start * len(strip)) * np.dtype(self.dtype).itemsize
