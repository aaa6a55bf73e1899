"""Samples with their estimates: frames, short of their fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flumecast.analysis.sequence.source import Frames
from flumecast.model import Estimates
from flumecast.wire import Records, header_dtype

_ESTIMATE_COLUMNS = [column.name for column in fields(Estimates)]
_IN_HEADER = ("t", "misfit", "uncertainty", "scale", "history", "status", "condition", "health")


@dataclass(frozen=True, slots=True)
class Batch:
    """One frame or more, whose seqs ascend."""

    samples: Records  # raw, before any calibration
    estimates: Estimates
    arrived: float | None = None  # when its first sample came, by `time.perf_counter`; None if it was recomputed

    @property
    def first(self) -> int:
        """The seq of its first frame."""
        return int(self.samples["seq"][0])

    @property
    def last(self) -> int:
        """The seq of its last frame."""
        return int(self.samples["seq"][-1])

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: slice) -> Self:
        if rows.indices(len(self)) == (0, len(self), 1):
            return self
        return type(self)(self.samples[rows], self.estimates[rows], self.arrived)

    def since(self, seq: int, limit: int) -> Self:
        """Up to `limit` frames from `seq` on, which must not be past `last`."""
        start = 0 if seq <= self.first else int(self.samples["seq"].searchsorted(np.uint64(seq)))
        return self[start : start + limit]

    def until(self, seq: int) -> Self:
        """The frames up to and including `seq`, which must not be before `first`."""
        return self[: int(self.samples["seq"].searchsorted(np.uint64(seq), "right"))]

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """The frames of all `batches`, in order."""
        if len(batches) == 1:
            return batches[0]
        samples = join_samples([batch.samples for batch in batches])
        return cls(samples, Estimates.join([batch.estimates for batch in batches]), batches[0].arrived)

    def frames(self, columns: list[int] | None = None) -> Frames:
        """For analysis. `columns` picks the recorded channels that the estimates are of."""
        values = self.samples["values"]
        return Frames(self.samples["seq"], values if columns is None else values[:, columns], self.estimates)

    def headers(self) -> Records:
        """The start of each frame's binary message."""
        values = self.samples["values"]
        headers = np.zeros(len(self), header_dtype(values.shape[1]))
        headers["seq"] = self.samples["seq"]
        headers["values"] = values
        for name in _IN_HEADER:
            headers[name] = getattr(self.estimates, name)
        return headers

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that it holds, by name, with one row a frame."""
        return {"samples": self.samples} | {name: getattr(self.estimates, name) for name in _ESTIMATE_COLUMNS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], arrived: float | None = None) -> Self:
        """The reverse of `arrays`."""
        return cls(arrays["samples"], Estimates(**{name: arrays[name] for name in _ESTIMATE_COLUMNS}), arrived)


def join_samples(parts: Sequence[Records]) -> Records:
    """Through bytes, since `np.concatenate` compares structured types field by field for every part."""
    if len(parts) == 1:
        return parts[0]
    return np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
