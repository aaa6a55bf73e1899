"""A run that this server records: accepted samples are estimated, published, committed and then acknowledged."""

import asyncio
import logging
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Event, Model, Stream
from flumecast.server import metrics, pools
from flumecast.server.peer import Peer
from flumecast.server.runs.recent import RECENT_BYTES
from flumecast.server.runs.run import Recall, Run
from flumecast.server.runs.waiting import Pulse, wait_at_most
from flumecast.store.batch import Batch, join_samples
from flumecast.store.entries import Calibrated, Changes, Lost, RunInfo
from flumecast.store.record import Record
from flumecast.store.replay import Replay
from flumecast.wire import Ack, Error, Records

log = logging.getLogger("flumecast")

MOST_WAITING_SAMPLES = 512  # for the model; the feeder is then held back, so about this many are estimated at once
INLINE_VALUES = 4096  # fewer than this cost less to estimate than to hand to a thread
MOST_UNWRITTEN_ENTRIES = 100_000  # while the disk is failing; gaps take memory too, though they make no frames
MOST_UNWRITTEN_BYTES = 4 * RECENT_BYTES  # of frames, likewise
RETRY_SECONDS = 0.5  # between commits to a failing disk
LEAVING_SECONDS = 0.5  # a feeder that has just closed may still have messages unread

Entry = Records | Lost | Calibrated


@dataclass(slots=True)
class _AcceptedEntry:
    entry: Entry
    next_seq: int  # the run's, after this entry
    arrived: float  # by `time.perf_counter`


class Recorder(Run):
    """One task estimates what has been accepted, and another writes it, so frames never wait for the disk."""

    def __init__(self, record: Record, info: RunInfo, model: Model, committed: asyncio.Event) -> None:
        """`committed` is set after every commit."""
        super().__init__(info, model)
        self.feeder: Peer | None = None
        self.feeder_id: str | None = None
        self.commit_pause = 0.0  # seconds between commits, which each feeder sets to suit its replies
        self.next_seq = info.next_seq  # all before it has been accepted, and is on its way to the disk
        self._record = record
        self._committed = committed
        self._stream: Stream | None = None

        self._waiting: deque[_AcceptedEntry] = deque()  # accepted, and not yet estimated
        self._waiting_samples = 0  # among those; any other entry counts as one
        self._unwritten = Changes()  # estimated, and not yet in a commit
        self._unwritten_since = 0.0  # when the oldest of those arrived
        self._entries_accepted = 0
        self._entries_estimated = 0
        self._entries_written = 0

        self._to_estimate = asyncio.Event()
        self._to_write = asyncio.Event()
        self._hurry = asyncio.Event()  # cuts the pause between commits short
        self._progress = Pulse()  # wakes `room` and `flush`
        self._tasks = [asyncio.create_task(self._keep_estimating()), asyncio.create_task(self._keep_writing())]

    @property
    def live(self) -> bool:
        return self.feeder is not None and not self.feeder.ended.is_set()

    @property
    def record(self) -> Record:
        return self._record

    @property
    def settled(self) -> bool:
        return self._entries_written == self._entries_accepted

    async def info(self) -> RunInfo:
        info = await pools.disk(self._record.info)
        return info.model_copy(update={"live": self.live, "fault": self.fault})

    def recall(self) -> Recall:
        replay = Replay(self._record, self.model)
        return lambda first, last, limit: pools.query(replay.read, first, last, limit)

    async def close(self) -> None:
        await self.flush()
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        self._set_fault(None)
        await pools.disk(self._record.close)

    async def let_feeder_leave(self, farewell: Error | None) -> None:
        """Give any feeder a moment to leave, after sending it off with `farewell` if that is given."""
        if self.feeder is None:
            return
        if farewell:
            self.feeder.end(farewell)
        await wait_at_most(self.feeder.ended, LEAVING_SECONDS)

    async def restore_memory(self) -> None:
        """Gives the model the memory it had when the run was last fed."""
        if self._stream is None and self.last_t is not None:
            stream = await pools.live(Replay(self._record, self.model).resume, self.last_seq + 1, self.last_t)
            stream.carry_on(self.state)
            self._stream = self._stream or stream  # a feeder that replaced this one may have got there first

    def accept(self, entry: Entry, next_seq: int) -> None:
        """Take on the run's next samples, gap or calibration, after which it expects `next_seq`."""
        self.next_seq = next_seq
        self._waiting.append(_AcceptedEntry(entry, next_seq, time.perf_counter()))
        self._waiting_samples += len(entry) if isinstance(entry, np.ndarray) else 1
        self._entries_accepted += 1
        self._to_estimate.set()

    async def room(self) -> None:
        """Holds the feeder back while the model or the disk is far behind."""
        while self._waiting_samples >= MOST_WAITING_SAMPLES or self._is_disk_behind():
            await self._progress.wait()

    async def flush(self) -> None:
        """Waits until all that was accepted is on disk, or the disk has refused it."""
        while not self.settled and not self.fault:
            self._hurry.set()
            await self._progress.wait()

    def _is_disk_behind(self) -> bool:
        unwritten = self._entries_accepted - self._entries_written
        return unwritten > MOST_UNWRITTEN_ENTRIES or (unwritten > 0 and self._recent.bytes > MOST_UNWRITTEN_BYTES)

    async def _keep_estimating(self) -> None:
        while True:
            await self._to_estimate.wait()
            accepted, n_entries = self._take_waiting()
            if isinstance(accepted.entry, np.ndarray):
                events = await self._estimate(accepted.entry, accepted.arrived)
                self._unwritten.samples += accepted.entry.tobytes()
                self._unwritten.others += events
            else:
                self._unwritten.others.append(accepted.entry)
                if isinstance(accepted.entry, Calibrated):
                    self.calibration = accepted.entry.calibration
            self._unwritten.next_seq = accepted.next_seq
            self._entries_estimated += n_entries
            if not self._to_write.is_set():
                self._unwritten_since = accepted.arrived
                self._to_write.set()
            if not self._waiting:
                self._to_estimate.clear()

    def _take_waiting(self) -> tuple[_AcceptedEntry, int]:
        """The next entry, and how many were merged into it.

        Samples take along all those behind them, so estimating gets more efficient as it falls behind.
        """
        if self._waiting_samples >= MOST_WAITING_SAMPLES:
            self._progress.fire()
        accepted = self._waiting.popleft()
        if not isinstance(accepted.entry, np.ndarray):
            self._waiting_samples -= 1
            return accepted, 1
        messages = [accepted.entry]
        while self._waiting and isinstance(self._waiting[0].entry, np.ndarray):
            messages.append(self._waiting[0].entry)
            accepted.next_seq = self._waiting.popleft().next_seq
        accepted.entry = join_samples(messages)
        self._waiting_samples -= len(accepted.entry)
        return accepted, len(messages)

    async def _estimate(self, samples: Records, arrived: float) -> list[Event]:
        """Publish the frames of `samples`, and give the events at them."""
        started = time.perf_counter()
        try:
            inline = samples["values"].size <= INLINE_VALUES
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
        metrics.ESTIMATE.observe(time.perf_counter() - started)
        return events

    def _push(self, samples: Records) -> tuple[Estimates, list[Event]]:
        if self._stream is None:
            self._stream = self.model.stream()
            self._stream.carry_on(self.state)
        values = self.calibration.apply(samples["values"]) if self.calibration else samples["values"]
        return self._stream.push(values, samples["t"]), self._stream.events()

    async def _keep_writing(self) -> None:
        while True:
            await self._to_write.wait()
            self._to_write.clear()
            self._hurry.clear()
            changes = self._unwritten
            oldest_arrival = self._unwritten_since
            entries_estimated = self._entries_estimated
            self._unwritten = Changes()
            await self._commit(changes)
            self._entries_written = entries_estimated
            self._acknowledge(changes.next_seq - 1)
            metrics.ACK_LAG.observe(time.perf_counter() - oldest_arrival)
            await wait_at_most(self._hurry, self.commit_pause)

    async def _commit(self, changes: Changes) -> None:
        """Keeps trying, since somebody may make room on the disk."""
        while True:
            try:
                return await pools.disk(self._record.commit, changes)
            except FlumecastError as error:
                if not self.fault:
                    fault = f"{error} Nothing after seq {self.acked} is acknowledged until it works again."
                    self._set_fault(fault)
                    self.tell(Error(code="storage", message=fault))
                    log.error("%s", fault)
                self._progress.fire()
                await asyncio.sleep(RETRY_SECONDS)

    def _acknowledge(self, seq: int) -> None:
        if seq > self.acked and self.feeder and self.feeder in self.peers:  # only after its hello
            self.feeder.tell(Ack(seq=seq))
        self.acked = seq
        self._set_fault(None)
        self._recent.trim(seq)
        self._committed.set()
        self._progress.fire()

    def _set_fault(self, fault: str | None) -> None:
        if fault != self.fault:
            metrics.FAULTS.inc(1 if fault else -1)
        self.fault = fault
