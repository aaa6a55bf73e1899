"""Parses many files, on several cores if they are large, and puts those of one frame in a spool."""

import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.cores import CORES
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.model import Grid
from flumecast_offline.readers.folders.spool import FrameSpool
from flumecast_offline.readers.formats import open_file

PARALLEL_BYTES = 2**26  # below this, starting processes costs more than it saves
PARALLEL_FILES = 16  # and fewer files cannot be shared out evenly
BATCH_BYTES = 2**22  # of files that a process is handed at once
BATCHES_A_WORKER = 3  # handed out ahead, so that none waits while this process parses one itself
MOST_CORES = 8


@dataclass(frozen=True)
class FrameFile:
    """A file that holds one frame."""

    path: Path
    grid: Grid
    time: float
    time_unit: str | None
    notes: tuple[str, ...]
    checksum: int  # 0 for a blank frame, since those are no copies of each other
    offset: int = -1  # in the spool


@dataclass(frozen=True)
class ParsedFiles:
    """What each file turned out to be, in the order given."""

    frames: list[FrameFile]
    recordings: list[Path]  # files of several frames
    faults: dict[Path, FlumecastError]
    spool: FrameSpool


# A frame with its field, why the file cannot be read, or None if it holds several frames.
_Outcome = tuple[FrameFile, Floats] | FlumecastError | None


def parse_files(paths: list[Path], options: ReadOptions) -> ParsedFiles:
    """A file that cannot be read raises nothing here: whether that matters depends on the others."""
    from flumecast.progress import track

    spool = FrameSpool()
    frames: dict[Path, FrameFile] = {}
    faults: dict[Path, FlumecastError] = {}
    for path, outcome in track(_outcomes(paths, options), "Reading frames", len(paths)):
        if isinstance(outcome, FlumecastError):
            faults[path] = outcome
        elif outcome is not None:
            frame, field = outcome
            frames[path] = replace(frame, offset=spool.add(field))
    return ParsedFiles(
        frames=[frames[path] for path in paths if path in frames],
        recordings=[path for path in paths if path not in frames and path not in faults],
        faults={path: faults[path] for path in paths if path in faults},
        spool=spool,
    )


def _outcomes(paths: list[Path], options: ReadOptions) -> Iterator[tuple[Path, _Outcome]]:
    """In no set order."""
    total_bytes = sum(path.stat().st_size for path in paths)
    if total_bytes < PARALLEL_BYTES or len(paths) < PARALLEL_FILES or CORES == 1:
        return _parse_each(paths, options)
    files_a_batch = max(1, BATCH_BYTES * len(paths) // total_bytes)
    batches = deque(paths[start : start + files_a_batch] for start in range(0, len(paths), files_a_batch))
    return _parse_in_parallel(batches, options)


def _parse_in_parallel(batches: deque[list[Path]], options: ReadOptions) -> Iterator[tuple[Path, _Outcome]]:
    """Other processes work from the first batch on; this one, which need not start, from the last."""
    from joblib.externals import loky  # unlike multiprocessing, it neither forks nor runs the user's script again

    workers = min(CORES, MOST_CORES) - 1
    with loky.ProcessPoolExecutor(workers) as pool:
        handed: deque[Future[list[tuple[Path, _Outcome]]]] = deque()
        while batches or handed:
            while batches and len(handed) < BATCHES_A_WORKER * workers:
                handed.append(pool.submit(_parse_batch, batches.popleft(), options))
            if handed[0].done() or not batches:
                yield from handed.popleft().result()
            else:
                yield from _parse_each(batches.pop(), options)


def _parse_batch(paths: list[Path], options: ReadOptions) -> list[tuple[Path, _Outcome]]:
    return list(_parse_each(paths, options))


def _parse_each(paths: list[Path], options: ReadOptions) -> Iterator[tuple[Path, _Outcome]]:
    return ((path, _parse(path, options)) for path in paths)


def _parse(path: Path, options: ReadOptions) -> _Outcome:
    try:
        recording = open_file(path, options)
        if len(recording) > 1:
            return None
        field = recording.read(0, 1)[0]
    except FlumecastError as fault:
        return fault
    is_blank = not np.nan_to_num(field).any()
    frame = FrameFile(
        path=path,
        grid=recording.grid,
        time=float(recording.times[0]),
        time_unit=recording.time_unit,
        notes=recording.notes,
        checksum=0 if is_blank else zlib.crc32(np.ascontiguousarray(field).data),
    )
    return frame, field
