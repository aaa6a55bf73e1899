"""Where the frames of many files wait, so that each file is parsed only once."""

import tempfile
import threading
import weakref

import numpy as np

from flumecast.arrays import Floats


class FrameSpool:
    """Frames in a temporary file, which goes when the last recording that reads it does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="flumecast-")  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, field: Floats) -> int:
        """Store a float32 field and return its offset. All are added before any is read."""
        offset = self._file.tell()
        self._file.write(np.ascontiguousarray(field).data)
        return offset

    def read(self, offsets: list[int], shape: tuple[int, ...]) -> Floats:
        """The fields at `offsets`, `(frame, *shape)`."""
        fields = np.empty((len(offsets), *shape), np.float32)
        with self._lock:
            for offset, field in zip(offsets, fields, strict=True):
                self._file.seek(offset)
                self._file.readinto(field.data)
        return fields
