"""Results are written under hidden names and renamed when whole, so nobody ever sees half of one.

An error or a signal removes the draft. A whole result that cannot be renamed, as when Windows has the old one open in
another program, is kept beside its place.
"""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.outputs.guard import IsEarlierOutput


@contextmanager
def new_files(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """A draft to write for each of `paths`, with the same suffix. None is replaced until all are written."""
    places = [path.resolve() for path in paths]
    drafts = [_hidden_beside(place) for place in places]
    for place in places:
        place.parent.mkdir(parents=True, exist_ok=True)
    with _removed_on_failure(drafts):
        yield drafts
        complaints = [_move_or_keep(draft, place) for draft, place in zip(drafts, places, strict=True)]
    _complain(complaints)


@contextmanager
def new_folder(path: Path, is_earlier_output: IsEarlierOutput) -> Iterator[Path]:
    """An empty folder to fill. It replaces an earlier output whole; in any other folder, only files of its names."""
    place = path.resolve()

    def is_replaced_whole() -> bool:
        return not place.exists() or is_earlier_output(place)

    draft = _hidden_beside(place if is_replaced_whole() else place / place.name)
    with _removed_on_failure([draft]):
        draft.mkdir(parents=True)
        yield draft
        if is_replaced_whole():  # asked again, since somebody may have saved a file there meanwhile
            complaints = [_move_or_keep(draft, place)]
        else:
            complaints = [_move_or_keep(file, place / file.name) for file in sorted(draft.iterdir())]
    with suppress(OSError):  # it has gone, or holds something that is kept
        draft.rmdir()
    _complain(complaints)


def _hidden_beside(place: Path) -> Path:
    return place.with_name(f".{uuid.uuid4().hex[:8]}.{place.name}")


@contextmanager
def _removed_on_failure(drafts: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for draft in drafts:
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(OSError):
                draft.unlink()
        raise


def _move_or_keep(draft: Path, place: Path) -> str:
    """Gives a complaint if the draft had to stay out of its place; else ""."""
    try:
        if draft.is_dir() and place.exists():
            _swap_folders(draft, place)
        else:
            draft.replace(place)
    except OSError as error:
        return (
            f"{place} could not be replaced ({error.strerror}); is it open in another program? "
            f"The new one is kept as {_made_visible(draft, place)}."
        )
    return ""


def _swap_folders(draft: Path, place: Path) -> None:
    """No system renames a folder onto a full one, so the old one steps aside, and comes back if need be."""
    old = _hidden_beside(place)
    try:
        place.rename(old)
        draft.rename(place)
    finally:
        if not place.exists():
            old.rename(place)
        shutil.rmtree(old, ignore_errors=True)


def _made_visible(draft: Path, place: Path) -> Path:
    suffix = "" if draft.is_dir() else place.suffix
    stem = place.name.removesuffix(suffix)
    names = (place.with_name(f"{stem}-new{number or ''}{suffix}") for number in count())
    with suppress(OSError):
        return draft.rename(next(name for name in names if not name.exists()))
    return draft


def _complain(complaints: Sequence[str]) -> None:
    if any(complaints):
        raise FlumecastError(" ".join(filter(None, complaints)))
