"""Finds the file in which a log goes on, after it was renamed, copied and emptied, replaced or saved anew."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from flumecast.instruments.sources.marks import FilePlace, fingerprint, size_of
from flumecast.labels import family

if sys.platform == "win32":
    from flumecast.windows import open_shared as _opener
else:
    _opener = os.open


def open_log_file(path: Path) -> BinaryIO:
    """For reading, in a way that lets its writer rename or delete it."""
    return open(path, "rb", buffering=0, opener=_opener)


@dataclass(frozen=True)
class Candidate:
    """An open file that may hold a log's next lines."""

    path: Path
    file: BinaryIO
    is_copy: bool  # it starts with all that has been read of the present file


@contextmanager
def candidates(path: Path, place: FilePlace) -> Iterator[list[Candidate] | None]:
    """Oldest first: the files beside `path` that are named after it and have not been read, then `path` itself.

    None while they are being renamed, since one could then be missed.
    """
    before = _listing(path, place)
    with ExitStack() as stack:
        found = []
        for name, _ in before:
            with suppress(FileNotFoundError):
                file = stack.enter_context(open_log_file(name))
                if size_of(file) and (name == path or fingerprint(file) not in place.finished):
                    found.append(Candidate(name, file, place.mark.is_in(file)))
        yield found if _listing(path, place) == before else None


def can_be_followed(path: Path, place: FilePlace) -> bool:
    """Whether the file that was being read is still to be found."""
    with candidates(path, place) as found:
        return found is None or any(candidate.is_copy for candidate in found)


def next_new_file(path: Path, found: list[Candidate]) -> Candidate | None:
    """A log that was rotated twice has a file between the old one and `path`, named as the old one now is."""
    rotated = {family(candidate.path) for candidate in found if candidate.is_copy}
    new_files = (candidate for candidate in found if not candidate.is_copy)
    return next((new for new in new_files if new.path == path or family(new.path) in rotated), None)


def _listing(path: Path, place: FilePlace) -> list[tuple[Path, int]]:
    """Names, with the inodes that they have just now."""
    rotated = []
    names = path.parent.iterdir() if place.mark.size and path.parent.is_dir() else ()
    for name in names:
        if name.name != path.name and path.stem.lower() in name.name.lower():
            with suppress(FileNotFoundError):
                status = name.stat()
                if name.is_file() and status.st_mtime_ns >= place.mark.modified_ns and os.access(name, os.R_OK):
                    rotated.append((status.st_mtime_ns, name, status.st_ino))
    listing = [(name, inode) for _, name, inode in sorted(rotated)]
    with suppress(FileNotFoundError):
        listing.append((path, path.stat().st_ino))
    return listing
