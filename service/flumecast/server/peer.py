"""The server's end of one socket. Nothing here ever makes a run wait for a client."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from flumecast.errors import FlumecastError
from flumecast.server.errors import report
from flumecast.wire import RESTARTING, Ack, Command, Error, Heartbeat, Notice, Seen

log = logging.getLogger("flumecast")

_MOST_NOTICES = 4096
_CLOSE_SECONDS = 1.0
_CLOSE_CODES = {"restarting": RESTARTING, "busy": 1013, "unavailable": 1013, "storage": 1013, "internal": 1011}
_GONE = (WebSocketDisconnect, OSError)


class Peer:
    def __init__(self, socket: WebSocket) -> None:
        self.socket = socket
        self.credit = 2**62  # frames that may still be sent
        self.skipped = 0
        self.latency: float | None = None
        self.ended = asyncio.Event()
        self._farewell: Error | None = None
        self._notices: deque[Notice] = deque()
        self._dropped = 0
        self._to_tell, self._credited = asyncio.Event(), asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def tell(self, notice: Notice) -> None:
        if isinstance(notice, Ack | Heartbeat) and self._notices and type(self._notices[-1]) is type(notice):
            self._notices.pop()
        self._notices.append(notice)
        if len(self._notices) > _MOST_NOTICES:
            self._notices.popleft()
            self._dropped += 1
        self._to_tell.set()

    def obey(self, command: Command) -> None:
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
        while (message := await self.socket.receive())["type"] == "websocket.receive":
            yield message["bytes"] if message.get("text") is None else message["text"]

    async def send(self, frame: bytes) -> None:
        if self._notices:  # the hello, and an event, go ahead of the frames that they explain
            await self._drain()
        await self._send({"type": "websocket.send", "bytes": frame})

    async def serve(self, listening: Coroutine[Any, Any, None], *others: Coroutine[Any, Any, None]) -> None:
        """Runs them all until `listening` finishes, one is refused, or `end` is called."""
        self._tasks = [asyncio.create_task(work) for work in (listening, self._speak(), *others)]
        for task in self._tasks:
            task.add_done_callback(self._finished)
        try:
            await self.ended.wait()
        finally:
            self.end()
            await asyncio.wait(self._tasks)

    def end(self, farewell: Error | None = None) -> None:
        self._farewell = self._farewell or farewell
        self.ended.set()
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        """Says what is left to say, unless the client is not reading."""
        code = 1000 if self._farewell is None else _CLOSE_CODES.get(self._farewell.code, 1008)
        if self._farewell and code != RESTARTING:
            self.tell(self._farewell)
        with suppress(*_GONE):  # a TimeoutError is an OSError
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._drain()
                reason = self._farewell.code if self._farewell else ""
                await self._send({"type": "websocket.close", "code": code, "reason": reason})

    def _finished(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, FlumecastError):
            self.end(report(error))
        elif error and not isinstance(error, _GONE):
            log.error("A socket failed.", exc_info=error)
            self.end(Error(code="internal", message="The server failed; its log has the cause."))
        elif task is self._tasks[0]:
            self.end()

    async def _speak(self) -> None:
        while True:
            await self._to_tell.wait()
            await self._drain()
            self._to_tell.clear()

    async def _drain(self) -> None:
        while self._notices:
            if self._dropped:
                cause = f"{self._dropped} messages went unread and were dropped. REST lists the run's gaps and events."
                self._notices.appendleft(Error(code="unread", message=cause))
                self._dropped = 0
            await self._send({"type": "websocket.send", "text": self._notices.popleft().model_dump_json()})

    async def _send(self, message: dict[str, Any]) -> None:
        try:
            await self.socket.send(message)
        except RuntimeError as error:  # how Starlette and uvicorn say that the socket has closed
            raise WebSocketDisconnect from error
