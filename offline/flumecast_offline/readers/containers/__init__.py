"""Opens files of named arrays as an `ArrayStore`, one module a format. Each library loads on first use."""

from collections.abc import Callable
from pathlib import Path

from flumecast_offline.readers.containers.hdf5 import load_hdf5
from flumecast_offline.readers.containers.matlab import load_matlab
from flumecast_offline.readers.containers.netcdf import load_netcdf
from flumecast_offline.readers.containers.npy import is_npy_folder, load_npy, load_npz
from flumecast_offline.readers.containers.store import ArrayStore
from flumecast_offline.readers.containers.zarr import is_zarr, load_zarr

StoreLoader = Callable[[Path], ArrayStore]
_HDF5 = b"\x89HDF\r\n\x1a\n"
_NETCDF3 = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_ZIP = b"PK\x03\x04"


def file_loader(path: Path, head: bytes) -> StoreLoader | None:
    """The function that opens a file which starts with `head`; None if it is in none of these formats."""
    if head.startswith(_NETCDF3) or (head.startswith(_HDF5) and path.suffix.lower() == ".nc"):
        return load_netcdf
    if head.startswith((_HDF5, b"MATLAB 7.3 MAT")):
        return load_hdf5
    if head.startswith(b"MATLAB 5.0 MAT"):
        return load_matlab
    if head.startswith(b"\x93NUMPY"):
        return load_npy
    if head.startswith(_ZIP) and b".npy" in head:
        return load_npz
    return None


def folder_loader(folder: Path) -> StoreLoader | None:
    """The function that opens a folder which is one container; None for any other folder."""
    if is_zarr(folder):
        return load_zarr
    if is_npy_folder(folder):
        return load_npy
    return None
