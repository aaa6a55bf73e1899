"""Samples with their estimates: frames, short of their fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flumecast.model import Estimates
from flumecast.wire import Records, header_dtype

_COLUMNS = [column.name for column in fields(Estimates)]
_IN_HEADER = ("t", "misfit", "uncertainty", "scale", "history", "status", "condition", "health")


@dataclass(frozen=True, slots=True)
class Batch:
    """Never empty; seqs ascend."""

    samples: Records  # raw
    estimates: Estimates
    arrived: float | None = None  # when its first sample came, by `time.monotonic`; None if it was recomputed

    @property
    def first(self) -> int:
        return int(self.samples["seq"][0])

    @property
    def last(self) -> int:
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

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        samples = join_samples([part.samples for part in parts])
        return cls(samples, Estimates.join([part.estimates for part in parts]), parts[0].arrived)

    def headers(self) -> Records:
        values = self.samples["values"]
        headers = np.zeros(len(self), header_dtype(values.shape[1]))
        headers["seq"], headers["values"] = self.samples["seq"], values
        for name in _IN_HEADER:
            headers[name] = getattr(self.estimates, name)
        return headers

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"samples": self.samples} | {name: getattr(self.estimates, name) for name in _COLUMNS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], arrived: float | None = None) -> Self:
        return cls(arrays["samples"], Estimates(*(arrays[name] for name in _COLUMNS)), arrived)


def join_samples(parts: Sequence[Records]) -> Records:
    """Through bytes, since `np.concatenate` compares structured types field by field for every part."""
    return parts[0] if len(parts) == 1 else np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
