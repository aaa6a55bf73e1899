"""Where frames come from: a record, a server, or a model and a log."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from flumecast.analysis.markers import Marker, Span
from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model, Status


@dataclass(frozen=True, slots=True)
class Frames:
    """Consecutive frames, short of their fields."""

    seq: Ints  # (frame,)
    samples: Floats  # (frame, channel), as they were fed
    estimates: Estimates

    def __len__(self) -> int:
        return len(self.seq)

    def __getitem__(self, rows: slice | Bools) -> Self:
        return type(self)(self.seq[rows], self.samples[rows], self.estimates[rows])

    @property
    def t(self) -> Floats:
        """`(frame,)`, ascending."""
        return self.estimates.t

    @property
    def trusted(self) -> Bools:
        """Those that are neither out of range nor without data."""
        return self.estimates.status <= Status.DEGRADED

    @classmethod
    def from_npz(cls, content: bytes) -> Self:
        """As a server sends them: the raw `samples`, and an array for each column of `Estimates`."""
        with np.load(io.BytesIO(content)) as arrays:
            samples = arrays["samples"]
            estimates = Estimates(**{column.name: arrays[column.name] for column in fields(Estimates)})
        return cls(samples["seq"], samples["values"], estimates)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The frames of all `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        seq = np.concatenate([part.seq for part in parts])
        samples = np.concatenate([part.samples for part in parts])
        return cls(seq, samples, Estimates.join([part.estimates for part in parts]))


class NoFrames(FlumecastError):
    """An interval holds no frame."""


class Source(ABC):
    """It can be read any number of times, in bounded memory."""

    name: str
    model: Model

    @abstractmethod
    def read(self, spans: Sequence[Span]) -> Iterator[Frames]:
        """Its frames in these ascending `spans`, each once and in order. Others may be among them."""

    @abstractmethod
    def markers(self) -> list[Marker]:
        """Earliest first."""

    def mark(self, marker: Marker) -> Marker:
        """Keep a marker, and give it as it is kept."""
        raise FlumecastError(f"{self.name} cannot keep a marker.")

    def unmark(self, marker: Marker) -> None:
        """Remove one of `markers`."""
        raise FlumecastError(f"{self.name} cannot remove a marker.")
