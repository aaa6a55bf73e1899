"""Sorts the paths that a user gives into recordings, and the strays of a folder from its frames."""

import glob
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flumecast.errors import FlumecastError, listing
from flumecast.field_options import ReadOptions
from flumecast.labels import family
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import containers
from flumecast_offline.readers.errors import NotAField
from flumecast_offline.readers.folders.parsing import FrameFile, ParsedFiles, parse_files
from flumecast_offline.readers.folders.series import join_frames
from flumecast_offline.readers.folders.spool import FrameSpool
from flumecast_offline.readers.formats import open_file
from flumecast_offline.readers.numbering import natural, runs

MOST_DEPTH = 3  # of folders searched for frames
RIVAL_SHARE = 0.25  # of the longest series: a shorter one beside it is strays, such as means or copies


def open_paths(paths: Sequence[Path], options: ReadOptions) -> list[Recording]:
    """A folder of frames is one recording, and so are one-frame files given together. A file of many is its own."""
    groups = defaultdict(list)  # a folder that was given, or the files given from one
    for path in dict.fromkeys(match for given in paths for match in expand(given)):
        groups[path if path.is_dir() else path.parent / "*"].append(path)
    recordings = []
    for members in groups.values():
        if members[0].is_dir():
            recordings += _open_folder(members[0], options, MOST_DEPTH)
        else:
            recordings += _open_files(members, options, whole_folder=False)
    return recordings


def expand(path: Path) -> list[Path]:
    """The paths that `path` stands for. Wildcards are expanded here too, because Windows shells leave them alone."""
    if path.exists():
        return [path]
    matches = sorted(glob.glob(str(path)))  # noqa: PTH207
    if not matches:
        raise FlumecastError(f"There is no file or folder {path}.")
    return [Path(match) for match in matches]


def _open_folder(folder: Path, options: ReadOptions, depth: int) -> list[Recording]:
    """The recordings among its files; if there are none, those in its subfolders, down to `depth`."""
    if containers.folder_loader(folder):
        return [_open_by_name(folder, options)]
    entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    entries.sort(key=lambda path: natural(path.name))
    fault = NotAField(f"The folder {folder} holds no files.")
    if files := [path for path in entries if path.is_file()]:
        try:
            return _open_files(files, options, whole_folder=True)
        except NotAField as error:
            fault = error
    recordings = []
    if depth:
        for subfolder in filter(Path.is_dir, entries):
            with suppress(NotAField):
                recordings += _open_folder(subfolder, options, depth - 1)
    if not recordings:
        raise fault
    return recordings


def _open_by_name(path: Path, options: ReadOptions) -> Recording:
    try:
        return replace(open_file(path, options), files=(path,))
    except FlumecastError as error:
        raise type(error)(f"{path}: {error}") from error


def _open_files(paths: list[Path], options: ReadOptions, whole_folder: bool) -> list[Recording]:
    """Files of one folder. If they are the `whole_folder`, and not the user's choice, some may be left out."""
    if len(paths) == 1:
        return [_open_by_name(paths[0], options)]
    folder = paths[0].resolve().parent
    parsed = parse_files(paths, options)
    if not parsed.frames and not parsed.recordings:
        raise _likeliest_fault(parsed.faults, folder)
    frames = sorted(parsed.frames, key=lambda frame: natural(frame.path.name))
    recording_files = parsed.recordings
    if whole_folder:
        frames, recording_files = _leave_out_strays(frames, recording_files, folder)
    used = {*recording_files, *(frame.path for frame in frames)}
    _refuse_broken_frames(parsed.faults, used, whole_folder)

    recordings = _join_runs(frames, parsed.spool, folder)
    recordings += [_open_by_name(path, options) for path in recording_files]
    first, *others = recordings
    return [replace(first, notes=(*_skip_notes(paths, parsed, used), *first.notes)), *others]


def _likeliest_fault(faults: dict[Path, FlumecastError], folder: Path) -> FlumecastError:
    """That of a broken field rather than of another kind of file, and of a series rather than of a stray."""
    family_sizes = Counter(map(family, faults))
    path = max(faults, key=lambda path: (not isinstance(faults[path], NotAField), family_sizes[family(path)]))
    fault = faults[path]
    return type(fault)(f"None of {len(faults)} files in {folder} is a vector field. {path.name}: {fault}")


def _leave_out_strays(
    frames: list[FrameFile], recording_files: list[Path], folder: Path
) -> tuple[list[FrameFile], list[Path]]:
    """A folder holds a series or whole recordings.

    A file of many frames beside a series is that series, converted. A lone frame beside recordings is their mean.
    """
    family_sizes = Counter(family(frame.path) for frame in frames)
    series = {name: size for name, size in family_sizes.most_common() if size > 1}
    if not series:
        return ([], recording_files) if recording_files else (frames, [])
    longest = max(series.values())
    rivals = [name for name, size in series.items() if size > RIVAL_SHARE * longest]
    if len(rivals) > 1:
        patterns = listing([name.replace("#", "*") for name in rivals])
        raise FlumecastError(f"{folder} holds several series: {patterns}. Give the files of one, or a folder for each.")
    return [frame for frame in frames if family(frame.path) == rivals[0]], []


def _refuse_broken_frames(faults: dict[Path, FlumecastError], used: set[Path], whole_folder: bool) -> None:
    """A file that is named like the frames is a broken frame, not a stray. So is a broken field that the user named."""
    used_families = set(map(family, used))
    for path, fault in faults.items():
        may_be_stray = whole_folder or isinstance(fault, NotAField)
        if family(path) in used_families or not may_be_stray:
            raise FlumecastError(f"{path}: {fault} Mend it or leave it out.")


def _join_runs(frames: list[FrameFile], spool: FrameSpool, folder: Path) -> list[Recording]:
    """A lone run is named for its folder, and each of several for its first file."""
    if not frames:
        return []
    by_run = [frames[run] for run in runs([frame.path for frame in frames])]
    return [join_frames(run[0].path.stem if len(by_run) > 1 else folder.name, run, spool) for run in by_run]


def _skip_notes(paths: list[Path], parsed: ParsedFiles, used: set[Path]) -> list[str]:
    skipped = {
        "no vector field": [path.name for path in parsed.faults],
        "not named like the frames": [path.name for path in paths if path not in parsed.faults and path not in used],
    }
    return [f"Skipped, as {why}: {listing(names)}." for why, names in skipped.items() if names]
