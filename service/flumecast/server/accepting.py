"""On Windows, asyncio closes a listening socket for good if one client leaves while it is accepted (CPython 93821).

Its other loop has no such fault, but fails beyond 512 sockets.
"""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

RETRY_SECONDS = 0.01  # so that a fault which lasts does not take the whole core
LOOP = f"{__name__}:new_loop" if sys.platform == "win32" else "auto"  # for uvicorn


async def accept_one[T](accept: Callable[[socket.socket], Awaitable[T]], listener: socket.socket) -> T:
    """The first connection that `accept` gives without an error, unless `listener` is closed first."""
    while True:
        try:
            return await accept(listener)
        except OSError:
            if listener.fileno() == -1:
                raise
        await asyncio.sleep(RETRY_SECONDS)


if sys.platform == "win32":

    class _PersistentProactor(asyncio.IocpProactor):
        def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
            return asyncio.ensure_future(accept_one(super().accept, listener))

    def new_loop() -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop(_PersistentProactor())
