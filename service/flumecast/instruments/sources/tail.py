"""Lines from a file that is still being written, and from those that take its name."""

import os
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from flumecast.instruments.sources.lines import LONGEST_LINE, LineCutter
from flumecast.instruments.sources.marks import FileMark, FilePlace, fingerprint, modified_ns, size_of
from flumecast.instruments.sources.rotation import Candidate, candidates, next_new_file, open_log_file
from flumecast.instruments.sources.source import READ_BYTES, LineReader, Portion
from flumecast.instruments.track import Note

FILE_POLL = 0.002  # seconds between looks at a file; it adds to each sample's delay
FOLDER_POLL = 0.02  # between looks for a file, which cost more
SAVING_SECONDS = 1.0  # that a program gets to write the same rows anew, before they count as new ones
REMEMBERED_FILES = 8  # that are finished; older ones are told by their dates


def follow_file(path: Path, note: Note, resumed: FilePlace | None = None) -> LineReader:
    """From the start of `path`, or of the file that `resumed` is in, whatever its name is now."""
    follower = yield from _begin(path, note, resumed)
    try:
        while True:
            yield from follower.poll()
    finally:
        follower.file.close()


def _begin(path: Path, note: Note, resumed: FilePlace | None) -> Generator[Portion, None, _Follower]:
    if resumed is None and not path.exists():
        note(f"Waiting for {path} to appear.")
    while True:
        if resumed is None:
            with suppress(FileNotFoundError):
                file = open_log_file(path)
                return _Follower(path, note, file, FilePlace(mark=_start_of(file)))
        elif file_found := _resumed_file(path, resumed):
            file, is_same = file_found
            generation = resumed.generation if is_same else resumed.generation + 1
            place = FilePlace(mark=_start_of(file), generation=generation, finished=resumed.finished)
            return _Follower(path, note, file, place, follows_gap=not is_same)
        yield Portion()
        time.sleep(FOLDER_POLL)


def _resumed_file(path: Path, place: FilePlace) -> tuple[BinaryIO, bool] | None:
    """The file that was being read, and True; if that has gone, the one at `path`, and False."""
    with candidates(path, place) as found:
        for candidate in found or ():
            if candidate.is_copy or candidate.path == path:
                return _kept_open(candidate), candidate.is_copy
    return None


class _Follower:
    """Reads `file`, and changes it for the next when the log has moved on."""

    def __init__(self, path: Path, note: Note, file: BinaryIO, place: FilePlace, follows_gap: bool = False) -> None:
        self.file = file
        self._path = path
        self._note = note
        self._place = place
        self._follows_gap = follows_gap
        self._pending = LineCutter()  # what follows the last whole line; it is read again each time
        self._shrunk_at: float | None = None

    def poll(self) -> LineReader:
        """What is new; if nothing is, an empty portion and a short wait."""
        if self._follows_gap:
            self._follows_gap = False
            yield Portion(place=self._place, follows_gap=True)
        has_its_name = self._has_its_name()
        lines = self._read_lines()
        if lines:
            self._shrunk_at = None
            yield Portion(lines, pending=self._pending.rest, place=self._place)
            return
        is_current = has_its_name and lines is not None
        old_place = self._place
        last_words = Portion(unended=self._pending.rest, place=old_place)
        if not is_current and self._move_on(is_drained=lines is not None):
            if last_words and self._place.generation != old_place.generation:
                yield last_words
            return
        yield Portion(pending=self._pending.rest, place=self._place)
        time.sleep(FILE_POLL if is_current else FOLDER_POLL)

    def _has_its_name(self) -> bool:
        try:
            return os.path.samestat(self._path.stat(), os.fstat(self.file.fileno()))
        except FileNotFoundError, PermissionError:  # Windows gives the latter for a file that is being deleted
            return False

    def _read_lines(self) -> list[str] | None:
        """None if the file no longer holds what was read of it."""
        mark = self._place.mark
        modified = modified_ns(self.file)
        data = mark.read_on(self.file, READ_BYTES)
        if data and len(data) == READ_BYTES and len(data.splitlines()) == 1:
            data = mark.read_on(self.file, LONGEST_LINE + 1)
        if data is None:
            return None
        self._pending = LineCutter()
        is_rest_of_line_end = mark.tail.endswith(b"\r") and data.startswith(b"\n")  # lines must count alike each time
        lines = self._pending.add(data[1:] if is_rest_of_line_end else data)
        if whole := data[: len(data) - len(self._pending.unfinished)]:
            self._place = self._place.model_copy(update={"mark": mark.after(whole, modified)})
        return lines

    def _move_on(self, is_drained: bool) -> bool:
        """Whether there is more to read now. `is_drained` if the open file is whole, and read to its end."""
        n_seen = self._place.mark.size + len(self._pending.unfinished)
        with candidates(self._path, self._place) as found:
            if not found:
                return False
            copies = [candidate for candidate in found if candidate.is_copy]
            for copy in copies:
                has_more = size_of(copy.file) > n_seen
                if has_more or copy.path == self._path:
                    self._change_to(copy)
                    return has_more
            new = next_new_file(self._path, found)
            if new is None or (not copies and self._may_be_saving(new)):
                return False
            if is_drained and size_of(self.file) > n_seen:  # its writer was not quite done
                return True
            self._begin_generation(new, copies)
        self._follows_gap = not is_drained and not copies
        self._note(f"{self._path} was replaced or emptied: reading {new.path.name} from its start.")
        return True

    def _may_be_saving(self, new: Candidate) -> bool:
        if not self._place.mark.may_come_in(new.file):
            return False
        self._shrunk_at = self._shrunk_at or time.perf_counter()
        return time.perf_counter() - self._shrunk_at < SAVING_SECONDS

    def _begin_generation(self, new: Candidate, copies: list[Candidate]) -> None:
        finished = (*self._place.finished, *(fingerprint(copy.file) for copy in copies))[-REMEMBERED_FILES:]
        self._place = FilePlace(mark=_start_of(new.file), generation=self._place.generation + 1, finished=finished)
        self._pending = LineCutter()
        self._shrunk_at = None
        self._change_to(new)

    def _change_to(self, candidate: Candidate) -> None:
        self.file.close()
        self.file = _kept_open(candidate)


def _start_of(file: BinaryIO) -> FileMark:
    return FileMark(modified_ns=modified_ns(file))


def _kept_open(candidate: Candidate) -> BinaryIO:
    """The same file, even if it has been renamed again since it was chosen."""
    return os.fdopen(os.dup(candidate.file.fileno()), "rb", buffering=0)
