"""A run that this server records: accepted samples are estimated, published, committed and then acknowledged."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Event, Model, Stream
from flumecast.server import metrics, pools
from flumecast.server.peer import Peer
from flumecast.server.runs.run import RECENT_BYTES, Recall, Run
from flumecast.store.batch import Batch, join_samples
from flumecast.store.record import Calibrated, Changes, Lost, Record, RunInfo
from flumecast.store.replay import Replay
from flumecast.wire import Ack, Error, Records

log = logging.getLogger("flumecast")

STEP = 512  # samples estimated at once
_INLINE_VALUES = 4096  # fewer than this cost less than handing them to a thread
_MOST_UNWRITTEN = 100_000  # messages
_RETRY_SECONDS = 0.5


class Recorder(Run):
    def __init__(self, record: Record, info: RunInfo, model: Model, committed: asyncio.Event) -> None:
        """`committed` is set after every commit."""
        super().__init__(info, model)
        self.feeder: Peer | None = None
        self.feeder_id: str | None = None
        self.commit_pause = 0.025  # seconds; longer means fewer interruptions of the frames, and later acks
        self.next_seq = info.next_seq  # all before it has been accepted, and is on its way to the disk
        self._record, self._committed = record, committed
        self._stream: Stream | None = None
        self._waiting: deque[tuple[Records | Lost | Calibrated, int, float]] = deque()  # with next seq and arrival
        self._waiting_samples = 0
        self._unwritten = Changes()
        self._unwritten_since = 0.0
        self._accepted = self._estimated = self._written = 0  # entries that have passed each stage
        self._to_estimate, self._to_write, self._hurry, self._progress = (asyncio.Event() for _ in range(4))
        self._tasks = [asyncio.create_task(self._estimate()), asyncio.create_task(self._write())]

    @property
    def live(self) -> bool:
        return self.feeder is not None and not self.feeder.ended.is_set()

    @property
    def record(self) -> Record:
        return self._record

    @property
    def settled(self) -> bool:
        return self._written == self._accepted

    async def info(self) -> RunInfo:
        info = await pools.disk(self._record.info)
        return info.model_copy(update={"live": self.live, "fault": self.fault})

    def recall(self) -> Recall:
        replay = Replay(self._record, self.model)
        return lambda first, last, limit: pools.query(replay.read, first, last, limit)

    async def prepare(self) -> None:
        """Gives the model the memory it had when the run was last fed."""
        if self._stream is None and self.last_t is not None:
            stream = await pools.live(Replay(self._record, self.model).resume, self.last_seq + 1, self.last_t)
            self._stream = self._stream or stream  # a feeder that replaced this one may have got there first

    def accept(self, entry: Records | Lost | Calibrated, next_seq: int) -> None:
        self.next_seq = next_seq
        self._waiting.append((entry, next_seq, time.monotonic()))
        self._waiting_samples += len(entry) if isinstance(entry, np.ndarray) else 1
        self._accepted += 1
        self._to_estimate.set()

    async def room(self) -> None:
        """Holds the feeder back while the model or the disk is far behind."""
        while self._waiting_samples >= STEP or self._disk_behind():
            await self._progress.wait()

    def _disk_behind(self) -> bool:
        unwritten = self._accepted - self._written
        return unwritten > _MOST_UNWRITTEN or (unwritten > 0 and self.recent_bytes > 4 * RECENT_BYTES)

    async def flush(self) -> None:
        """Waits until all that was accepted is on disk, or the disk has refused it."""
        while not self.settled and not self.fault:
            self._hurry.set()
            await self._progress.wait()

    async def close(self) -> None:
        await self.flush()
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        self._set_fault(None)
        await pools.disk(self._record.close)

    async def _estimate(self) -> None:
        """Takes all the samples that are waiting at once, so it gets more efficient as it falls behind."""
        while True:
            await self._to_estimate.wait()
            entry, next_seq, arrived = self._waiting.popleft()
            taken = 1
            if isinstance(entry, np.ndarray):
                parts = [entry]
                while self._waiting and isinstance(following := self._waiting[0][0], np.ndarray):
                    parts.append(following)
                    next_seq = self._waiting.popleft()[1]
                samples, taken = join_samples(parts), len(parts)
                self._free(len(samples))
                events = await self._advance(samples, arrived)
                self._unwritten.samples += samples.tobytes()
                self._unwritten.others += events
            else:
                self._free(1)
                self._unwritten.others.append(entry)
                if isinstance(entry, Calibrated):
                    self.calibration = entry.calibration
            self._unwritten.next_seq, self._estimated = next_seq, self._estimated + taken
            if not self._to_write.is_set():
                self._unwritten_since = arrived
                self._to_write.set()
            if not self._waiting:
                self._to_estimate.clear()

    def _free(self, samples: int) -> None:
        if self._waiting_samples >= STEP:
            self._pulse()
        self._waiting_samples -= samples

    async def _advance(self, samples: Records, arrived: float) -> list[Event]:
        started = time.monotonic()
        try:
            inline = samples["values"].size <= _INLINE_VALUES
            estimates, events = self._push(samples) if inline else await pools.live(self._push, samples)
        except Exception:  # the samples are recorded all the same
            log.exception("The model failed on run %s.", self.name)
            self._stream = None
            first, last = samples["seq"][[0, -1]].tolist()
            self.tell(Error(code="internal", message="The model failed on these samples.", seq=first, last=last))
            return []
        self._publish(Batch(samples, estimates, arrived), events)
        metrics.SAMPLES.inc(len(samples))
        metrics.QUEUE.observe(started - arrived)
        metrics.ESTIMATE.observe(time.monotonic() - started)
        return events

    def _push(self, samples: Records) -> tuple[Estimates, list[Event]]:
        if self._stream is None:
            self._stream = self.model.stream()
        values = self.calibration.apply(samples["values"]) if self.calibration else samples["values"]
        return self._stream.push(values, samples["t"]), self._stream.events()

    async def _write(self) -> None:
        while True:
            await self._to_write.wait()
            self._to_write.clear()
            self._hurry.clear()
            changes, self._unwritten = self._unwritten, Changes()
            estimated, since = self._estimated, self._unwritten_since
            await self._commit(changes)
            self._written = estimated
            self._acknowledge(changes.next_seq - 1)
            metrics.ACK_LAG.observe(time.monotonic() - since)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.commit_pause):
                    await self._hurry.wait()

    async def _commit(self, changes: Changes) -> None:
        """Keeps trying, since somebody may make room on the disk."""
        while True:
            try:
                return await pools.disk(self._record.commit, changes)
            except FlumecastError as error:
                if not self.fault:
                    self._set_fault(f"{error} Nothing after seq {self.acked} is acknowledged until it works again.")
                    self.tell(Error(code="storage", message=str(self.fault)))
                    log.error("%s", self.fault)
                self._pulse()
                await asyncio.sleep(_RETRY_SECONDS)

    def _acknowledge(self, seq: int) -> None:
        if seq > self.acked and self.feeder and self.feeder in self.peers:  # only after its hello
            self.feeder.tell(Ack(seq=seq))
        self.acked = seq
        self._set_fault(None)
        self._forget()
        self._committed.set()
        self._pulse()

    def _set_fault(self, fault: str | None) -> None:
        if fault != self.fault:
            metrics.FAULTS.inc(1 if fault else -1)
        self.fault = fault

    def _pulse(self) -> None:
        self._progress.set()
        self._progress.clear()
