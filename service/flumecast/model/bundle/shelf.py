"""Keeps a model's files that it does not run, out of memory. It needs them only to be saved, pickled or served."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


class ShelvedFiles(Mapping[str, bytes]):
    """`files`, of which those named in `shelved` go to a temporary file. That outlives the model's folder."""

    def __init__(self, files: Mapping[str, bytes], shelved: Iterable[str]) -> None:
        self._shelf = tempfile.TemporaryFile(prefix="flumecast-")  # noqa: SIM115
        weakref.finalize(self, self._shelf.close)
        self._lock = threading.Lock()
        self._files: dict[str, bytes | range] = dict(files)  # a range is a place on the shelf
        for name in shelved:
            start = self._shelf.tell()
            self._files[name] = range(start, start + self._shelf.write(files[name]))
        self._shelf.flush()

    def __getitem__(self, name: str) -> bytes:
        content = self._files[name]
        if isinstance(content, bytes):
            return content
        with self._lock:
            self._shelf.seek(content.start)
            return self._shelf.read(len(content))

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
