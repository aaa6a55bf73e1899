"""Keeps a model's files that it does not run, out of memory. It needs them only to be saved, pickled or served."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any


class ShelvedFiles(Mapping[str, bytes]):
    """`files`, of which those named in `shelved` go to a temporary file. That outlives the model's folder."""

    def __init__(self, files: Mapping[str, bytes], shelved: Iterable[str]) -> None:
        self._lock = threading.Lock()
        self._files: dict[str, bytes | range] = dict(files)  # a range is a place on the shelf
        threading.Thread(target=self._shelve, args=({name: files[name] for name in shelved},)).start()

    def _shelve(self, files: Mapping[str, bytes]) -> None:
        """Beside the caller, whose model is ready meanwhile. Without room in the temporary folder they stay."""
        with suppress(OSError), self._lock:
            self._shelf = tempfile.TemporaryFile(prefix="flumecast-")  # noqa: SIM115
            weakref.finalize(self, self._shelf.close)
            for name, content in files.items():
                start = self._shelf.tell()
                self._shelf.write(content)
                self._shelf.flush()
                self._files[name] = range(start, start + len(content))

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
