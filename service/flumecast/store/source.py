"""A run's record as a source of frames for analysis, whether or not its server is running."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from flumecast.analysis.markers import Marker, Span
from flumecast.analysis.sequence.source import Frames, NoFrames, Source
from flumecast.errors import listing
from flumecast.model import Model, load
from flumecast.model.bundle.folder import read_bundle
from flumecast.store.errors import NotStored
from flumecast.store.folder import pinned_path, record_path, record_paths
from flumecast.store.interval import Interval
from flumecast.store.other_model import recorded_columns
from flumecast.store.record import Record
from flumecast.store.replay import Replay


class RecordedRun(Source):
    """The file is open only while it is read. `model` redoes the run with another than it began with.

    Attributes:
        path: the record's file.
        info: the run's summary when it was opened.
    """

    def __init__(self, data: Path, name: str, model: Model | None = None, interval: Interval | None = None) -> None:
        self.name = name
        self.path = record_path(data, name)
        if not self.path.exists():
            names = sorted(file.stem for file in record_paths(data))
            remedy = "`data=` names the server's folder."
            raise NotStored(f"There is no run {name!r} in {data} (it has {listing(names)}). {remedy}")
        with self._opened() as record:
            self.info = record.info()
        pinned = pinned_path(data, self.info.digest)
        self.model = model or load(pinned)
        self._columns = recorded_columns(read_bundle(pinned).manifest, model) if model else None
        self._interval = interval or Interval()

    def read(self, spans: Sequence[Span]) -> Iterator[Frames]:
        with self._opened() as record:
            replay = Replay(record, self.model, self._columns)
            for first, last in self._seq_ranges(record, spans):
                for batch in replay.batches(first, last):
                    yield batch.frames(self._columns)

    def count(self, spans: Sequence[Span]) -> int:
        """How many frames `read` gives. None is an error, which says what the run does hold."""
        with self._opened() as record:
            total = sum(record.count(first, last) for first, last in self._seq_ranges(record, spans))
        if not total:
            info = self.info
            extent = f"seq {info.first_seq} to {info.last_seq}, t = {info.first_t} to {info.last_t}"
            holds = extent if info.samples else "nothing"
            raise NoFrames(f"Run {self.name!r} has no frames in that interval; it holds {holds}.")
        return total

    def markers(self) -> list[Marker]:
        with self._opened() as record:
            return record.markers()

    def mark(self, marker: Marker) -> Marker:
        with self._opened() as record:
            return record.mark(marker)

    def unmark(self, marker: Marker) -> None:
        with self._opened() as record:
            record.unmark(marker.id or 0)

    def _opened(self) -> closing[Record]:
        return closing(Record(self.path))

    def _seq_ranges(self, record: Record, spans: Sequence[Span]) -> list[tuple[int, int]]:
        return [part.seqs_in(record) for part in self._interval.parts(record.markers(), spans)]
