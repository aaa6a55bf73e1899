"""A matrix in a scratch file, stored in strips of columns so that a pass along either axis reads whole tiles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

STRIP_COLUMNS, TILE_ROWS = 4096, 1024
BLOCK_VALUES = 1 << 23


def cut(whole: range, step: int) -> list[range]:
    return [whole[start : start + step] for start in range(0, len(whole), step)]


def span(indices: range) -> slice:
    return slice(indices.start, indices.stop)


@dataclass(frozen=True)
class Tiles:
    """Small enough to send to a worker, which must see the same `path`. Unwritten tiles read as zero."""

    path: Path
    rows: int
    columns: int
    dtype: str = "f4"

    def create(self) -> "Tiles":
        with self.path.open("wb") as file:
            file.truncate(self.rows * self.columns * np.dtype(self.dtype).itemsize)
        return self

    @property
    def strips(self) -> list[range]:
        return cut(range(self.columns), STRIP_COLUMNS)

    def blocks(self, rows: range) -> list[range]:
        """`rows` in pieces whose whole width fits in memory."""
        return cut(rows, max(1, BLOCK_VALUES // self.columns))

    def read(self, rows: range, strip: range) -> NDArray[Any]:
        tile = np.fromfile(self.path, self.dtype, len(rows) * len(strip), offset=self._offset(rows, strip))
        return tile.reshape(len(rows), len(strip))

    def write(self, rows: range, strip: range, tile: NDArray[Any]) -> None:
        with self.path.open("r+b") as file:
            file.seek(self._offset(rows, strip))
            file.write(np.ascontiguousarray(tile, self.dtype).data)

    def read_rows(self, rows: range) -> NDArray[Any]:
        return np.hstack([self.read(rows, strip) for strip in self.strips])

    def write_rows(self, rows: range, block: NDArray[Any]) -> None:
        for strip in self.strips:
            self.write(rows, strip, block[:, span(strip)])

    def _offset(self, rows: range, strip: range) -> int:
        return (strip.start * self.rows + rows.start * len(strip)) * np.dtype(self.dtype).itemsize
