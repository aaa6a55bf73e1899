"""A model and samples that no server recorded, as a source."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from flumecast.analysis.markers import Marker, Span
from flumecast.analysis.sequence.source import Frames, Source
from flumecast.arrays import Floats
from flumecast.model import Calibration, Model

SAMPLES_A_PUSH = 1024  # so that a long log takes no more memory than a short one


class LogSource(Source):
    """`rows` gives the blocks of times and samples afresh at each call. Markers last as long as it does."""

    def __init__(
        self,
        name: str,
        model: Model,
        rows: Callable[[], Iterable[tuple[Floats, Floats]]],
        calibration: Calibration | None = None,
    ) -> None:
        self.name = name
        self.model = model
        self._rows = rows
        self._calibration = calibration
        self._markers: list[Marker] = []
        if calibration:
            calibration.require(model.channels)

    def read(self, spans: Sequence[Span]) -> Iterator[Frames]:
        first_wanted = spans[0][0]
        stream = self.model.runtime.stream(report=False)
        next_seq = 0
        for t, samples in self._steps():
            if t[0] > spans[-1][1]:
                return
            values = self._calibration.apply(samples) if self._calibration else samples
            if t[-1] >= first_wanted:
                yield Frames(next_seq + np.arange(len(t)), samples, stream.push(values, t))
            elif t[-1] >= first_wanted - self.model.window:
                stream.prime(values, t)
            next_seq += len(t)

    def markers(self) -> list[Marker]:
        return sorted(self._markers, key=lambda marker: marker.start)

    def mark(self, marker: Marker) -> Marker:
        self._markers.append(marker)
        return marker

    def unmark(self, marker: Marker) -> None:
        self._markers.remove(marker)

    def _steps(self) -> Iterator[tuple[Floats, Floats]]:
        for t, samples in self._rows():
            for start in range(0, len(t), SAMPLES_A_PUSH):
                yield t[start : start + SAMPLES_A_PUSH], samples[start : start + SAMPLES_A_PUSH]
