"""Cuts a stream of bytes into whole lines."""

import re

from flumecast.errors import FlumecastError
from flumecast.instruments.tables.table import ENCODING

LONGEST_LINE = 2**20  # bytes, so that a source without line ends cannot fill the memory
_NUMBER = re.compile(r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_LEADING_DIGITS = re.compile(r"\s*[-+]?\d*")


class LineCutter:
    """With `may_start_midway`, a first line that is neither a header nor shaped as the second is dropped."""

    def __init__(self, may_start_midway: bool = False) -> None:
        self.unfinished = b""
        self._first_lines: list[str] | None = [] if may_start_midway else None  # until they can be compared

    @property
    def rest(self) -> str:
        """What has come of the next line."""
        return self.unfinished.decode(ENCODING, "replace")

    def add(self, data: bytes) -> list[str]:
        """The lines that `data` completes."""
        data = self.unfinished + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self.unfinished = data[end:]
        if len(self.unfinished) > LONGEST_LINE:
            raise FlumecastError(f"it sent over {LONGEST_LINE} bytes without a line end. Each sample must be one line.")
        lines = [line.decode(ENCODING, "replace") for line in data[:end].splitlines()]
        if self._first_lines is None:
            return lines
        lines = self._first_lines = [*self._first_lines, *filter(str.strip, lines)]
        if len(lines) < 2:
            return []
        self._first_lines = None
        return lines if _is_whole(lines[0], lines[1]) else lines[1:]


def _is_whole(line: str, next_line: str) -> bool:
    is_header = sum(map(str.isalpha, line)) > sum(map(str.isdigit, line))
    return is_header or _shape(line) == _shape(next_line)


def _shape(line: str) -> tuple[int, int, bool]:
    """What a cut at the front changes: the count of numbers, or how the first of them starts."""
    start = _LEADING_DIGITS.match(line)
    length = start.end() if start else 0
    return len(_NUMBER.findall(line)), length, line[length:].startswith(".")
