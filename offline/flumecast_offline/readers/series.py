"""Many files of one frame each, as one recording. They are parsed once, on every core, into a temporary file."""

import os
import tempfile
import threading
import weakref
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import roles
from flumecast_offline.readers.numbering import frame_numbers
from flumecast_offline.readers.single import open_file

PARALLEL_BYTES = 2**26  # below this, starting processes costs more than it saves
BATCH_BYTES = 2**22
MOST_CORES = 8


@dataclass
class Parsed:
    """What one file turned out to be: a frame, several frames (`field` is None), or a `fault`."""

    path: Path
    fault: FlumecastError | None = None
    grid: Grid | None = None
    field: Floats | None = None
    time: float = 0.0
    time_unit: str | None = None
    notes: tuple[str, ...] = ()
    slot: int = -1  # its place in the spool
    checksum: int = 0


class Spool:
    """Frames in a temporary file, which goes when the last recording that reads it does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="flumecast-")  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, field: Floats) -> int:
        slot = self._file.tell()
        self._file.write(np.ascontiguousarray(field).data)
        return slot

    def read(self, slots: list[int], shape: tuple[int, ...]) -> Floats:
        out = np.empty((len(slots), *shape), np.float32)
        with self._lock:
            for slot, frame in zip(slots, out, strict=True):
                self._file.seek(slot)
                self._file.readinto(frame.data)
        return out


def parse_all(paths: list[Path], options: ReadOptions, spool: Spool) -> list[Parsed]:
    from flumecast.progress import track

    parsed = {}
    for one in track(_parsed(paths, options), "Reading frames", len(paths)):
        if one.field is not None:
            one.slot, one.field = spool.add(one.field), None
        parsed[one.path] = one
    return [parsed[path] for path in paths]


def _parsed(paths: list[Path], options: ReadOptions) -> Iterator[Parsed]:
    """In no set order. Other processes work from the first file on; this one, which need not start, from the last."""
    size = sum(path.stat().st_size for path in paths)
    if size < PARALLEL_BYTES or len(paths) < 16 or os.cpu_count() == 1:
        for path in paths:
            yield _parse(path, options)
        return
    from joblib.externals import loky  # unlike multiprocessing, it neither forks nor runs the user's script again

    step = max(1, BATCH_BYTES * len(paths) // size)
    batches = deque(paths[at : at + step] for at in range(0, len(paths), step))
    workers = max(1, min(loky.cpu_count(), MOST_CORES) - 1)
    with loky.ProcessPoolExecutor(workers) as pool:
        handed: deque[Future[list[Parsed]]] = deque()
        while batches or handed:
            while batches and len(handed) < 3 * workers:
                handed.append(pool.submit(_parse_batch, batches.popleft(), options))
            if handed[0].done() or not batches:
                yield from handed.popleft().result()
            else:
                for path in batches.pop():
                    yield _parse(path, options)


def _parse_batch(paths: list[Path], options: ReadOptions) -> list[Parsed]:
    return [_parse(path, options) for path in paths]


def _parse(path: Path, options: ReadOptions) -> Parsed:
    try:
        recording = open_file(path, options)
        if len(recording) > 1:
            return Parsed(path)
        field = recording.read(0, 1)[0]
    except FlumecastError as fault:
        return Parsed(path, fault)
    time, checksum = float(recording.times[0]), zlib.crc32(np.ascontiguousarray(field).data)
    checksum *= bool(np.nan_to_num(field).any())  # blank frames are no copies of each other
    return Parsed(path, None, recording.grid, field, time, recording.time_unit, recording.notes, checksum=checksum)


def join(name: str, frames: list[Parsed], spool: Spool) -> Recording:
    """One recording from frames in the natural order of their names."""
    grids = [frame.grid for frame in frames if frame.grid]
    usual = Counter(grid.shape for grid in grids).most_common(1)[0][0]
    model, grid = next((frame, grid) for frame, grid in zip(frames, grids, strict=True) if grid.shape == usual)
    for frame, own in zip(frames, grids, strict=True):
        if difference := own.difference(grid):
            raise FlumecastError(
                f"The grid changes: {frame.path.name} differs from {model.path.name} ({difference}). "
                "A recording needs one grid: move the odd files away."
            )
    notes = _file_notes(frames)
    unit = frames[0].time_unit
    stamps = np.array([frame.time for frame in frames])
    if unit is not None and all(f.time_unit == unit for f in frames) and 2 * len(set(stamps)) > len(stamps):
        frames, times = [frames[index] for index in np.argsort(stamps, kind="stable")], np.sort(stamps)
    else:
        times, unit = frame_numbers([frame.path for frame in frames]), None
    keep = [0]
    for index, (before, frame) in enumerate(pairwise(frames), 1):
        if times[index] > times[index - 1]:
            keep.append(index)
        elif frame.checksum == before.checksum:
            notes.append(f"Skipped {frame.path.name}: it is a duplicate of {before.path.name}.")
        else:
            raise FlumecastError(f"{before.path.name} and {frame.path.name} differ but claim the same time or number.")
    frames, times = [frames[index] for index in keep], times[keep]
    notes += _repeats(frames) + _jumps(frames, times)
    slots = [frame.slot for frame in frames]
    return Recording(name, grid, times, unit, lambda a, b: spool.read(slots[a:b], grid.shape), tuple(notes))


def _jumps(frames: list[Parsed], times: Floats) -> list[str]:
    steps = np.diff(times)
    usual = np.quantile(steps, 0.25, method="lower") if len(steps) else 1.0
    jumps = [
        f"{round(steps[at] / usual) - 1} between {frames[at].path.name} and {frames[at + 1].path.name}"
        for at in np.flatnonzero(steps > 1.5 * usual)
    ]
    return [f"Missing frames: {roles.listing(jumps, 5)}."] if jumps else []


def _repeats(frames: list[Parsed]) -> list[str]:
    first: dict[int, Parsed] = {}
    same = [
        f"{frame.path.name} repeats {first[frame.checksum].path.name}"
        for frame in frames
        if frame.checksum and first.setdefault(frame.checksum, frame) is not frame
    ]
    return [f"Duplicate frames: {roles.listing(same, 5)}."] if same else []


def _file_notes(frames: list[Parsed]) -> list[str]:
    """A note that holds for every file is given once; others by file, the first few."""
    files = defaultdict(list)
    for frame in frames:
        for note in frame.notes:
            files[note].append(frame.path.name)
    notes = [
        note if len(names) == len(frames) else f"{roles.listing(names, 3)}: {note}" for note, names in files.items()
    ]
    return notes if len(notes) < 7 else [*notes[:5], f"There are {len(notes) - 5} more such notes."]
