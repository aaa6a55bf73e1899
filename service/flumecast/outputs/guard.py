"""The one rule for outputs.

An input is never replaced. An earlier output of the same command may be. Anything else needs `overwrite`.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from flumecast.errors import FlumecastError, listing

IsEarlierOutput = Callable[[Path], bool]  # asked only of a path that exists
# A folder's name may have a dot, as wing.v2 has. One that ends in these was meant as a file.
FILE_SUFFIXES = {
    *(".nc", ".nc4", ".h5", ".hdf5", ".mat", ".npy", ".npz", ".zarr", ".onnx", ".pkl", ".pt", ".zip", ".tar", ".gz"),
    *(".vtk", ".vti", ".vtr", ".vts", ".vtu", ".pvd", ".series", ".xdmf", ".xmf", ".plt", ".dat"),
    *(".csv", ".txt", ".json", ".toml", ".xls", ".xlsx", ".doc", ".docx", ".md", ".htm", ".html", ".pdf"),
    *(".png", ".jpg", ".jpeg", ".svg", ".tif", ".tiff", ".gif", ".mp4", ".avi", ".mov", ".mkv", ".webm"),
}


@dataclass(frozen=True)
class OutputGuard:
    """Refuses an output before the work is done. A folder among the `inputs` counts with all that is in it."""

    inputs: Sequence[Path] = ()
    overwrite: bool = False

    def require_file(self, path: Path, suffixes: Sequence[str], is_earlier_output: IsEarlierOutput) -> None:
        """`suffixes` are those of the formats that can be written. A name without one gets the first format."""
        if path.is_dir():
            example = path / f"NAME{suffixes[0]}"
            raise FlumecastError(f"{path} is a folder. Give the name of a file, such as {example}.")
        if path.suffix and path.suffix.lower() not in suffixes:
            raise FlumecastError(f"{path.name} cannot be written as {path.suffix}. End it in {' or '.join(suffixes)}.")
        _require_writable(path.parent)
        if not path.exists():
            return
        if not path.is_file():
            raise FlumecastError(f"{path} is a device or a pipe. Give the name of a file.")
        self.require_no_input(path)
        if not self.overwrite and not is_earlier_output(path):
            raise FlumecastError(
                f"{path} exists, and is no earlier output of this command. "
                "Choose another name, or replace it with `overwrite=True`."
            )

    def require_folder(self, path: Path, is_earlier_output: IsEarlierOutput) -> None:
        """For a folder that `drafts.new_folder` will write."""
        require_folder_name(path)
        _require_writable(path)
        names = sorted(entry.name for entry in path.iterdir()) if path.exists() else []
        if names and not self.overwrite and not is_earlier_output(path):
            raise FlumecastError(
                f"{path} is no earlier output of this command: it holds {listing(names)}. Choose a new folder, or give "
                "`overwrite=True`, which replaces files of the same names and leaves the others."
            )

    def require_no_input(self, path: Path) -> None:
        """Not even `overwrite` allows that."""
        if not path.exists():
            return
        folders = path.resolve().parents
        for source in self.inputs:
            is_inside = source.is_dir() and source.resolve() in folders
            if is_inside or (source.exists() and source.samefile(path)):
                raise FlumecastError(f"{path} is one of the inputs, which are never replaced. Choose another name.")


def require_folder_name(path: Path, remedy: str = "Leave the suffix out.") -> None:
    """Refuse a new folder whose name promises a file."""
    if path.suffix.lower() in FILE_SUFFIXES and not path.is_dir():
        raise FlumecastError(f"{path.name} cannot be written as {path.suffix}: this output is a folder. {remedy}")


def _require_writable(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise FlumecastError(f"{nearest} is a file, so nothing can be written in it. Choose another name.")
    if not os.access(nearest, os.W_OK):
        raise FlumecastError(f"{nearest} is read-only. Choose another place.")
