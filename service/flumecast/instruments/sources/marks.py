"""Knows a file again by what it holds, since its name and its inode both change when logs are rotated."""

import os
import zlib
from typing import BinaryIO, Self

from pydantic import ConfigDict

from flumecast.frozen import Frozen

HEAD_BYTES = 1024  # reach past most headers, into the rows that tell one acquisition from the next
TAIL_BYTES = 256  # a row or more, with its time

Fingerprint = tuple[int, int]  # of a whole file that is no longer written: its size, and a checksum of its end


class FileMark(Frozen):
    """The first `size` bytes of a file, by their two ends."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    size: int = 0
    head: bytes = b""
    tail: bytes = b""
    modified_ns: int  # a file that was last written before this cannot carry it on

    def after(self, data: bytes, modified_ns: int) -> Self:
        """With the `data` that follows."""
        head = self.head + data[: HEAD_BYTES - len(self.head)]
        tail = (self.tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        return type(self)(size=self.size + len(data), head=head, tail=tail, modified_ns=modified_ns)

    def read_on(self, file: BinaryIO, most: int) -> bytes | None:
        """Up to `most` of the bytes that follow; None if `file` does not hold the marked ones."""
        data = _read(file, self.size - len(self.tail), len(self.tail) + most)  # one read, which no rewrite can split
        if not data.startswith(self.tail) or _read(file, 0, len(self.head)) != self.head:
            return None
        return data[len(self.tail) :]

    def is_in(self, file: BinaryIO) -> bool:
        """Whether `file` starts with the marked bytes."""
        return self.read_on(file, 0) is not None

    def may_come_in(self, file: BinaryIO) -> bool:
        """Whether `file` is too short, but alike as far as can be seen, as while a program saves all its rows anew."""
        return size_of(file) < self.size and self.head.startswith(_read(file, 0, len(self.head)))


class FilePlace(Frozen):
    """How far a log has been read, through all the files that have had its name."""

    mark: FileMark
    generation: int = 0  # how many files came before this one
    finished: tuple[Fingerprint, ...] = ()  # the latest of those


def fingerprint(file: BinaryIO) -> Fingerprint:
    size = size_of(file)
    return size, zlib.crc32(_read(file, max(0, size - TAIL_BYTES), TAIL_BYTES))


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def modified_ns(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_mtime_ns


def _read(file: BinaryIO, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)
