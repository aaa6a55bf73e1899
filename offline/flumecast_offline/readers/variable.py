"""An array in a file, whichever library reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from flumecast.arrays import Floats

SLAB_BYTES = 2**21  # small enough to stay in the processor's cache between reading and unpacking
CHUNK_BYTES = 2**28  # the most that is held of one variable to spare decompressing it again
NETCDF_UNWRITTEN = 9.969209968386869e36


@dataclass(frozen=True)
class Variable:
    data: Any  # has `shape` and `dtype`, and takes a tuple of slices
    dims: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    chunks: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def extent(self) -> tuple[int, ...]:
        """The shape without its axes of length one."""
        return tuple(length for length in self.shape if length != 1)

    @property
    def unit(self) -> str:
        return str(self.attrs.get("units", self.attrs.get("unit", ""))).strip()

    def values(self) -> Floats:
        raw = np.asarray(self.data[(slice(None),) * len(self.shape)])
        values = np.empty(raw.shape)
        self.unpack(raw, values)
        return values

    def unpack(self, raw: Any, out: Floats) -> None:
        """Apply the CF conventions for packed and missing values."""
        with np.errstate(over="ignore"):
            out[...] = raw
        if "scale_factor" in self.attrs:
            out *= self.attrs["scale_factor"]
        if "add_offset" in self.attrs:
            out += self.attrs["add_offset"]
        for name in ("_FillValue", "missing_value"):
            for fill in np.ravel(self.attrs.get(name, ())):
                if isinstance(fill, np.number) and not np.isnan(fill):
                    out[raw == fill] = np.nan
        if out.size and max(np.fmax.reduce(out, None), -np.fmin.reduce(out, None)) > 0.99 * NETCDF_UNWRITTEN:
            out[np.abs(out) > 0.99 * NETCDF_UNWRITTEN] = np.nan  # infinities too


@dataclass(frozen=True)
class Store:
    """The arrays of one file by path, and what it says about them."""

    variables: dict[str, Variable]
    attrs: dict[str, Any] = field(default_factory=dict)
    matlab: bool = False  # frames lie along the last axis


class Stack:
    """Arrays of one shape, such as MATLAB's cells or one HDF5 group a frame, as frames along a new first axis."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts, self.shape, self.dtype = parts, (len(parts), *parts[0].shape), parts[0].dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return np.stack([part[index[1:]] for part in self.parts[index[0]]])

    @classmethod
    def variable(cls, parts: Sequence[Variable]) -> Variable:
        first = parts[0]
        return Variable(
            cls([part.data for part in parts]), ("time", *(first.dims or [""] * len(first.shape))), first.attrs
        )


class Frames:
    """Reads a variable as `(frame, component, y, x)`, given a letter for each axis: t, c, y, x, or - for length one."""

    def __init__(self, variable: Variable, axes: str) -> None:
        self.variable, self.axes = variable, axes
        self.count, self.components = (variable.shape[axes.index(a)] if a in axes else 1 for a in "tc")
        frame_bytes = max(1, int(np.prod(variable.shape)) // self.count * variable.data.dtype.itemsize)
        if "t" in axes and variable.chunks:
            together = variable.chunks[axes.index("t")]
        else:  # frames that are interleaved on disk are best read many at once
            together = 1 if axes.lstrip("-c").startswith("t") else self.count
        together = max(1, min(together, CHUNK_BYTES // frame_bytes))
        self.step = together * max(1, SLAB_BYTES // (together * frame_bytes))
        self._held: tuple[int, Any] = (-1, None)

    def read_into(self, out: Floats, start: int, flips: tuple[slice, slice]) -> None:
        """Fill `out` from frame `start` on. A variable with no time axis is the same in every frame."""
        if "t" not in self.axes:
            self.variable.unpack(np.broadcast_to(self._slab(0)[..., *flips], out.shape), out)
            return
        done = 0
        while done < len(out):
            number, skip = divmod(start + done, self.step)
            raw = self._slab(number)[skip : skip + len(out) - done]
            self.variable.unpack(raw[..., *flips], out[done : done + len(raw)])
            done += len(raw)
        if start + done == self.count:
            self._held = (-1, None)

    def _slab(self, number: int) -> Any:
        if self._held[0] != number:
            self._held = (-1, None)
            frames = slice(number * self.step, min(self.count, (number + 1) * self.step))
            raw = np.asarray(self.variable.data[tuple(frames if a == "t" else slice(None) for a in self.axes)])
            absent = "".join(a for a in "tc" if a not in self.axes)
            letters = self.axes.replace("-", "") + absent
            raw = raw.squeeze(tuple(i for i, a in enumerate(self.axes) if a == "-"))[(..., *[None] * len(absent))]
            self._held = (number, raw.transpose([letters.index(a) for a in "tcyx"]))
        return self._held[1]
