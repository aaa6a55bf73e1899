"""Sends samples, and sends them again until they are on the server's disk."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from flumecast.arrays import Ints
from flumecast.client.backlog import Backlog, MemoryBacklog
from flumecast.client.link import Link, Report, view_query
from flumecast.errors import FlumecastError
from flumecast.model import Calibration
from flumecast.wire import MAX_SEQ, Ack, Calibrate, Heartbeat, Hello, Records, Reply, samples_from

_MESSAGE_BYTES = 2**18


class AsyncFeeder(Link):
    """Use it in `async with`; leaving the block waits for the last ack.

    `reply` asks for a frame for every sample, from `receive`. `rate` gives times to samples that have none.
    A feeder that returns under its `feeder` id replaces its old socket. `on_notice` gets gaps, events and errors, which
    are logged by default. A lost server is tried again for `patience` seconds, or for ever if that is None.
    """

    def __init__(
        self,
        url: str,
        run: str,
        model: str | None = None,
        reply: Reply | None = None,
        *,
        rate: float | None = None,
        token: str | None = None,
        feeder: str | None = None,
        calibration: Calibration | None = None,
        backlog: Backlog | None = None,
        on_notice: Callable[[Report], None] | None = None,
        patience: float | None = 60,
        layers: Sequence[str] | None = None,
        box: Sequence[float] | None = None,
        stride: int | None = None,
        points: Sequence[Sequence[float]] | None = None,
    ) -> None:
        query = {"model": model, "reply": reply, "rate": rate, "feeder": feeder or uuid.uuid4().hex}
        query["ahead"] = 128 if reply == "field" else 2048
        super().__init__(url, run, "feed", query | view_query(layers, box, stride, points), token, on_notice, patience)
        self.acked = -1  # every seq up to this one is on the server's disk, or a gap
        self._calibration, self._backlog = calibration, MemoryBacklog() if backlog is None else backlog
        self._first_free = 0  # where the run stood when this feeder came
        self._resent = -1

    @property
    def next_seq(self) -> int:
        return max(self._first_free, self._backlog.next_seq)

    async def send(self, values: ArrayLike, t: ArrayLike | None = None, seq: ArrayLike | None = None) -> int:
        """One sample `(channel,)` or several `(sample, channel)`, NaN where missing. Gives the last one's seq.

        `seq` is the first sample's, or one for each; by default they follow on. While the server is away this returns
        at once, and the samples go when it is back.
        """
        self._require_open()
        samples = self._pack(values, t, seq)
        step = max(1, _MESSAGE_BYTES // samples.itemsize)
        parts = [samples[start : start + step] for start in range(0, len(samples), step)]
        for part in parts:
            self._backlog.append(part)
        if socket := self._socket:
            with suppress(ConnectionClosed):
                for part in parts:
                    await socket.send(part.tobytes())
        await asyncio.sleep(0)  # a loop that only sends must still let the acks in
        return self._backlog.next_seq - 1

    async def flush(self, timeout: float | None = None) -> None:
        """Waits until all that was sent is acknowledged."""
        await self._until(lambda: self._backlog.after(-1) is None, timeout)

    async def __aexit__(self, *exception: object) -> None:
        try:
            if exception[0] is None:
                await self.flush()
            else:
                with suppress(TimeoutError, FlumecastError):  # the error in hand matters more
                    await self.flush(2)
        finally:
            await super().__aexit__(*exception)

    def _pack(self, values: ArrayLike, t: ArrayLike | None, seq: ArrayLike | None) -> Records:
        channels = len(self.hello.channels)
        try:
            rows = np.array(values, np.float32, ndmin=2, copy=None)
            if rows.ndim != 2 or rows.shape[1] != channels:
                raise ValueError(f"they have shape {np.shape(values)}, and the model takes {channels} channels")
            if t is not None and np.size(t) != len(rows):
                raise ValueError(f"there are {len(rows)} samples and {np.size(t)} times")
            seqs = np.arange(self.next_seq, self.next_seq + len(rows)) if seq is None else self._numbers(seq, len(rows))
            return samples_from(seqs, np.nan if t is None else t, rows)
        except (TypeError, ValueError, OverflowError) as error:
            raise FlumecastError(f"The samples cannot be sent: {error}.") from None

    def _numbers(self, seq: ArrayLike, count: int) -> Ints:
        seqs = np.asarray(seq, np.int64) + (np.arange(count) if np.ndim(seq) == 0 else 0)
        if (np.diff(seqs, prepend=self._backlog.next_seq - 1) <= 0).any() or (seqs > MAX_SEQ).any():
            raise ValueError(f"seqs must rise, from {self._backlog.next_seq} to {MAX_SEQ}")
        return seqs

    def _greet(self, hello: Hello) -> None:
        if self._task is None:
            if self._calibration:
                self._calibration.require(hello.channels)
            self._first_free, self.acked = hello.next_seq, hello.next_seq - 1
            self._query |= {"model": hello.model, "from": hello.next_seq}
        elif hello.next_seq <= self.acked or hello.digest != self.hello.digest:
            raise FlumecastError(f"Run {hello.run!r} was deleted or replaced while this feeder was away.")

    def _note(self, notice: Ack | Heartbeat) -> None:
        if isinstance(notice, Ack):
            self.acked = notice.seq
            # An ack may run past what was resent, and the rest must still be compared with the record.
            self._backlog.release(notice.seq if self._socket else min(notice.seq, self._resent))

    async def _resume(self, socket: ClientConnection) -> None:
        self._resent = -1
        if self._calibration != self.hello.calibration:
            await socket.send(Calibrate(calibration=self._calibration).model_dump_json())
        while (samples := self._backlog.after(self._resent)) is not None:
            self._resent = int(samples["seq"][-1])
            await socket.send(samples.tobytes())
        self._socket = socket
