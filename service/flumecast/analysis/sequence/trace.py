"""Signals along time in a temporary file, so that a spectrum or a phase can read any stretch of a long run."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flumecast.arrays import Floats

IN_MEMORY = 2**23  # bytes; a longer trace goes to the disk
BYTES_A_CHUNK = 2**21

Rows = NDArray[Any]  # each with `t`, the `duration` that it stands for, and `values`


class Trace:
    """Use it in a `with` block. Append all rows before reading any."""

    def __init__(self, n_signals: int) -> None:
        self.n_signals = n_signals
        self._dtype = np.dtype([("t", "f8"), ("duration", "f8"), ("values", "f4", (n_signals,))])
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._length

    def append(self, t: Floats, durations: Floats, values: Floats) -> None:
        """`values` is `(frame, signal)`."""
        rows = np.empty(len(t), self._dtype)
        rows["t"] = t
        rows["duration"] = durations
        rows["values"] = values
        self._file.write(rows.tobytes())
        self._length += len(rows)

    def chunks(self) -> Iterator[Rows]:
        """All rows, in order."""
        step = max(1, BYTES_A_CHUNK // self._dtype.itemsize)
        return (self._rows(start, start + step) for start in range(0, self._length, step))

    def around(self, start: float, end: float) -> Rows:
        """The rows from `start` to `end`, and one more on either side."""
        numbers = range(self._length)
        first = bisect_left(numbers, start, key=self._time)
        stop = bisect_right(numbers, end, lo=first, key=self._time)
        return self._rows(max(0, first - 1), stop + 1)

    def _time(self, row: int) -> float:
        return float(self._rows(row, row + 1)["t"][0])

    def _rows(self, start: int, stop: int) -> Rows:
        self._file.seek(start * self._dtype.itemsize)
        return np.frombuffer(self._file.read((stop - start) * self._dtype.itemsize), self._dtype)
