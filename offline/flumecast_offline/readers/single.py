"""Opens one file, in the format that its content shows."""

from collections.abc import Callable
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import containers, davis, roles
from flumecast_offline.readers.arrays import read_store
from flumecast_offline.readers.columns import from_columns
from flumecast_offline.readers.conventions import as_columns, normalise
from flumecast_offline.readers.dialects import Section
from flumecast_offline.readers.text import read_text
from flumecast_offline.readers.variable import Store

_OTHER_FORMATS = {
    b"#!TDV": "It is binary Tecplot. Export ASCII Tecplot instead.",
    b"\xff\xfe": "It is UTF-16 text. Save it as UTF-8.",
    b"\xfe\xff": "It is UTF-16 text. Save it as UTF-8.",
    b"version https://git-lfs": "It is a Git LFS pointer. Fetch the data with `git lfs pull`.",
}


def open_file(path: Path, options: ReadOptions) -> Recording:
    """Errors do not name the file: the caller does."""
    if path.is_dir():
        load = containers.zarr_store if containers.is_zarr(path) else containers.npy_folder
        return open_store(path.name, lambda: load(path), options)
    with path.open("rb") as file:
        head = file.read(512)
    if opener := containers.opener(path, head):
        return open_store(path.name, lambda: opener(path), options)
    if davis.is_vc7(path, head):
        return _by_library(lambda: davis.read_vc7(path))
    for signature, cause in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise roles.NotAField(cause)
    if not head or b"\0" in head:
        raise roles.NotAField("It is in no known format of vector fields." if head else "It is empty.")
    return read_text(path, options)


def open_store(name: str, load: Callable[[], Store], options: ReadOptions) -> Recording:
    def read() -> Recording:
        store = normalise(load())
        columns = as_columns(store, options)
        return from_columns(name, columns, Section([]), options) if columns else read_store(name, store, options)

    return _by_library(read)


def _by_library(read: Callable[[], Recording]) -> Recording:
    try:
        return read()
    except (FlumecastError, ImportError):
        raise
    except Exception as error:  # each format's library has its own ways to fail on a damaged file
        raise FlumecastError(f"It is damaged, or not what it seems: {error or type(error).__name__}") from error
