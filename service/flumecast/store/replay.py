"""Frames recomputed from the record. They equal those that were streamed, since a model's memory is finite."""

from collections.abc import Iterator

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Model, Stream
from flumecast.store.batch import Batch
from flumecast.store.record import Record
from flumecast.wire import Records

SAMPLES_A_PRIMING = 4096  # read at once, so that a long window takes no more memory than a short one
FRAMES_A_BATCH = 1024  # likewise for a long interval


class Replay:
    """A reader of a record's frames. Reading on from the previous call costs only the new samples. Calls block."""

    def __init__(self, record: Record, model: Model, columns: list[int] | None = None) -> None:
        """`columns` picks the recorded channels that `model` takes, if the run began with another."""
        self._record = record
        self._model = model
        self._columns = slice(None) if columns is None else columns
        self._stream = model.stream()
        self._next_seq: int | None = None  # the stream has seen what it needs of all before this

    def read(self, first: int, last: int, limit: int) -> Batch | None:
        """The earliest `limit` frames with seqs from `first` to `last`, if there are any."""
        samples = self._record.samples(first, last, limit)
        if not len(samples):
            return None
        if first != self._next_seq:
            self.resume(int(samples["seq"][0]), float(samples["t"][0]))
        estimates = self._stream.push(self._model_values(samples), samples["t"])
        self._stream.events()  # dropped: the record has them already
        self._next_seq = int(samples["seq"][-1]) + 1
        return Batch(samples, estimates)

    def batches(self, first: int, last: int) -> Iterator[Batch]:
        """Every frame from `first` to `last`, in bounded memory."""
        while batch := self.read(first, last, FRAMES_A_BATCH):
            yield batch
            first = batch.last + 1

    def resume(self, seq: int, t: float) -> Stream:
        """A stream that has seen all it needs of the samples before `seq`, to go on at time `t` or later."""
        self._prime(since=t - self._model.runtime.calm_window, before_seq=seq)
        if not self._stream.calm:
            self._prime(since=t - self._model.window, before_seq=seq)
        return self._stream

    def _prime(self, since: float, before_seq: int) -> None:
        self._stream = self._model.stream()
        around_start = self._record.near(since)
        # One sample before the window too, so that rounding cannot cut off its edge.
        row = max(0, int(np.searchsorted(around_start["t"], since)) - 1)
        self._next_seq = int(around_start["seq"][row])
        while len(samples := self._record.samples(self._next_seq, before_seq - 1, SAMPLES_A_PRIMING)):
            self._stream.prime(self._model_values(samples), samples["t"])
            self._next_seq = int(samples["seq"][-1]) + 1

    def _model_values(self, samples: Records) -> Floats:
        """The channels that the model takes, calibrated as they were at the time: `(sample, channel)`."""
        seqs = samples["seq"]
        values = samples["values"].copy()
        changes = self._record.calibrations(int(seqs[0]), int(seqs[-1]))
        starts = np.searchsorted(seqs, np.array([change.seq for change in changes], np.uint64))
        for change, start, end in zip(changes, starts, [*starts[1:], None], strict=False):
            if change.calibration:
                values[start:end] = change.calibration.apply(values[start:end])
        return values[:, self._columns]
