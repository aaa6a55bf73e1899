"""Sends samples, and sends them again until they are on the server's disk."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from flumecast.analysis.markers import Marker
from flumecast.arrays import Ints
from flumecast.client.addressing import view_query
from flumecast.client.backlog import Backlog, MemoryBacklog
from flumecast.client.link import FIELDS_AHEAD, Link, Remark
from flumecast.client.packing import given_seqs, values_and_times
from flumecast.client.remote import mark
from flumecast.errors import FlumecastError
from flumecast.model import Calibration
from flumecast.model.samples.reading import Samples
from flumecast.wire import Ack, Calibrate, Heartbeat, Hello, Records, Reply, samples_from

MESSAGE_BYTES = 2**18  # many samples are cut into messages of this size, well under the server's limit
SMALL_FRAMES_AHEAD = 2048  # as `FIELDS_AHEAD`, for coefficients and points
FLUSH_AFTER_ERROR_SECONDS = 2  # the wait for the last acks when the block ends with an error


class AsyncFeeder(Link):
    """Use it in `async with`; leaving the block waits for the last ack.

    `reply` asks for a frame for every sample, from `receive`. `rate` gives times to samples that have none.
    A feeder that returns under its `feeder` id replaces its old socket. `on_notice` gets gaps, events and errors, which
    are logged by default. A lost server is tried again for ever, or for `patience` seconds.
    If another feeder has taken its seqs, an `exclusive` one raises, and leaves its samples in the backlog.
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
        on_notice: Callable[[Remark], None] | None = None,
        patience: float | None = None,
        exclusive: bool = False,
        layers: Sequence[str] | None = None,
        box: Sequence[float] | None = None,
        stride: int | None = None,
        points: Sequence[Sequence[float]] | None = None,
    ) -> None:
        query = {"model": model, "reply": reply, "rate": rate, "feeder": feeder or uuid.uuid4().hex}
        if exclusive:
            query["exclusive"] = "true"
        super().__init__(
            url,
            run,
            route="feed",
            query=query | view_query(layers, box, stride, points),
            ahead=FIELDS_AHEAD if reply == "field" else SMALL_FRAMES_AHEAD,
            token=token,
            on_notice=on_notice,
            patience=patience,
        )
        self.acked = -1  # every seq up to this one is on the server's disk, or a gap
        self._token = token
        self._calibration = calibration
        self._backlog = MemoryBacklog() if backlog is None else backlog
        self._first_free = 0  # where the run stood when this feeder came
        self._resent = -1  # the last seq that went again on this connection

    @property
    def next_seq(self) -> int:
        """The seq that the next sample gets by default."""
        return max(self._first_free, self._backlog.next_seq)

    async def send(self, values: Samples, t: ArrayLike | None = None, seq: ArrayLike | None = None) -> int:
        """One sample `(channel,)` or several `(sample, channel)`, NaN or masked where missing. Gives the last seq.

        A DataFrame or Dataset is read by its columns' names, with its times if it has any. `t` is numbers in the
        model's unit, dates or durations. `seq` is the first sample's, or one for each; by default they follow on.
        While the server is away this returns at once, and the samples go when it is back.
        """
        self._require_open()
        samples = self._pack(values, t, seq)
        if len(samples):
            self._backlog.append(samples)  # as one, so that a backlog on disk has all of them or none
            if self.hello.reply != "ack":
                self._expect_frames(samples["seq"])
        if socket := self._socket:
            with suppress(ConnectionClosed):
                await _transmit(socket, samples)
        await asyncio.sleep(0)  # a loop that only sends must still let the acks in
        return self._backlog.next_seq - 1

    async def flush(self, timeout: float | None = None) -> None:
        """Waits until all that was sent is acknowledged."""
        await self._until(lambda: self._backlog.after(-1) is None, timeout)

    async def mark(self, name: str, start: float | None = None, end: float | None = None) -> Marker:
        """Set a marker in the record: at the time `start`, by default that of the last sample sent, and until `end`.

        It waits until all that was sent is acknowledged, so keep it out of a control loop's own task.
        """
        await self.flush()
        return await asyncio.to_thread(mark, self._url, self.hello.run, name, start, end, self._token)

    async def __aexit__(self, *exception: object) -> None:
        try:
            if exception[0] is None:
                await self.flush()
            else:
                with suppress(TimeoutError, FlumecastError):  # the error in hand matters more
                    await self.flush(FLUSH_AFTER_ERROR_SECONDS)
        finally:
            await super().__aexit__(*exception)

    def _pack(self, values: Samples, t: ArrayLike | None, seq: ArrayLike | None) -> Records:
        try:
            rows, times = values_and_times(values, t, self.hello)
            if seq is None:
                return samples_from(np.arange(self.next_seq, self.next_seq + len(rows)), times, rows)
            return samples_from(given_seqs(seq, len(rows), least=self._backlog.next_seq), times, rows)
        except (TypeError, ValueError, OverflowError) as error:
            raise FlumecastError(f"The samples cannot be sent: {str(error).removesuffix('.')}.") from None

    def _expect_frames(self, seqs: Ints) -> None:
        """A sample that the run had before this feeder came gets none."""
        first = int(seqs[0])
        last = int(seqs[-1])
        stretches = [(first, last)] if last - first < len(seqs) else [(seq, seq) for seq in seqs.tolist()]
        for first, last in stretches:
            self._awaited.expect(max(first, self._first_free), last)

    def _greet(self, hello: Hello) -> None:
        is_first_connection = self._task is None
        if is_first_connection:
            if self._calibration:
                self._calibration.require(hello.channels)
            self._first_free = hello.next_seq
            self.acked = hello.next_seq - 1
            self._query |= {"model": hello.model, "from": hello.next_seq}
        elif hello.next_seq <= self.acked or hello.digest != self.hello.digest:
            raise FlumecastError(f"Run {hello.run!r} was deleted or replaced while this feeder was away.")

    def _take_progress(self, notice: Ack | Heartbeat) -> None:
        if isinstance(notice, Ack):
            self.acked = notice.seq
            # An ack may run past what was resent, and the rest must still be compared with the record.
            self._backlog.release(notice.seq if self._socket else min(notice.seq, self._resent))

    async def _resume(self, socket: ClientConnection) -> None:
        self._resent = -1
        if self._calibration and self._calibration != self.hello.calibration:
            await socket.send(Calibrate(calibration=self._calibration).model_dump_json())
        while True:
            samples = self._backlog.after(self._resent)
            if samples is None:
                break
            self._resent = int(samples["seq"][-1])
            await _transmit(socket, samples)
        self._socket = socket


async def _transmit(socket: ClientConnection, samples: Records) -> None:
    step = max(1, MESSAGE_BYTES // samples.itemsize)
    for start in range(0, len(samples), step):
        await socket.send(samples[start : start + step].tobytes())
