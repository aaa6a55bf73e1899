"""Opens and closes one websocket."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

OPEN_SECONDS = 5
CLOSE_SECONDS = 2
PING_SECONDS = 5  # between pings
PONG_SECONDS = 15  # without an answer, after which the server counts as lost
QUEUED_MESSAGES = 64  # read from the network but not yet taken


async def open_socket(url: str, headers: Mapping[str, str]) -> ClientConnection:
    """A connection that is fit for fields."""
    return await connect(
        url,
        additional_headers=headers,
        compression=None,  # deflating a field takes far longer than sending it
        proxy=None,  # the server is on the lab's own network
        max_size=None,  # a field may be larger than the library's limit
        max_queue=QUEUED_MESSAGES,
        open_timeout=OPEN_SECONDS,
        close_timeout=CLOSE_SECONDS,
        ping_interval=PING_SECONDS,
        ping_timeout=PONG_SECONDS,
    )


async def hang_up(socket: ClientConnection) -> None:
    """The server's goodbye comes behind whatever frames it has sent, so they must be read."""
    await asyncio.gather(socket.close(), _discard_messages(socket))


async def _discard_messages(socket: ClientConnection) -> None:
    with suppress(ConnectionClosed):
        while True:
            await socket.recv()
