"""Sorts the paths that a user gives into recordings, and the strays of a folder from its frames."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import containers, roles
from flumecast_offline.readers.numbering import family, runs
from flumecast_offline.readers.series import Parsed, Spool, join, parse_all
from flumecast_offline.readers.single import open_file

LARGEST_TEXT_FRAME = 2**25
MOST_DEPTH = 3  # of folders searched for frames


def open_paths(paths: Sequence[Path], options: ReadOptions) -> list[Recording]:
    """A folder of frames is one recording, and so are one-frame files given together. A file of many is its own."""
    groups: dict[Path, list[Path]] = {}  # a folder that was given, or the files given from one
    for path in dict.fromkeys(found for given in paths for found in _expand(Path(given))):
        groups.setdefault(path if path.is_dir() else path.parent / "*", []).append(path)
    recordings = []
    for members in groups.values():
        if members[0].is_dir():
            recordings += _open_folder(members[0], options, MOST_DEPTH)
        else:
            recordings += _open_files(members, options, in_folder=False)
    return recordings


def holds_fields(path: str | os.PathLike[str], options: ReadOptions) -> bool:
    """Whether `path` is PIV data rather than a probe log."""
    path = _expand(Path(path))[0]
    if path.is_dir():
        return True
    with path.open("rb") as file:
        head = file.read(512)
    if b"\0" in head or containers.opener(path, head):
        return not head.startswith(b"TDSm")
    try:
        return path.stat().st_size < LARGEST_TEXT_FRAME and bool(open_file(path, options))
    except roles.NotAField:
        return False
    except FlumecastError:
        return True


def _expand(path: Path) -> list[Path]:
    """Wildcards are expanded here too, because Windows shells leave them alone."""
    found = [path] if path.exists() else [Path(name) for name in sorted(glob.glob(str(path)))]  # noqa: PTH207
    if not found:
        raise FlumecastError(f"There is no file or folder {path}.")
    return found


def _open_folder(folder: Path, options: ReadOptions, depth: int) -> list[Recording]:
    if containers.is_zarr(folder) or containers.is_npy_folder(folder):
        return [_open_one(folder, options)]
    entries = sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=lambda p: roles.natural(p.name))
    fault = roles.NotAField(f"The folder {folder} holds no files.")
    try:
        if files := [path for path in entries if path.is_file()]:
            return _open_files(files, options, in_folder=True)
    except roles.NotAField as error:
        fault = error
    found = []
    for inner in filter(Path.is_dir, entries if depth else []):
        try:
            found += _open_folder(inner, options, depth - 1)
        except roles.NotAField:
            continue
    if not found:
        raise fault
    return found


def _open_one(path: Path, options: ReadOptions) -> Recording:
    try:
        return open_file(path, options)
    except FlumecastError as error:
        raise type(error)(f"{path}: {error}") from error


def _open_files(paths: list[Path], options: ReadOptions, in_folder: bool) -> list[Recording]:
    if len(paths) == 1:
        return [_open_one(paths[0], options)]
    spool = Spool()
    parsed = parse_all(paths, options, spool)
    frames = sorted((one for one in parsed if one.grid), key=lambda one: roles.natural(one.path.name))
    whole = [one.path for one in parsed if not one.grid and not one.fault]
    faults = [one for one in parsed if one.fault]
    folder = paths[0].resolve().parent
    if not frames and not whole:
        counts = Counter(family(one.path) for one in faults)
        one = max(faults, key=lambda one: (not isinstance(one.fault, roles.NotAField), counts[family(one.path)]))
        assert one.fault
        raise type(one.fault)(f"None of {len(paths)} files in {folder} is a vector field. {one.path.name}: {one.fault}")

    if in_folder and (not whole or len({family(one.path) for one in frames}) < len(frames)):
        frames, whole = _series(frames, folder), []  # a file of many frames beside them is these, converted
    elif in_folder:
        frames = []  # a mean field beside the recordings
    used = {*whole, *(one.path for one in frames)}
    families = set(map(family, used))
    for one in faults:
        # A file that is named like the frames is a broken frame, not a stray.
        if family(one.path) in families or not (in_folder or isinstance(one.fault, roles.NotAField)):
            raise FlumecastError(f"{one.path}: {one.fault} Mend it or leave it out.")
    parts = [frames[run] for run in runs([one.path for one in frames])] if frames else []
    recordings = [join(part[0].path.stem if parts[1:] else folder.name, part, spool) for part in parts]
    recordings += [_open_one(path, options) for path in whole]
    strays = {
        "no vector field": [one.path.name for one in faults],
        "not named like the frames": [one.path.name for one in parsed if not one.fault and one.path not in used],
    }
    notes = [f"Skipped, as {why}: {roles.listing(names)}." for why, names in strays.items() if names]
    return [replace(recordings[0], notes=(*notes, *recordings[0].notes)), *recordings[1:]]


def _series(frames: list[Parsed], folder: Path) -> list[Parsed]:
    """The frames that belong together by name. A mean field or a copy beside them is left out."""
    counts = Counter(family(one.path) for one in frames)
    repeated = [name for name, count in counts.most_common() if count > 1]
    if not repeated:
        return frames
    rivals = [name for name in repeated if 4 * counts[name] > counts[repeated[0]]]
    if len(rivals) > 1:
        patterns = [name.replace("#", "*") for name in rivals]
        raise FlumecastError(
            f"{folder} holds several series: {roles.listing(patterns)}. Give the files of one, or a folder for each."
        )
    return [one for one in frames if family(one.path) == repeated[0]]
