"""NumPy's files: npy, a folder of them, and npz."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from flumecast_offline.readers import roles
from flumecast_offline.readers.containers.nested import nested_store
from flumecast_offline.readers.containers.store import ArrayStore, Variable, is_numeric

TOO_MANY_VARIABLES = 20  # so many files are frames, whatever their names


def is_npy_folder(folder: Path) -> bool:
    """Whether a folder holds one file a variable: u.npy, v.npy and perhaps x.npy, y.npy, t.npy."""
    names = [file.stem for file in folder.glob("*.npy")]
    if len(names) >= TOO_MANY_VARIABLES or any(re.search(r"\d", name) for name in names):
        return False
    return bool(roles.find("u", names) and roles.find("v", names))


def load_npy(path: Path) -> ArrayStore:
    """One file, or all those of a folder, each under its name."""
    files = sorted(path.glob("*.npy")) if path.is_dir() else [path]
    arrays = {file.stem: _MappedArray(file) for file in files}
    return ArrayStore({name: Variable(array) for name, array in arrays.items() if is_numeric(array)})


def load_npz(path: Path) -> ArrayStore:
    """It is read whole."""
    contents = {}
    with path.open("rb") as file, np.load(file) as arrays:
        for name in arrays:
            with suppress(ValueError):  # pickled objects are never loaded
                contents[name] = arrays[name]
    return nested_store(contents, matlab=False)


class _MappedArray:
    """Maps the file anew for each read, so that what has been read does not stay resident."""

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.path = path
        self.shape = mapped.shape
        self.dtype = mapped.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return np.load(self.path, mmap_mode="r")[index]
