"""A socket that comes back by itself: what feeding and watching share."""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from flumecast.client.frame import Frame
from flumecast.errors import FlumecastError
from flumecast.wire import NOTICE, Ack, Change, Error, Gap, Heartbeat, Hello, Seen

log = logging.getLogger("flumecast.client")

Report = Gap | Change | Error
_REFUSED = 1008  # the close code after which trying again is no use
_RETRY_SECONDS = 0.05, 1.0  # the first wait, and the longest


def address(url: str, scheme: str) -> str:
    """`url` under `scheme`, http or ws, keeping its TLS."""
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.scheme not in ("http", "https", "ws", "wss") or not parts.netloc:
        raise FlumecastError(f"{url!r} is not a server's address, such as http://127.0.0.1:8000.")
    return f"{scheme}{'s' * (parts.scheme in ('https', 'wss'))}://{parts.netloc}{parts.path.rstrip('/')}"


def authorization(token: str | None) -> dict[str, str]:
    token = (token or os.environ.get("FLUMECAST_TOKEN", "")).strip()
    return {"Authorization": f"Bearer {token}"} if token else {}


def view_query(
    layers: Sequence[str] | None,
    box: Sequence[float] | None,
    stride: int | None,
    points: Sequence[Sequence[float]] | None,
) -> dict[str, Any]:
    def joined(items: Any) -> str | None:
        return items if items is None or isinstance(items, str) else ",".join(map(str, items))

    listed = None if points is None else [joined(point) for point in points]
    return {"layers": joined(layers), "box": joined(box), "stride": stride, "point": listed}


def log_report(report: Report) -> None:
    if isinstance(report, Gap):
        log.warning("Seqs %d to %d are recorded as a gap: %s.", report.first, report.last, report.reason)
    elif isinstance(report, Change):
        log.warning("From t = %g the status is %s. %s", report.t, report.status, report.cause)
    else:
        log.warning("%s", report.message)


class Link:
    hello: Hello  # of the latest connection

    def __init__(
        self,
        url: str,
        run: str,
        route: str,
        query: Mapping[str, Any],
        token: str | None,
        on_notice: Callable[[Report], None] | None,
        patience: float | None,
    ) -> None:
        self._url, self._path = url, f"{address(url, 'ws')}/v1/runs/{quote(run, safe='')}/{route}"
        self._query, self._headers = dict(query), authorization(token)
        self._report, self._patience = on_notice or log_report, patience
        self._socket: ClientConnection | None = None
        self._frames: deque[Frame] = deque()
        self._unconfirmed = 0  # frames handed over since the server was last told
        self._changed = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._farewell: Error | None = None

    @property
    def connected(self) -> bool:
        return self._socket is not None

    async def __aenter__(self) -> Self:
        try:
            socket = await self._connect()
        except (OSError, WebSocketException) as error:
            cause = self._farewell.message if self._farewell else f"{error}. Is `flumecast serve` running there?"
            raise FlumecastError(f"Cannot connect to {self._url}: {cause}") from None
        self._task = asyncio.create_task(self._stay(socket))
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
        return await self.receive()

    async def receive(self, timeout: float | None = None) -> Frame:
        """The next frame. Raises TimeoutError after `timeout` seconds."""
        if self.hello.reply == "ack":
            raise FlumecastError('No frames come with reply="ack". Ask for "field", "coefficients" or "points".')
        await self._until(lambda: bool(self._frames), timeout)
        self._unconfirmed += 1
        await self._confirm()
        return self._frames.popleft()

    async def _confirm(self) -> None:
        """The server sends only so far ahead of what is taken, so frames never pile up here."""
        if self._socket and 2 * self._unconfirmed >= self._query["ahead"]:
            seen, self._unconfirmed = Seen(frames=self._unconfirmed), 0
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
            raise FlumecastError("The client is not open. Use it in a `with` block.")
        if self._task.done():
            self._task.result()

    async def _connect(self) -> ClientConnection:
        query = urlencode({name: value for name, value in self._query.items() if value is not None}, doseq=True)
        options: dict[str, Any] = {"compression": None, "proxy": None, "max_size": None, "max_queue": 64}
        waits: dict[str, Any] = {"open_timeout": 5, "ping_interval": 5, "ping_timeout": 15, "close_timeout": 2}
        self._farewell = None
        try:
            socket = await connect(f"{self._path}?{query}", additional_headers=self._headers, **options, **waits)
        except InvalidStatus as error:
            if error.response.status_code in (403, 404):
                raise FlumecastError(f"{self._url} refused the socket: {error.response.body.decode()[:300]}") from None
            raise
        try:
            while not isinstance(notice := NOTICE.validate_json(await socket.recv()), Hello):
                self._farewell = notice if isinstance(notice, Error) else None
            self._greet(notice)
        except BaseException as error:
            await socket.close()
            self._raise_if_refused(error)
            raise
        self.hello, self._unconfirmed = notice, 0
        return socket

    async def _stay(self, socket: ClientConnection) -> None:
        while True:
            reading, resuming = asyncio.create_task(self._read(socket)), asyncio.create_task(self._resume(socket))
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
                await _hang_up(socket)
            self._report(Error(code="disconnected", message=f"Lost the server at {self._url}; reconnecting."))
            socket = await self._reconnect()

    async def _read(self, socket: ClientConnection) -> None:
        try:
            while True:
                self._take(await socket.recv())
        except ConnectionClosed as error:
            self._raise_if_refused(error)

    async def _reconnect(self) -> ClientConnection:
        since, wait = time.monotonic(), _RETRY_SECONDS[0]
        while True:
            try:
                return await self._connect()
            except (OSError, WebSocketException) as error:
                if self._patience is not None and time.monotonic() - since >= self._patience:
                    cause = self._farewell.message if self._farewell else error
                    raise FlumecastError(f"Gave up on {self._url} after {self._patience:g} s: {cause}") from None
            await asyncio.sleep(wait)
            wait = min(2 * wait, _RETRY_SECONDS[1])

    def _raise_if_refused(self, error: BaseException) -> None:
        if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == _REFUSED:
            raise FlumecastError(self._farewell.message if self._farewell else error.rcvd.reason) from None

    def _take(self, message: str | bytes) -> None:
        if isinstance(message, str):
            notice = NOTICE.validate_json(message)
            self._farewell = notice if isinstance(notice, Error) else self._farewell
            if isinstance(notice, Ack | Heartbeat):
                self._note(notice)
            elif not isinstance(notice, Hello):
                self._report(notice)
        else:
            self._frames.append(frame := Frame.parse(message, self.hello))
            if "from" in self._query:  # no frame is missed across a break, and none comes twice
                self._query["from"] = frame.seq + 1
        self._changed.set()

    def _greet(self, hello: Hello) -> None:
        """A new connection, while `self.hello` is still the old one's."""

    def _note(self, notice: Ack | Heartbeat) -> None: ...

    async def _resume(self, socket: ClientConnection) -> None:
        """Runs beside the reading of a new connection, and ends by putting it to use."""
        self._socket = socket


async def _hang_up(socket: ClientConnection) -> None:
    """The server's goodbye comes behind whatever frames it has sent, so they must be read."""

    async def discard() -> None:
        with suppress(ConnectionClosed):
            while True:
                await socket.recv()

    await asyncio.gather(socket.close(), discard())
