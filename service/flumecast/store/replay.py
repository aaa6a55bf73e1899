"""Frames recomputed from the record. They equal those that were streamed, since a model's memory is finite."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Model, Stream
from flumecast.store.batch import Batch
from flumecast.store.record import Record
from flumecast.wire import Records

_PRIMING_STEP = 4096


class Replay:
    """Reading on from the previous call costs only the new samples. Calls block."""

    def __init__(self, record: Record, model: Model, columns: list[int] | slice = slice(None)) -> None:
        """`columns` picks the recorded channels that `model` takes, if it is not the run's own."""
        self._record, self._model, self._columns = record, model, columns
        self._stream = model.stream()
        self._next: int | None = None

    def read(self, first: int, last: int, limit: int) -> Batch | None:
        samples = self._record.samples(first, last, limit)
        if not len(samples):
            return None
        if first != self._next:
            self.resume(int(samples["seq"][0]), float(samples["t"][0]))
        estimates = self._stream.push(self._take(samples), samples["t"])
        self._stream.events()  # the record has them already
        return Batch(samples, estimates)

    def resume(self, seq: int, t: float) -> Stream:
        """A stream that has seen all it needs of the samples before `seq`, to go on at time `t` or later."""
        for window in (self._model.runtime.calm_window, self._model.window):
            self._stream = self._model.stream()
            earlier = self._record.near(start := t - window)
            # One sample before the window too, so that rounding cannot cut off its edge.
            self._next = int(earlier["seq"][max(0, int(np.searchsorted(earlier["t"], start)) - 1)])
            while len(samples := self._record.samples(self._next, seq - 1, _PRIMING_STEP)):
                self._stream.prime(self._take(samples), samples["t"])
            if self._stream.calm:
                break
        return self._stream

    def _take(self, samples: Records) -> Floats:
        """The model's own channels, calibrated."""
        seq, values = samples["seq"], samples["values"].copy()
        changes = self._record.calibrations(int(seq[0]), int(seq[-1]))
        starts = np.searchsorted(seq, np.array([change.seq for change in changes], np.uint64))
        for change, start, end in zip(changes, starts, [*starts[1:], None], strict=False):
            if change.calibration:
                values[start:end] = change.calibration.apply(values[start:end])
        self._next = int(seq[-1]) + 1
        return values[:, self._columns]
