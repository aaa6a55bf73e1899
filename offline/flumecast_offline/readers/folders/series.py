"""Joins files of one frame each into a recording, and notes what is amiss among them."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError, listing
from flumecast.model import Grid
from flumecast.model.samples.times import LONGEST_USUAL_INTERVAL
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers.adjust import usual_interval
from flumecast_offline.readers.folders.parsing import FrameFile
from flumecast_offline.readers.folders.spool import FrameSpool
from flumecast_offline.readers.numbering import frame_numbers

MOST_LISTED = 5  # gaps, duplicates or notes; the rest are counted
MOST_NAMED_FILES = 3  # before a note that holds for only some


def join_frames(name: str, frames: list[FrameFile], spool: FrameSpool) -> Recording:
    """One recording from frames in the natural order of their names."""
    grid = _common_grid(frames)
    notes = _file_notes(frames)
    files = tuple(frame.path for frame in frames)
    frames, times, time_unit = _in_time_order(frames)
    frames, times, skipped = _without_copies(frames, times)
    notes += skipped + _repeat_notes(frames) + _gap_notes(frames, times)
    offsets = [frame.offset for frame in frames]

    def read(start: int, stop: int) -> Floats:
        return spool.read(offsets[start:stop], grid.shape)

    return Recording(name, grid, times, time_unit, read, tuple(notes), files=files)


def _common_grid(frames: list[FrameFile]) -> Grid:
    """Frames are compared with one of the commonest shape, so that the message names the odd one."""
    usual_shape, _ = Counter(frame.grid.shape for frame in frames).most_common(1)[0]
    reference = next(frame for frame in frames if frame.grid.shape == usual_shape)
    for frame in frames:
        if difference := frame.grid.difference(reference.grid):
            raise FlumecastError(
                f"The grid changes: {frame.path.name} differs from {reference.path.name} ({difference}). "
                "A recording needs one grid: move the odd files away."
            )
    return reference.grid


def _in_time_order(frames: list[FrameFile]) -> tuple[list[FrameFile], Floats, str | None]:
    """With their times and its unit: by their stamps if all have one and most differ, else by their names."""
    time_unit = frames[0].time_unit
    stamps = np.array([frame.time for frame in frames])
    all_stamped = time_unit is not None and all(frame.time_unit == time_unit for frame in frames)
    if all_stamped and 2 * len(set(stamps)) > len(stamps):
        order = np.argsort(stamps, kind="stable")
        return [frames[index] for index in order], stamps[order], time_unit
    return frames, frame_numbers([frame.path for frame in frames]), None


def _without_copies(frames: list[FrameFile], times: Floats) -> tuple[list[FrameFile], Floats, list[str]]:
    """The frames and times without those that repeat the one before, and a note on each of those."""
    kept = [0]
    notes = []
    for index, (before, frame) in enumerate(pairwise(frames), 1):
        if times[index] > times[index - 1]:
            kept.append(index)
        elif frame.checksum == before.checksum:
            notes.append(f"Skipped {frame.path.name}: it is a duplicate of {before.path.name}.")
        else:
            raise FlumecastError(f"{before.path.name} and {frame.path.name} differ but claim the same time or number.")
    return [frames[index] for index in kept], times[kept], notes


def _gap_notes(frames: list[FrameFile], times: Floats) -> list[str]:
    intervals = np.diff(times)
    if not len(intervals):
        return []
    usual = usual_interval(intervals)
    gaps = [
        f"{round(intervals[at] / usual) - 1} between {frames[at].path.name} and {frames[at + 1].path.name}"
        for at in np.flatnonzero(intervals > LONGEST_USUAL_INTERVAL * usual)
    ]
    return [f"Missing frames: {listing(gaps, MOST_LISTED)}."] if gaps else []


def _repeat_notes(frames: list[FrameFile]) -> list[str]:
    originals: dict[int, FrameFile] = {}
    repeats = []
    for frame in frames:
        original = originals.setdefault(frame.checksum, frame)
        if frame.checksum and original is not frame:
            repeats.append(f"{frame.path.name} repeats {original.path.name}")
    return [f"Duplicate frames: {listing(repeats, MOST_LISTED)}."] if repeats else []


def _file_notes(frames: list[FrameFile]) -> list[str]:
    """A note that holds for every file is given once; others by file, the first few."""
    files_by_note = defaultdict(list)
    for frame in frames:
        for note in frame.notes:
            files_by_note[note].append(frame.path.name)
    notes = [
        note if len(names) == len(frames) else f"{listing(names, MOST_NAMED_FILES)}: {note}"
        for note, names in files_by_note.items()
    ]
    unlisted = len(notes) - MOST_LISTED
    return [*notes[:MOST_LISTED], f"There are {unlisted} more such notes."] if unlisted > 1 else notes
