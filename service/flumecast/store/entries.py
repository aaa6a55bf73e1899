"""What goes into a run's record, and the summary that comes out."""

from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel

from flumecast.model import Calibration, Event
from flumecast.wire import Gap


class Calibrated(BaseModel):
    """The calibration in force from `seq` on."""

    seq: int
    calibration: Calibration | None


@dataclass(frozen=True)
class Lost:
    """A gap, with the refused samples if they could be read: the user may yet rescue them."""

    gap: Gap
    samples: bytes = b""


@dataclass
class Changes:
    """What one commit adds."""

    samples: bytearray = field(default_factory=bytearray)  # binary samples
    others: list[Lost | Calibrated | Event] = field(default_factory=list)
    next_seq: int = 0


class RunInfo(BaseModel):
    """A run's summary. Counts and times are of what is on disk."""

    name: str
    id: str  # differs between two runs that had the same name
    model: str
    digest: str
    channels: int
    rate: float
    created: datetime
    updated: datetime
    notes: str
    samples: int
    missing: int  # seqs recorded as gaps
    next_seq: int
    first_seq: int | None
    last_seq: int | None
    first_t: float | None
    last_t: float | None
    state: Event | None  # the latest event
    calibrations: list[Calibrated]
    live: bool = False  # a feeder is connected
    fault: str | None = None  # why it is not being recorded
    owner: str | None = None  # the server that records it, if that is another

    @property
    def newest_seq(self) -> int:
        """`last_seq`, or -1 before the first sample."""
        return -1 if self.last_seq is None else self.last_seq

    @property
    def calibration(self) -> Calibration | None:
        """The one in force now."""
        return self.calibrations[-1].calibration if self.calibrations else None
