"""Feeds the lines of live instruments."""

import json
import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.feed.sender import NotThisRun, Sender
from flumecast.instruments.live.bookmark import Bookmark
from flumecast.instruments.live.merger import ClockChoice, LiveMerger
from flumecast.instruments.live.reader import SourceReader
from flumecast.instruments.options import LogOptions
from flumecast.instruments.sources.gather import Arrival, Inbox
from flumecast.instruments.sources.opening import followed_path, open_source
from flumecast.instruments.sources.rotation import can_be_followed
from flumecast.instruments.sources.source import TICK, LiveSource, Portion
from flumecast.instruments.track import Note

NO_SAMPLES = (np.empty(0), np.empty((0, 0)))


class LiveFeed:
    """The sources that `texts` name. A file is read on from the row after the last that the run was sent."""

    def __init__(
        self, sender: Sender, texts: Sequence[str], options: LogOptions, note: Note, clock: ClockChoice
    ) -> None:
        self._sender = sender
        model = sender.feeder.hello
        expected_values = len(model.channels) if len(texts) == 1 else 0
        self._sources: list[LiveSource] = []
        self._readers: list[SourceReader] = []
        self._names: list[str] = []  # of their positions in the spool
        self._saved: list[Bookmark | None] = []
        for text in texts:
            name = _position_name(followed_path(text))
            stored = sender.spool.positions.get(name)
            bookmark = Bookmark.model_validate_json(stored) if stored else None
            source = open_source(text, note, bookmark.place if bookmark else None)
            reader = SourceReader(source.name, source.path, options, note, sender.spool.set_aside, expected_values)
            if bookmark:
                reader.resume(json.loads(sender.spool.positions[f"opening of {name}"]), bookmark)
            self._sources.append(source)
            self._readers.append(reader)
            self._names.append(name)
            self._saved.append(bookmark)
        self._merger = LiveMerger(self._readers, model, options, note, clock)
        self._are_new_files = all(source.path for source in self._sources) and not any(self._saved)

    def require_earlier_files(self) -> None:
        """Refuse to carry the run on if all its files have given way to others: that is another experiment."""
        for source, bookmark in zip(self._sources, self._saved, strict=True):
            if source.path is None or bookmark is None or can_be_followed(source.path, bookmark.place):
                return
        raise NotThisRun("The files are no longer those that the run was fed from.")

    def run(self, idle_seconds: float) -> None:
        """Until every source has ended, all have been silent for `idle_seconds`, or the sender should end."""
        inbox = Inbox(self._sources)
        failure = None
        last_heard = time.perf_counter()
        try:
            while not inbox.is_finished:
                arrivals = inbox.take(TICK)
                last_heard = arrivals[-1].at if arrivals else last_heard
                failure = failure or self._deal_with(arrivals)
                is_idle = not arrivals and time.perf_counter() - last_heard > idle_seconds
                if is_idle or failure or inbox.failure or self._sender.should_end:
                    inbox.close()
        finally:
            inbox.close()
        if failure is None or (self._merger.has_started and not isinstance(failure, NotThisRun)):
            self._send_settled(math.inf)
        else:
            self._merger.abandon(str(failure))
        if error := failure or inbox.failure:
            raise error

    def _deal_with(self, arrivals: list[Arrival]) -> FlumecastError | None:
        """Gives the error if the lines make no samples."""
        try:
            for arrival in arrivals:
                self._add(arrival)
            # Judged by the last line read, so that falling behind never makes a source look silent.
            self._send_settled(arrivals[-1].at if arrivals else time.perf_counter())
        except FlumecastError as error:
            return error
        return None

    def _add(self, arrival: Arrival) -> None:
        portion = arrival.portion
        if arrival.is_last and not self._sender.stop.is_termination:  # else the next feed reads that line whole
            portion = Portion(unended=portion.pending, place=portion.place)
        if portion.follows_gap:
            self._send_settled(arrival.at)
            self._sender.leave_gap()
        self._merger.add(arrival.source, portion, arrival.at)
        if portion.follows_gap:
            self._readers[arrival.source].report_gap()
        if arrival.is_last:
            self._merger.end(arrival.source)

    def _send_settled(self, now: float) -> None:
        t, samples = self._merger.take(now) or NO_SAMPLES
        if len(t) and self._are_new_files:
            self._sender.require_later(t[0], ", ".join(source.name for source in self._sources))
            self._are_new_files = False
        self._sender.send(t, samples, self._new_positions())

    def _new_positions(self) -> dict[str, str]:
        positions = {}
        for index, reader in enumerate(self._readers):
            if reader.bookmark and reader.bookmark is not self._saved[index]:
                name = self._names[index]
                if self._saved[index] is None:
                    positions[f"opening of {name}"] = json.dumps(reader.log.opening)
                positions[name] = reader.bookmark.model_dump_json()
                self._saved[index] = reader.bookmark
        return positions


def _position_name(path: Path | None) -> str:
    """A link is not resolved, since a logger may point it at each new file."""
    return f"file {path.parent.resolve() / path.name}" if path else ""
