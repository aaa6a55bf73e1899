"""From whatever a user has, on disk or in memory, to recordings."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flumecast.errors import FlumecastError
from flumecast.field_options import DEFAULT_OPTIONS, ReadOptions
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers.adjust import adjust, readjust
from flumecast_offline.readers.arrays.reading import read_store
from flumecast_offline.readers.containers.in_memory import array_store, dataset_store
from flumecast_offline.readers.folders.sorting import expand, open_paths
from flumecast_offline.readers.formats import is_field_file

if TYPE_CHECKING:
    import xarray as xr

type AnyPath = str | os.PathLike[str]
type FieldSource = AnyPath | Recording | NDArray[Any] | xr.Dataset | xr.DataArray
type FieldData = FieldSource | Sequence[FieldSource]


def open_recordings(paths: AnyPath | Iterable[AnyPath], options: ReadOptions = DEFAULT_OPTIONS) -> list[Recording]:
    """The recordings at a path or at several, which may have wildcards.

    A folder of frames is one recording, and so are one-frame files given together. A file of many is its own.

        (recording,) = open_recordings("run1", ReadOptions(rate=750))
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [adjust(recording, options) for recording in open_paths([Path(path) for path in listed], options)]


def as_recordings(data: FieldData, options: ReadOptions = DEFAULT_OPTIONS) -> list[Recording]:
    """Recordings from one of these, or from a list of them:

    - a path, as for `open_recordings`;
    - an xarray Dataset or DataArray, which is read as its NetCDF file would be, and only on demand;
    - a numpy array `(time, component, y, x)` or `(time, y, x)`, or as `axes=` says. What is masked is missing;
    - a `Recording`, which gets those of `options` that it was not read with.
    """
    sources: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if not sources:
        raise FlumecastError("The list of data is empty. Give a path, a Dataset, an array or a Recording.")
    recordings: list[Recording] = []
    for are_paths, neighbours in groupby(sources, lambda source: isinstance(source, str | os.PathLike)):
        if are_paths:
            recordings += open_recordings(neighbours, options)
            continue
        for source in neighbours:
            suffix = f" {len(recordings) + 1}" if len(sources) > 1 else ""
            recordings.append(_from_memory(source, suffix, options))
    return recordings


def holds_fields(path: AnyPath, options: ReadOptions = DEFAULT_OPTIONS) -> bool:
    """Whether `path` is PIV data rather than a probe log."""
    first = expand(Path(path))[0]
    return first.is_dir() or is_field_file(first, options)


def _from_memory(source: Any, suffix: str, options: ReadOptions) -> Recording:
    """`suffix` tells the recording's name from those of others in a list."""
    if isinstance(source, Recording):
        return readjust(source, options)
    is_array = isinstance(source, np.ndarray)
    if not is_array and not _is_xarray(source):
        raise FlumecastError(
            f"Fields cannot be read from an object of type {type(source).__name__}. Give a path, an xarray Dataset "
            "or DataArray, a numpy array (time, component, y, x), a Recording, or a list of these."
        )
    name = ("array" if is_array else "dataset") + suffix
    try:
        store = array_store(source, options) if is_array else dataset_store(source)
        recording = read_store(name, store, options)
    except FlumecastError as error:
        raise FlumecastError(f"{name}: {error}") from error
    return adjust(recording, options)


def _is_xarray(source: Any) -> bool:
    xarray = sys.modules.get("xarray")  # whoever has a Dataset has imported it
    return xarray is not None and isinstance(source, xarray.Dataset | xarray.DataArray)
