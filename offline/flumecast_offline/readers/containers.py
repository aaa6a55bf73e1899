"""Opens NetCDF, HDF5, MATLAB, Zarr and NumPy files as plain stores of arrays. Each library loads on first use."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from flumecast_offline.readers.roles import find, natural
from flumecast_offline.readers.variable import Stack, Store, Variable

HDF5 = b"\x89HDF\r\n\x1a\n"


def opener(path: Path, head: bytes) -> Callable[[Path], Store] | None:
    """The function that opens a file which starts with `head`; None if it is none of these formats."""
    if head[:4] in (b"CDF\x01", b"CDF\x02", b"CDF\x05") or (head.startswith(HDF5) and path.suffix.lower() == ".nc"):
        return _netcdf
    if head.startswith((HDF5, b"MATLAB 7.3 MAT")):
        return _hdf5
    if head.startswith(b"MATLAB 5.0 MAT"):
        return _matlab
    if head.startswith(b"\x93NUMPY"):
        return lambda path: _npy_files([path])
    return _npz if head.startswith(b"PK\x03\x04") and b".npy" in head else None


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def zarr_store(path: Path) -> Store:
    import zarr

    root = zarr.open(path, mode="r")
    members = root.members(max_depth=None) if isinstance(root, zarr.Group) else [(path.stem, root)]
    variables = {}
    for name, array in members:
        if isinstance(array, zarr.Array) and is_numeric(array):
            attrs: dict[str, Any] = dict(array.attrs)
            dims = getattr(array.metadata, "dimension_names", None) or attrs.get("_ARRAY_DIMENSIONS", ())
            if "_ARRAY_DIMENSIONS" in attrs and array.fill_value:  # where xarray keeps it in format 2
                attrs["_FillValue"] = array.fill_value
            variables[name] = Variable(array, tuple(dim or "" for dim in dims), attrs, array.chunks)
    return Store(stack_numbered(variables), dict(root.attrs))


def is_npy_folder(path: Path) -> bool:
    """Whether a folder holds one file a variable: u.npy, v.npy and perhaps x.npy, y.npy, t.npy."""
    names = [file.stem for file in path.glob("*.npy")]
    return (
        len(names) < 20
        and bool(find("u", names) and find("v", names))
        and not any(map(re.compile(r".*\d").match, names))
    )


def npy_folder(path: Path) -> Store:
    return _npy_files(sorted(path.glob("*.npy")))


def _npy_files(paths: list[Path]) -> Store:
    arrays = {path.stem: _Npy(path) for path in paths}
    return Store({name: Variable(array) for name, array in arrays.items() if is_numeric(array)})


class _Npy:
    """Maps the file anew for each read, so that what has been read does not stay resident."""

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.path, self.shape, self.dtype = path, mapped.shape, mapped.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return np.load(self.path, mmap_mode="r")[index]


def _npz(path: Path) -> Store:
    contents = {}
    with path.open("rb") as file, np.load(file) as arrays:
        for name in arrays:
            with suppress(ValueError):  # pickled objects are never loaded
                contents[name] = arrays[name]
    return _in_memory(contents, matlab=False)


def _netcdf(path: Path) -> Store:
    import netCDF4

    def walk(group: Any) -> Iterator[tuple[str, Variable]]:
        for name, array in group.variables.items():
            if is_numeric(array):
                chunks = tuple(array.chunking()) if isinstance(array.chunking(), list) else None
                if chunks:
                    array.set_var_chunk_cache(size=0)  # `Frames` holds whole chunks itself
                yield f"{group.path}/{name}".lstrip("/"), Variable(array, array.dimensions, array.__dict__, chunks)
        for child in group.groups.values():
            yield from walk(child)

    file = netCDF4.Dataset(path)
    file.set_auto_maskandscale(False)
    variables = dict(walk(file))
    if file.data_model.startswith("NETCDF3") and path.stat().st_size < sum(
        int(np.prod(v.shape)) * v.data.dtype.itemsize for v in variables.values()
    ):
        raise OSError("it is cut short")  # the library would read the rest as zeros
    return Store(stack_numbered(variables), file.__dict__)


def _hdf5(path: Path) -> Store:
    import h5py

    file = h5py.File(path, "r")
    matlab = file.userblock_size == 512
    variables: dict[str, Variable] = {}
    attrs = _attributes(file)

    def variable(array: Any) -> Variable:
        if matlab:
            return Variable(_Transposed(array), chunks=array.chunks and array.chunks[::-1])
        dims = tuple(dim[0].name.rsplit("/", 1)[-1] if len(dim) else dim.label for dim in array.dims)
        return Variable(array, dims, _attributes(array), array.chunks)

    def visit(name: str, array: Any) -> None:
        if not isinstance(array, h5py.Dataset) or name.startswith("#") or not array.size:
            return
        if matlab and array.attrs.get("MATLAB_class") == b"char":
            attrs[name.rsplit("/", 1)[-1]] = "".join(map(chr, array[()].ravel()))
        elif matlab and h5py.check_ref_dtype(array.dtype):
            cells = [file[cell] for cell in array[()].ravel()]
            if all(isinstance(cell, h5py.Dataset) and is_numeric(cell) for cell in cells):
                variables.update(_stacked(name, [variable(c) for c in cells if "MATLAB_empty" not in c.attrs]))
        elif is_numeric(array) and not str(_attributes(array).get("NAME")).startswith("This is a netCDF dimension"):
            variables[name] = variable(array)

    file.visititems(visit)
    return Store(stack_numbered(variables), attrs, matlab)


class _Transposed:
    """MATLAB writes an array to HDF5 with its axes reversed."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape[::-1], array.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return self.array[index[::-1]].T


def _attributes(node: Any) -> dict[str, Any]:
    values = {name: node.attrs[name] for name in node.attrs if not name.endswith("_LIST")}
    return {name: v.decode(errors="replace") if isinstance(v, bytes) else v for name, v in values.items()}


def _matlab(path: Path) -> Store:
    from scipy.io import loadmat

    with warnings.catch_warnings(action="ignore"):  # about figure handles and the like, which are not used
        return _in_memory(loadmat(path, simplify_cells=True), matlab=True)


def _in_memory(contents: dict[str, Any], matlab: bool) -> Store:
    variables: dict[str, Variable] = {}
    attrs: dict[str, Any] = {}

    def visit(name: str, value: Any) -> None:
        if isinstance(value, dict):
            for member, inner in value.items():
                visit(f"{name}/{member}".lstrip("/"), inner)
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):  # a struct array
            for member in value[0]:
                visit(f"{name}/{member}", [item.get(member) for item in value])
        elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            cells = [np.asarray(c) for c in value if isinstance(c, np.ndarray | float | int) and np.size(c)]
            if cells and all(map(is_numeric, cells)):
                variables.update(_stacked(name, [Variable(cell) for cell in cells]))
            else:
                attrs[name.rsplit("/", 1)[-1]] = value[0] if len(value) and isinstance(value[0], str) else value
        elif np.ndim(value) == 0:
            attrs[name.rsplit("/", 1)[-1]] = np.asarray(value).item()
        elif is_numeric(value):
            variables[name] = Variable(value)

    visit("", contents)
    return Store(stack_numbered(variables), attrs, matlab)


def stack_numbered(variables: dict[str, Variable]) -> dict[str, Variable]:
    """Put `frame/u` in place of `frame_1/u`, `frame_2/u` and so on, and `u` in place of `u_001`, `u_002`."""
    families = defaultdict(list)
    for name in sorted(variables, key=natural):
        family = re.sub(r"[_ -]?\d+(\.\d+)?(?=/)|[_ -]?\d{2,}$|[_/]\d+$", "", name).strip("/")
        families[family].append(name)
    for family, names in families.items():
        if len(names) > 1 and family not in variables and (stack := _stacked(family, [variables[n] for n in names])):
            variables |= stack
            for name in names:
                del variables[name]
    return variables


def _stacked(name: str, parts: list[Variable]) -> dict[str, Variable]:
    return {name: Stack.variable(parts)} if len({part.shape for part in parts}) == 1 else {}


def is_numeric(array: Any) -> bool:
    return isinstance(array.dtype, np.dtype) and array.dtype.kind in "fiub" and 0 not in array.shape
