"""Zarr folders, in format 2 or 3."""

from pathlib import Path
from typing import Any

from flumecast_offline.readers.containers.store import ArrayStore, Variable, is_numeric, stack_numbered


def is_zarr(folder: Path) -> bool:
    """Whether a folder is a Zarr group or array."""
    return any((folder / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def load_zarr(folder: Path) -> ArrayStore:
    """The arrays of a group and of all groups in it, or a lone array under the folder's name."""
    import zarr

    root = zarr.open(folder, mode="r")
    members = root.members(max_depth=None) if isinstance(root, zarr.Group) else [(folder.stem, root)]
    variables = {
        name: _variable(array) for name, array in members if isinstance(array, zarr.Array) and is_numeric(array)
    }
    return ArrayStore(stack_numbered(variables), dict(root.attrs))


def _variable(array: Any) -> Variable:
    attrs = dict(array.attrs)
    dims = getattr(array.metadata, "dimension_names", None) or attrs.get("_ARRAY_DIMENSIONS", ())
    if "_ARRAY_DIMENSIONS" in attrs and array.fill_value:  # where xarray keeps it in format 2
        attrs["_FillValue"] = array.fill_value
    return Variable(array, tuple(dim or "" for dim in dims), attrs, array.chunks)
