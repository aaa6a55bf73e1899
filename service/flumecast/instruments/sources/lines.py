"""Cuts a stream of bytes into whole lines."""

from flumecast.errors import FlumecastError
from flumecast.instruments.tables.table import ENCODING

LONGEST_LINE = 2**20  # bytes, so that a source without line ends cannot fill the memory


class LineCutter:
    """With `starts_midway`, the first line is taken for the end of one and dropped."""

    def __init__(self, starts_midway: bool = False) -> None:
        self.unfinished = b""
        self._drops_next_line = starts_midway

    def add(self, data: bytes) -> list[str]:
        """The lines that `data` completes."""
        data = self.unfinished + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self.unfinished = data[end:]
        if len(self.unfinished) > LONGEST_LINE:
            raise FlumecastError(f"it sent over {LONGEST_LINE} bytes without a line end. Each sample must be one line.")
        lines = [line.decode(ENCODING, "replace") for line in data[:end].splitlines()]
        if self._drops_next_line and lines:
            self._drops_next_line = False
            return lines[1:]
        return lines
