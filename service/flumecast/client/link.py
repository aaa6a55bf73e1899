"""A socket that comes back by itself: what feeding and watching share."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import quote, urlencode

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from flumecast.client.addressing import address, authorization
from flumecast.client.awaited import AwaitedFrames, SampleRefused
from flumecast.client.frame import Frame
from flumecast.client.sockets import hang_up, open_socket
from flumecast.errors import FlumecastError
from flumecast.wire import NOT_RECORDED, REFUSED, Ack, Change, Error, Gap, Heartbeat, Hello, Seen, parse_notice

FIRST_RETRY_SECONDS = 0.05  # each wait doubles
LONGEST_RETRY_SECONDS = 1.0
FIELDS_AHEAD = 128  # frames that the server may send before they are taken, where each may be a whole field
QUOTED_CHARACTERS = 300  # of a refusal, which may be a proxy's whole page
NOT_OPEN = "The client is not open. Use it in a `with` block."

Remark = Gap | Change | Error  # the notices that a person should read

log = logging.getLogger("flumecast.client")


def log_remark(remark: Remark) -> None:
    """What happens to a remark unless `on_notice` is given."""
    if isinstance(remark, Gap):
        log.warning("Seqs %d to %d are recorded as a gap: %s.", remark.first, remark.last, remark.reason)
    elif isinstance(remark, Change):
        log.warning("From t = %g the status is %s. %s", remark.t, remark.status, remark.cause)
    else:
        log.warning("%s", remark.message)


class Link:
    """A connection to one `route` of a run. The server sends at most `ahead` frames that have not been taken.

    A subclass takes part through `_greet`, `_resume` and `_take_progress`.
    """

    hello: Hello  # of the latest connection

    def __init__(
        self,
        url: str,
        run: str,
        *,
        route: str,
        query: Mapping[str, Any],
        ahead: int,
        token: str | None,
        on_notice: Callable[[Remark], None] | None,
        patience: float | None,
    ) -> None:
        self._url = url
        self._route_url = f"{address(url, 'ws')}/v1/runs/{quote(run, safe='')}/{route}"
        self._query = {**query, "ahead": ahead}
        self._ahead = ahead
        self._headers = authorization(token)
        self._on_remark = on_notice or log_remark
        self._patience = patience

        self._task: asyncio.Task[None] | None = None  # keeps the link connected
        self._socket: ClientConnection | None = None  # None unless it is ready for use
        self._frames: deque[Frame] = deque()
        self._awaited = AwaitedFrames()
        self._unconfirmed = 0  # frames handed over since the server was last told
        self._changed = asyncio.Event()
        self._last_error: Error | None = None  # on this connection; it explains a closing

    @property
    def connected(self) -> bool:
        """False while the server is away."""
        return self._socket is not None

    async def __aenter__(self) -> Self:
        try:
            socket = await self._connect()
        except (OSError, WebSocketException) as error:
            cause = self._stated_cause() or f"{error}. Is `flumecast serve` running there?"
            raise FlumecastError(f"Cannot connect to {self._url}: {cause}") from None
        self._task = asyncio.create_task(self._stay_connected(socket))
        self._task.add_done_callback(lambda _: self._changed.set())
        await self._until(lambda: self.connected, None)
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Frame:
        while True:
            with suppress(SampleRefused):  # a loop over frames wants no other thing, and `on_notice` has been told
                return await self.receive()

    async def receive(self, timeout: float | None = None) -> Frame:
        """The next frame. Raises TimeoutError after `timeout` seconds, or `SampleRefused` in that sample's turn."""
        if self.hello.reply == "ack":
            raise FlumecastError('No frames come with reply="ack". Ask for "field", "outputs" or another reply.')
        await self._until(lambda: bool(self._frames or self._awaited.due_refusal()), timeout)
        refusal = self._awaited.due_refusal()
        if refusal and not (self._frames and self._frames[0].seq <= refusal.seq):
            self._awaited.answered(refusal.seq)
            raise refusal
        self._unconfirmed += 1
        await self._confirm()
        frame = self._frames.popleft()
        self._awaited.answered(frame.seq)
        return frame

    def _greet(self, hello: Hello) -> None:
        """A new connection, while `self.hello` is still the old one's."""

    async def _resume(self, socket: ClientConnection) -> None:
        """Runs beside the reading of a new connection, and ends by putting it to use."""
        self._socket = socket

    def _take_progress(self, notice: Ack | Heartbeat) -> None:
        """The server says how far the run has come."""

    async def _confirm(self) -> None:
        """The server sends only so far ahead of what is taken, so frames never pile up here."""
        if self._socket and 2 * self._unconfirmed >= self._ahead:
            seen = Seen(frames=self._unconfirmed)
            self._unconfirmed = 0
            with suppress(ConnectionClosed):
                await self._socket.send(seen.model_dump_json())

    async def _until(self, condition: Callable[[], bool], timeout: float | None) -> None:
        if condition():
            return
        async with asyncio.timeout(timeout):
            while not condition():
                self._require_open()
                self._changed.clear()
                await self._changed.wait()

    def _require_open(self) -> None:
        if self._task is None or self._task.cancelled():
            raise FlumecastError(NOT_OPEN)
        if self._task.done():
            self._task.result()  # raises what ended it

    async def _stay_connected(self, socket: ClientConnection) -> None:
        while True:
            await self._use_until_lost(socket)
            self._on_remark(Error(code="disconnected", message=f"Lost the server at {self._url}; reconnecting."))
            socket = await self._reconnect()

    async def _use_until_lost(self, socket: ClientConnection) -> None:
        reading = asyncio.create_task(self._read(socket))
        resuming = asyncio.create_task(self._resume(socket))
        try:
            with suppress(ConnectionClosed):  # the reader has yet to learn why
                await resuming
            await self._confirm()
            self._changed.set()
            await reading
        finally:
            self._socket = None
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
            await hang_up(socket)

    async def _reconnect(self) -> ClientConnection:
        lost_at = time.perf_counter()
        wait = FIRST_RETRY_SECONDS
        while True:
            try:
                return await self._connect()
            except (OSError, WebSocketException) as error:
                if self._patience is not None and time.perf_counter() - lost_at >= self._patience:
                    cause = self._stated_cause() or error
                    raise FlumecastError(f"Gave up on {self._url} after {self._patience:g} s: {cause}") from None
            await asyncio.sleep(wait)
            wait = min(2 * wait, LONGEST_RETRY_SECONDS)

    async def _connect(self) -> ClientConnection:
        query = urlencode({name: value for name, value in self._query.items() if value is not None}, doseq=True)
        self._last_error = None
        try:
            socket = await open_socket(f"{self._route_url}?{query}", self._headers)
        except InvalidStatus as error:
            if error.response.status_code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                refusal = error.response.body.decode()[:QUOTED_CHARACTERS]
                raise FlumecastError(f"{self._url} refused the socket: {refusal}") from None
            raise
        try:
            hello = await self._await_hello(socket)
            self._greet(hello)
        except BaseException as error:
            await socket.close()
            self._raise_if_refused(error)
            raise
        self.hello = hello
        self._unconfirmed = 0
        return socket

    async def _await_hello(self, socket: ClientConnection) -> Hello:
        while True:
            notice = parse_notice(await socket.recv())
            if isinstance(notice, Hello):
                return notice
            if notice is not None:
                self._last_error = notice if isinstance(notice, Error) else None

    async def _read(self, socket: ClientConnection) -> None:
        try:
            while True:
                message = await socket.recv()
                if isinstance(message, str):
                    self._take_notice(message)
                else:
                    self._take_frame(message)
                self._changed.set()
        except ConnectionClosed as error:
            self._raise_if_refused(error)

    def _take_notice(self, message: str) -> None:
        notice = parse_notice(message)
        if isinstance(notice, Error):
            self._last_error = notice
            if notice.code in (*NOT_RECORDED, "internal") and notice.seq is not None and notice.last is not None:
                self._awaited.refuse(notice.seq, notice.last, notice.message)
        if isinstance(notice, Ack | Heartbeat):
            self._take_progress(notice)
        elif isinstance(notice, Remark):
            self._on_remark(notice)

    def _take_frame(self, message: bytes) -> None:
        frame = Frame.parse(message, self.hello)
        self._frames.append(frame)
        if "from" in self._query:  # no frame is missed across a break, and none comes twice
            self._query["from"] = frame.seq + 1

    def _raise_if_refused(self, error: BaseException) -> None:
        if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == REFUSED:
            raise FlumecastError(self._stated_cause() or error.rcvd.reason) from None

    def _stated_cause(self) -> str:
        return self._last_error.message if self._last_error else ""
