"""Some spans of time of a source, read as often as an analysis needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Self

import numpy as np

from flumecast.analysis.labelled import Fact, model_facts, time_unit
from flumecast.analysis.markers import ALL_TIME, Span, between, common, spans_of
from flumecast.analysis.sequence.durations import CONTEXT, durations
from flumecast.analysis.sequence.source import Frames, NoFrames, Source
from flumecast.arrays import Floats
from flumecast.model import Model, Status

FEWEST_FRAMES_A_BLOCK = 256  # a live run's come one by one, and numpy is slow on so few


@dataclass(frozen=True)
class Selection:
    """Iterating gives blocks of its frames, in order. None is empty."""

    source: Source
    spans: Sequence[Span] = (ALL_TIME,)
    marker_names: tuple[str, ...] = ()  # that it was narrowed by

    @property
    def model(self) -> Model:
        """That of its frames."""
        return self.source.model

    def between(self, start: float | None, end: float | None) -> Self:
        """Its part from `start` to `end`; None leaves an end open."""
        return replace(self, spans=common(self.spans, [between(start, end)]))

    def during(self, marker: str) -> Self:
        """Its part under the markers of this name."""
        spans = common(self.spans, spans_of(marker, self.source.markers()))
        return replace(self, spans=spans, marker_names=(*self.marker_names, marker))

    def __iter__(self) -> Iterator[Frames]:
        if not self.spans:
            return
        starts, ends = np.transpose(self.spans)
        waiting: list[Frames] = []
        for frames in self.source.read(self.spans):
            span = starts.searchsorted(frames.t, "right") - 1
            inside = (span >= 0) & (frames.t <= ends[span])
            if inside.any():
                waiting.append(frames if inside.all() else frames[inside])
            if sum(map(len, waiting)) >= FEWEST_FRAMES_A_BLOCK:
                yield Frames.join(waiting)
                waiting = []
        if waiting:
            yield Frames.join(waiting)

    def trusted(self, census: Census) -> Iterator[tuple[Frames, Floats]]:
        """Its trusted frames, each with the time that it stands for. All frames are counted in `census`."""
        earlier: Floats = np.empty(0)
        for frames, following in pairwise(chain(self, [None])):
            assert frames is not None
            later = np.empty(0) if following is None else following.t[:CONTEXT]
            lasting = durations(np.concatenate([earlier, frames.t, later]), lone=1 / self.model.rate)
            lasting = lasting[len(earlier) :][: len(frames)]
            earlier = frames.t[-CONTEXT:]
            census.add(frames, lasting)
            trusted = frames.trusted
            if trusted.any():
                yield (frames, lasting) if trusted.all() else (frames[trusted], lasting[trusted])
        if not census.by_status.any():
            raise self.no_frames()

    def no_frames(self) -> NoFrames:
        """The error for when it is empty."""
        return NoFrames(f"{self.source.name!r} has no frames in that interval.")


class Census:
    """How many frames of each status a pass over a selection met."""

    def __init__(self, selection: Selection) -> None:
        self.by_status = np.zeros(len(Status), int)
        self.duration = 0.0  # of the trusted frames
        self._selection = selection
        self._start = np.inf
        self._end = -np.inf

    def add(self, frames: Frames, lasting: Floats) -> None:
        """Count the next frames."""
        self.by_status += np.bincount(frames.estimates.status, minlength=len(Status))
        self.duration += float(lasting[frames.trusted].sum())
        self._start = min(self._start, frames.t[0])
        self._end = frames.t[-1]

    @property
    def trusted(self) -> int:
        """How many could be used."""
        return int(self.by_status[: Status.DEGRADED + 1].sum())

    def facts(self, used: int | None = None) -> dict[str, Fact]:
        """What a result says of its frames. `used` is how many went into it, if not all that were trusted."""
        model = self._selection.model
        return {
            "run": self._selection.source.name,
            "start": float(self._start),
            "end": float(self._end),
            "time_unit": time_unit(model),
            "frames": self.trusted if used is None else used,
            "degraded_frames": int(self.by_status[Status.DEGRADED]),
            "untrusted_frames": int(self.by_status.sum()) - self.trusted,
            **model_facts(model),
        }
