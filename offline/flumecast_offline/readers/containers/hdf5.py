"""HDF5 files, among them MATLAB's since version 7.3."""

from pathlib import Path
from typing import Any

from flumecast_offline.readers.containers.store import (
    ArrayStore,
    Variable,
    can_stack,
    is_numeric,
    stack,
    stack_numbered,
)

MATLAB_HEADER_BYTES = 512


def load_hdf5(path: Path) -> ArrayStore:
    """The file stays open for as long as its variables are in use."""
    import h5py

    file = h5py.File(path, "r")
    matlab = file.userblock_size == MATLAB_HEADER_BYTES
    variables: dict[str, Variable] = {}
    attrs = _attributes(file)

    def visit(name: str, array: Any) -> None:
        if not isinstance(array, h5py.Dataset) or name.startswith("#") or not array.size:  # #refs# holds the cells
            return
        if matlab and array.attrs.get("MATLAB_class") == b"char":
            attrs[name.rsplit("/", 1)[-1]] = "".join(map(chr, array[()].ravel()))
        elif matlab and h5py.check_ref_dtype(array.dtype):
            cells = [file[reference] for reference in array[()].ravel()]
            if all(isinstance(cell, h5py.Dataset) and is_numeric(cell) for cell in cells):
                frames = [_matlab_variable(cell) for cell in cells if "MATLAB_empty" not in cell.attrs]
                if can_stack(frames):
                    variables[name] = stack(frames)
        elif is_numeric(array) and not _is_bare_dimension(array):
            variables[name] = _matlab_variable(array) if matlab else _variable(array)

    file.visititems(visit)
    return ArrayStore(stack_numbered(variables), attrs, matlab)


def _variable(array: Any) -> Variable:
    """A dimension is named by the coordinate that is attached to it, or else by its label."""
    dims = tuple(dim[0].name.rsplit("/", 1)[-1] if len(dim) else dim.label for dim in array.dims)
    return Variable(array, dims, _attributes(array), array.chunks)


def _matlab_variable(array: Any) -> Variable:
    return Variable(_TransposedArray(array), chunks=array.chunks[::-1] if array.chunks else None)


def _is_bare_dimension(array: Any) -> bool:
    return str(_attributes(array).get("NAME")).startswith("This is a netCDF dimension")


def _attributes(node: Any) -> dict[str, Any]:
    values = {name: node.attrs[name] for name in node.attrs if not name.endswith("_LIST")}  # HDF5's own references
    return {
        name: value.decode(errors="replace") if isinstance(value, bytes) else value for name, value in values.items()
    }


class _TransposedArray:
    """MATLAB writes an array to HDF5 with its axes reversed."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape = array.shape[::-1]
        self.dtype = array.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return self.array[index[::-1]].T
