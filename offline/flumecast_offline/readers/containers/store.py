"""A file's arrays, whichever library reads them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.readers.numbering import natural

UNWRITTEN = 0.99 * 9.969209968386869e36  # just under NetCDF's default fill value, however it was rounded
_FRAME_NUMBER = re.compile(r"[_ -]?\d+(\.\d+)?(?=/)|[_ -]?\d{2,}$|[_/]\d+$")  # of a group, or ending a name


@dataclass(frozen=True)
class Variable:
    """An array that may still be on disk, with what its file says about it."""

    data: Any  # has `shape` and `dtype`, and takes a tuple of slices
    dims: tuple[str, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    chunks: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """As stored."""
        return tuple(self.data.shape)

    @property
    def extent(self) -> tuple[int, ...]:
        """The shape without its axes of length one."""
        return tuple(length for length in self.shape if length != 1)

    @property
    def size(self) -> int:
        """The number of values."""
        return int(np.prod(self.shape))

    @property
    def unit(self) -> str:
        """Empty if the file states none."""
        return str(self.attrs.get("units", self.attrs.get("unit", ""))).strip()

    def values(self) -> Floats:
        """All of it, unpacked, in float64."""
        raw = np.asarray(self.data[(slice(None),) * len(self.shape)])
        values = np.empty(raw.shape)
        self.unpack(raw, values)
        return values

    def unpack(self, raw: Any, out: Floats) -> None:
        """Copy `raw` to `out`, applying the CF conventions for packed and missing values."""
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
        if out.size and max(np.fmax.reduce(out, None), -np.fmin.reduce(out, None)) > UNWRITTEN:
            out[np.abs(out) > UNWRITTEN] = np.nan  # infinities too


@dataclass(frozen=True)
class ArrayStore:
    """The numeric arrays of one file by their paths in it, and the file's own attributes."""

    variables: dict[str, Variable]
    attrs: dict[str, Any] = field(default_factory=dict)
    matlab: bool = False  # frames usually lie along the last axis


def is_numeric(array: Any) -> bool:
    """Whether an array holds real numbers, and at least one."""
    return isinstance(array.dtype, np.dtype) and array.dtype.kind in "fiub" and 0 not in array.shape


def stack(frames: Sequence[Variable]) -> Variable:
    """Arrays of one shape, such as MATLAB's cells or one HDF5 group a frame, along a new first axis of time."""
    first = frames[0]
    dims = first.dims or ("",) * len(first.shape)
    return Variable(_StackedArrays([frame.data for frame in frames]), ("time", *dims), first.attrs)


def can_stack(frames: Sequence[Variable]) -> bool:
    """Whether there are any, and all have one shape."""
    return len({frame.shape for frame in frames}) == 1


def stack_numbered(variables: dict[str, Variable]) -> dict[str, Variable]:
    """Put `frame/u` in place of `frame_1/u`, `frame_2/u` and so on, and `u` in place of `u_001`, `u_002`."""
    families = defaultdict(list)
    for name in sorted(variables, key=natural):
        families[_FRAME_NUMBER.sub("", name).strip("/")].append(name)
    stacked = dict(variables)
    for family, names in families.items():
        if len(names) > 1 and family not in stacked and can_stack([stacked[name] for name in names]):
            stacked[family] = stack([stacked.pop(name) for name in names])
    return stacked


class _StackedArrays:
    def __init__(self, arrays: Sequence[Any]) -> None:
        self.arrays = arrays
        self.shape = (len(arrays), *arrays[0].shape)
        self.dtype = arrays[0].dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return np.stack([array[index[1:]] for array in self.arrays[index[0]]])
