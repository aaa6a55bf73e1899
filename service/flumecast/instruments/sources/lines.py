"""Cuts a stream of bytes into whole lines."""

from flumecast.errors import FlumecastError

LONGEST_LINE = 2**20


class Lines:
    def __init__(self, starts_midway: bool = False) -> None:
        self.unfinished = b""
        self._skip = starts_midway

    def add(self, data: bytes) -> list[str]:
        data = self.unfinished + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self.unfinished = data[end:]
        if len(self.unfinished) > LONGEST_LINE:
            raise FlumecastError(f"it sent over {LONGEST_LINE} bytes without a line end. Each sample must be one line.")
        lines = [line.decode("utf-8-sig", "replace") for line in data[:end].splitlines()]
        if self._skip and lines:
            self._skip = False
            return lines[1:]
        return lines
