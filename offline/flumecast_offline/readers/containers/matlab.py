"""MATLAB's files before version 7.3, which is HDF5."""

import warnings
from pathlib import Path

from flumecast_offline.readers.containers.nested import nested_store
from flumecast_offline.readers.containers.store import ArrayStore


def load_matlab(path: Path) -> ArrayStore:
    """It is read whole."""
    from scipy.io import loadmat

    with warnings.catch_warnings(action="ignore"):  # about figure handles and the like, which are not used
        return nested_store(loadmat(path, simplify_cells=True), matlab=True)
