"""Opens one file with the reader that its content calls for. Errors do not name the file: the caller does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import containers, davis
from flumecast_offline.readers.arrays.reading import read_store
from flumecast_offline.readers.errors import NotAField
from flumecast_offline.readers.text.reading import read_text

HEAD_BYTES = 512  # enough to tell every format by
LARGEST_TEXT_FRAME = 2**25  # bytes: longer text is taken for a log without being parsed
_TDMS = b"TDSm"  # the one binary format of logs
_REFUSED = {
    b"#!TDV": "It is binary Tecplot. Export ASCII Tecplot instead.",
    b"\xff\xfe": "It is UTF-16 text. Save it as UTF-8.",
    b"\xfe\xff": "It is UTF-16 text. Save it as UTF-8.",
    b"version https://git-lfs": "It is a Git LFS pointer. Fetch the data with `git lfs pull`.",
}


def open_file(path: Path, options: ReadOptions) -> Recording:
    """The frames of a file, or of a folder that is one container. Only the options for parsing are applied."""
    head = b"" if path.is_dir() else _head(path)
    load = containers.folder_loader(path) if path.is_dir() else containers.file_loader(path, head)
    if load:
        with _damage_explained():
            return read_store(path.name, load(path), options)
    if davis.is_vc7(path, head):
        with _damage_explained():
            return davis.read_vc7(path)
    _require_text(head)
    return read_text(path, options)


def is_field_file(path: Path, options: ReadOptions) -> bool:
    """Whether a file holds fields, even broken ones, rather than a probe log."""
    head = _head(path)
    if b"\0" in head or containers.file_loader(path, head):
        return not head.startswith(_TDMS)
    try:
        return path.stat().st_size < LARGEST_TEXT_FRAME and bool(open_file(path, options))
    except NotAField:
        return False
    except FlumecastError:
        return True


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _require_text(head: bytes) -> None:
    for signature, cause in _REFUSED.items():
        if head.startswith(signature):
            raise NotAField(cause)
    if not head:
        raise NotAField("It is empty.")
    if b"\0" in head:
        raise NotAField("It is in no known format of vector fields.")


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except FlumecastError, ImportError:
        raise
    except Exception as error:  # each format's library has its own ways to fail on a damaged file
        raise FlumecastError(f"It is damaged, or not what it seems: {error or type(error).__name__}") from error
