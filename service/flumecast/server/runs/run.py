"""An open run as its readers see it: recent frames in memory, older ones on demand."""

import asyncio
import time
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import deque
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any

import numpy as np

from flumecast.model import Event, Model
from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.peer import Peer
from flumecast.server.runs.decoder import Decoder
from flumecast.store.batch import Batch, join_samples
from flumecast.store.record import Record, RunInfo
from flumecast.wire import MAX_SEQ, Change, Notice, Records, samples_from

RECENT_BYTES = 16 * 2**20
_OBJECT_BYTES = 2000  # what Python adds to a batch's arrays
_RECALL_STEP = 512

Recall = Callable[[int, int, int], Awaitable[Batch | None]]  # first seq, last seq, most frames


class Run(ABC):
    def __init__(self, info: RunInfo, model: Model) -> None:
        self.name, self.id, self.model_name, self.rate = info.name, info.id, info.model, info.rate
        self.model, self.decoder = model, Decoder(model)
        self.last_seq = -1 if info.last_seq is None else info.last_seq  # of the newest frame
        self.last_t = info.last_t
        self.acked = info.next_seq - 1
        self.state = info.state
        self.calibration = info.calibrations[-1].calibration if info.calibrations else None
        self.events: deque[Event] = deque(maxlen=256)
        self.fault: str | None = None
        self.frames = 0  # since the run was opened
        self.arrived: float | None = None
        self.peers: set[Peer] = set()
        self.users = 0
        self.recent_bytes = 0
        self._recent: deque[Batch] = deque()
        self._recent_from = self.last_seq + 1  # every frame from this seq on is in `_recent`
        self._recalled: Batch | None = None  # an idle run is asked for its latest frame again and again
        self._grown = asyncio.Event()

    @property
    @abstractmethod
    def live(self) -> bool:
        """Whether a feeder is connected."""

    @property
    def settled(self) -> bool:
        """Whether it can be closed without waiting for the disk."""
        return True

    @property
    @abstractmethod
    def record(self) -> Record:
        """Raises `Elsewhere` if another server has it."""

    @abstractmethod
    async def info(self) -> RunInfo: ...

    @abstractmethod
    def recall(self) -> Recall:
        """A reader of the frames that are no longer in memory."""

    @abstractmethod
    async def close(self) -> None: ...

    @cached_property
    def frame_types(self) -> dict[str, np.dtype[Any]]:
        """One frame's part of each of a batch's arrays."""
        blank = np.empty((0, len(self.model.channels)))
        arrays = Batch(samples_from(0, 0, blank), self.model.estimate(blank)).arrays()
        return {name: np.dtype((array.dtype, array.shape[1:])) for name, array in arrays.items()}

    @cached_property
    def frame_bytes(self) -> int:
        return sum(dtype.itemsize for dtype in self.frame_types.values())

    def tell(self, notice: Notice) -> None:
        for peer in self.peers:
            peer.tell(notice)

    async def reach(self, seq: int) -> None:
        """Waits for a frame at `seq` or later."""
        while self.last_seq < seq:
            await self._grown.wait()

    def recent(self, seq: int, limit: int) -> Batch | None:
        """Up to `limit` frames from `seq` on, if they are in memory."""
        if not self._recent or not self._recent_from <= seq <= self.last_seq:
            return None
        if seq >= self._recent[-1].first:
            return self._recent[-1].since(seq, limit)
        parts = []
        for index in range(bisect_left(self._recent, seq, key=lambda batch: batch.last), len(self._recent)):
            parts.append(self._recent[index].since(seq, limit))
            if (limit := limit - len(parts[-1])) <= 0:
                break
        return Batch.join(parts)

    async def frame(self, seq: int) -> Batch:
        batch = self.recent(seq, 1) or self._recalled
        if batch is None or (batch is self._recalled and batch.first != seq):
            batch = self._recalled = await self.recall()(seq, seq, 1)
        if batch is None or batch.first != seq:
            cause = "is a gap" if seq <= max(self.last_seq, self.acked) else f"is past the latest, {self.last_seq}"
            raise Refusal("not_found", f"Run {self.name!r} has no frame at seq {seq}: it {cause}.")
        return batch

    async def near(self, t: float) -> Records:
        """Some samples, among them those on either side of `t`."""
        index = bisect_left(self._recent, t, key=lambda batch: batch.estimates.t[-1])
        parts = [self._recent[i].samples for i in (index - 1, index) if 0 <= i < len(self._recent)]
        if not parts or t < parts[0]["t"][0]:
            stored = await pools.query(self.record.near, t)
            parts = [
                stored,
                *(part[part["seq"] > stored["seq"].max(initial=0)] if len(stored) else part for part in parts),
            ]
        return join_samples(parts)

    def _publish(self, batch: Batch, events: list[Event]) -> None:
        self._recent.append(batch)
        self.recent_bytes += self._size(batch)
        self.last_seq, self.last_t = batch.last, float(batch.estimates.t[-1])
        self.frames, self.arrived = self.frames + len(batch), time.monotonic()
        self._forget()
        for event in events:
            self.state = event
            self.events.append(event)
            self.tell(Change(**dict(event)))
        self._grown.set()
        self._grown.clear()

    def _forget(self) -> None:
        """Only frames that are on disk may leave memory."""
        while self.recent_bytes > RECENT_BYTES and len(self._recent) > 1 and self._recent[0].last <= self.acked:
            oldest = self._recent.popleft()
            self.recent_bytes -= self._size(oldest)
            self._recent_from = oldest.last + 1

    def _size(self, batch: Batch) -> int:
        return len(batch) * self.frame_bytes + _OBJECT_BYTES


class Cursor:
    """Every frame from `seq` on, in order, however far behind the reader falls."""

    def __init__(self, run: Run, seq: int) -> None:
        self.run, self.seq = run, seq
        self._recall: Recall | None = None
        self._recalled: Batch | None = None

    async def take(self, limit: int) -> Batch:
        """The next frames, waiting for one if need be."""
        await self.run.reach(self.seq)
        batch = self.run.recent(self.seq, limit)
        if batch is None:
            if self._recalled is None or self._recalled.last < self.seq:
                self._recall = self._recall or self.run.recall()
                self._recalled = await self._recall(self.seq, MAX_SEQ, _RECALL_STEP)
            if self._recalled is None:
                raise Refusal("unavailable", f"The frames of run {self.run.name!r} from seq {self.seq} cannot be read.")
            batch = self._recalled.since(self.seq, limit)
        self.seq = batch.last + 1
        return batch
