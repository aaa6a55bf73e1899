"""An open run as its readers see it: recent frames in memory, older ones on demand."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any

import numpy as np

from flumecast.analysis.markers import Marker
from flumecast.model import Event, Model
from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.peer import Peer
from flumecast.server.runs.decoder import SharedDecoder
from flumecast.server.runs.recent import RecentFrames
from flumecast.server.runs.waiting import Pulse
from flumecast.store.batch import Batch, join_samples
from flumecast.store.entries import RunInfo
from flumecast.store.record import Record
from flumecast.wire import Change, Notice, Records, samples_from

RECENT_EVENTS = 256  # kept until their frames have gone to Redis; the record has them all

Recall = Callable[[int, int, int], Awaitable[Batch | None]]  # from the first seq, the last seq and the most frames


class Run(ABC):
    """What a run that is recorded here and one that is mirrored have in common."""

    def __init__(self, info: RunInfo, model: Model) -> None:
        self.name = info.name
        self.id = info.id
        self.owner = info.owner  # the server that records it, if that is another
        self.rate = info.rate
        self.model = model
        self.model_name = info.model  # a pinned copy is named after its digest
        self.calibration = info.calibration
        self.decoder = SharedDecoder(model)

        self.last_seq = info.newest_seq  # of the newest frame, on disk or not
        self.last_t = info.last_t
        self.acked = info.next_seq - 1  # every seq up to this is on disk, or a gap
        self.state = info.state  # the latest event
        self.events: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self.fault: str | None = None  # why it is not being recorded, or not reaching this replica
        self.frames_since_opened = 0
        self.last_arrival: float | None = None  # of a frame, by `time.perf_counter`

        self.peers: set[Peer] = set()  # the sockets that are told its events
        self.users = 0  # the sockets and requests that keep it open
        self._recent = RecentFrames(self.last_seq + 1)
        self._recalled: Batch | None = None  # an idle run is asked for its latest frame again and again
        self._grown = Pulse()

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
        """Its file. Raises `Elsewhere` if another server has it."""

    @abstractmethod
    async def info(self) -> RunInfo:
        """Its summary, as of now."""

    async def markers(self) -> list[Marker]:
        """Earliest first."""
        return await pools.query(self.record.markers)

    @abstractmethod
    def recall(self) -> Recall:
        """A reader of the frames that are no longer in memory. It is quickest when read in order."""

    @abstractmethod
    async def close(self) -> None:
        """Finish its work, and stop its tasks."""

    @cached_property
    def frame_types(self) -> dict[str, np.dtype[Any]]:
        """The type of one frame's row in each of `Batch.arrays`."""
        no_values = np.empty((0, len(self.model.channels)))
        arrays = Batch(samples_from(0, 0, no_values), self.model.estimate(no_values)).arrays()
        return {name: np.dtype((array.dtype, array.shape[1:])) for name, array in arrays.items()}

    @cached_property
    def frame_bytes(self) -> int:
        """The size of one frame, short of its field."""
        return sum(dtype.itemsize for dtype in self.frame_types.values())

    def tell(self, notice: Notice) -> None:
        """Queue a text message for each of its sockets."""
        for peer in self.peers:
            peer.tell(notice)

    async def reach(self, seq: int) -> None:
        """Waits for a frame at `seq` or later."""
        while self.last_seq < seq:
            await self._grown.wait()

    def recent(self, seq: int, limit: int) -> Batch | None:
        """Up to `limit` frames from `seq` on, if they are in memory."""
        return self._recent.since(seq, limit) if seq <= self.last_seq else None

    async def frame(self, seq: int) -> Batch:
        """The one frame at `seq`, from memory or recomputed."""
        batch = self.recent(seq, 1)
        if batch is None:
            if self._recalled is None or self._recalled.first != seq:
                self._recalled = await self.recall()(seq, seq, 1)
            batch = self._recalled
        if batch is None or batch.first != seq:
            cause = "is a gap" if seq <= max(self.last_seq, self.acked) else f"is past the latest, {self.last_seq}"
            raise Refusal("not_found", f"Run {self.name!r} has no frame at seq {seq}: it {cause}.")
        return batch

    async def near(self, t: float) -> Records:
        """Some samples, among them those on either side of `t`."""
        in_memory = self._recent.near(t)
        if in_memory and t >= in_memory[0]["t"][0]:
            return join_samples(in_memory)
        on_disk = await pools.query(self.record.near, t)
        if len(on_disk):
            in_memory = [samples[samples["seq"] > on_disk["seq"][-1]] for samples in in_memory]
        return join_samples([on_disk, *in_memory])

    def _publish(self, batch: Batch, events: list[Event]) -> None:
        """Hand the run's next frames, and the events at them, to its readers."""
        self._recent.add(batch, self.frame_bytes)
        self._recent.trim(self.acked)
        self.last_seq = batch.last
        self.last_t = float(batch.estimates.t[-1])
        self.frames_since_opened += len(batch)
        self.last_arrival = time.perf_counter()
        for event in events:
            self.state = event
            self.events.append(event)
            self.tell(Change(**dict(event)))
        self._grown.fire()
