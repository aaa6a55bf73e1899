"""Reads the files that PIV programs write. Importing this loads no format's library."""

from collections.abc import Sequence
from pathlib import Path

from flumecast_offline.readers import containers
from flumecast_offline.readers.adjust import adjust
from flumecast_offline.readers.arrays import read_store
from flumecast_offline.readers.options import ReadOptions
from flumecast_offline.recording import Recording

__all__ = ["ReadOptions", "open_recordings"]


def open_recordings(paths: Sequence[Path], options: ReadOptions = ReadOptions()) -> list[Recording]:  # noqa: B008
    found = []
    for path in map(Path, paths):
        with path.open("rb") as file:
            opener = containers.opener(path, file.read(512))
        assert opener
        found.append(adjust(read_store(path.name, opener(path), options), options))
    return found
