"""A PIV recording, as every reader hands it over."""

from collections.abc import Callable
from dataclasses import dataclass

from flumecast.arrays import Floats
from flumecast.model.geometry.grid import Grid


@dataclass(frozen=True)
class Recording:
    """Frames are read on demand, so a recording may be larger than memory."""

    name: str
    grid: Grid
    times: Floats  # (frame,) float64, strictly ascending; a missing frame leaves a jump
    time_unit: str | None  # "" if times are given without a unit; None if they are only frame numbers
    read: Callable[[int, int], Floats]  # frames start:stop as float32 (frame, component, y, x); flagged = NaN
    notes: tuple[str, ...] = ()  # what the user should know: skipped files, missing frames, no rate

    def __len__(self) -> int:
        return len(self.times)
