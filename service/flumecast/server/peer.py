"""The server's end of one socket. Nothing here ever makes a run wait for a client."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from typing import Any

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from flumecast.errors import FlumecastError
from flumecast.server.errors import INTERNAL, report
from flumecast.wire import REFUSED, RESTARTING, Ack, Command, Error, Heartbeat, Notice, Seen

log = logging.getLogger("flumecast")

MOST_NOTICES = 4096  # kept for a client that is not reading, so that it costs bounded memory
CLOSE_SECONDS = 1.0  # the longest that the last words wait for a client that is not reading
_UNLIMITED = 2**62  # frames
_CLOSE_CODES = {  # by the code of the farewell; any other is a refusal, which is not worth retrying
    "restarting": RESTARTING,
    "busy": status.WS_1013_TRY_AGAIN_LATER,
    "unavailable": status.WS_1013_TRY_AGAIN_LATER,
    "storage": status.WS_1013_TRY_AGAIN_LATER,
    "internal": status.WS_1011_INTERNAL_ERROR,
}
_GONE = (WebSocketDisconnect, OSError)


class Peer:
    """Notices are queued and sent by a task of their own. Frames are sent by whoever has them.

    Attributes:
        credit: how many frames may still be sent.
        skipped: how many it has passed over, in all.
        latency: seconds from the arrival of the latest frame's sample to its sending, if that is known.
        ended: set once the socket is to be closed.
    """

    def __init__(self, socket: WebSocket) -> None:
        self.credit = _UNLIMITED
        self.skipped = 0
        self.latency: float | None = None
        self.ended = asyncio.Event()
        self._socket = socket
        self._farewell: Error | None = None
        self._notices: deque[Notice] = deque()
        self._dropped_notices = 0
        self._has_notices = asyncio.Event()
        self._credited = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def tell(self, notice: Notice) -> None:
        """Queue a text message. An ack or a heartbeat replaces an unsent one just before it."""
        if isinstance(notice, Ack | Heartbeat) and self._notices and type(self._notices[-1]) is type(notice):
            self._notices.pop()
        self._notices.append(notice)
        if len(self._notices) > MOST_NOTICES:
            self._notices.popleft()
            self._dropped_notices += 1
        self._has_notices.set()

    def obey(self, command: Command) -> None:
        """Act on a command that concerns the socket itself, and ignore any other."""
        if isinstance(command, Seen):
            self.credit += command.frames
            self._credited.set()

    async def allowance(self, most: int) -> int:
        """How many frames may be sent now, once that is at least one."""
        while self.credit <= 0:
            self._credited.clear()
            await self._credited.wait()
        return min(most, self.credit)

    async def messages(self) -> AsyncIterator[str | bytes]:
        """All that the client sent before it left."""
        while True:
            message = await self._socket.receive()
            if message["type"] != "websocket.receive":
                return
            yield message["bytes"] if message.get("text") is None else message["text"]

    async def send(self, frame: bytes) -> None:
        """Send a binary message. This waits while the socket is full."""
        if self._notices:  # the hello, and an event, go ahead of the frames that they explain
            await self._send_notices()
        await self._send({"type": "websocket.send", "bytes": frame})

    async def serve(self, listening: Coroutine[Any, Any, None], *others: Coroutine[Any, Any, None]) -> None:
        """Runs them all until `listening` finishes, one is refused, or `end` is called."""
        self._tasks = [asyncio.create_task(work) for work in (listening, self._keep_sending_notices(), *others)]
        for task in self._tasks:
            task.add_done_callback(self._on_task_done)
        try:
            await self.ended.wait()
        finally:
            self.end()
            await asyncio.wait(self._tasks)

    def end(self, farewell: Error | None = None) -> None:
        """Stop serving. The first `farewell` is what `close` tells the client."""
        self._farewell = self._farewell or farewell
        self.ended.set()
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        """Says what is left to say, unless the client is not reading."""
        code = status.WS_1000_NORMAL_CLOSURE
        reason = ""
        if self._farewell:
            reason = self._farewell.code
            code = _CLOSE_CODES.get(reason, REFUSED)
            if code != RESTARTING:
                self.tell(self._farewell)
        with suppress(*_GONE):  # a TimeoutError is an OSError
            async with asyncio.timeout(CLOSE_SECONDS):
                await self._send_notices()
                await self._send({"type": "websocket.close", "code": code, "reason": reason})

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        was_listening = task is self._tasks[0]
        if isinstance(error, FlumecastError):
            self.end(report(error))
        elif error and not isinstance(error, _GONE):
            log.error("A socket failed.", exc_info=error)
            self.end(INTERNAL)
        elif was_listening:
            self.end()

    async def _keep_sending_notices(self) -> None:
        while True:
            await self._has_notices.wait()
            await self._send_notices()
            self._has_notices.clear()

    async def _send_notices(self) -> None:
        while self._notices:
            if self._dropped_notices:
                cause = f"{self._dropped_notices} messages went unread and were dropped."
                self._notices.appendleft(Error(code="unread", message=f"{cause} REST lists the run's gaps and events."))
                self._dropped_notices = 0
            await self._send({"type": "websocket.send", "text": self._notices.popleft().model_dump_json()})

    async def _send(self, message: dict[str, Any]) -> None:
        try:
            await self._socket.send(message)
        except RuntimeError as error:  # how Starlette and uvicorn say that the socket has closed
            raise WebSocketDisconnect from error
