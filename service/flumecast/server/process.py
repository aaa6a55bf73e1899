"""uvicorn, set up for streaming fields and for stopping without losing any."""

import gc
import socket
import ssl
import sys

import uvicorn
from fastapi import FastAPI

from flumecast.errors import FlumecastError
from flumecast.server.accepting import LOOP
from flumecast.server.settings import Settings
from flumecast.wire import MAX_MESSAGE_BYTES

SWITCH_SECONDS = 0.0002  # between threads; Python's 5 ms would let a query's thread hold up several frames
GRACE_SECONDS = 2  # for requests that are under way at shutdown
_EVERY_ADDRESS = ("0.0.0.0", "::")


class Server(uvicorn.Server):
    """Serves an app from `create_app`. It binds at once, so `url` is known even for port 0."""

    def __init__(self, app: FastAPI, settings: Settings) -> None:
        super().__init__(_config(app, settings))
        self._app = app
        self._socket = _listen(settings.host, settings.port)
        address, port = self._socket.getsockname()[:2]
        scheme = "https" if settings.tls_cert else "http"
        if address in _EVERY_ADDRESS:
            local_name = "localhost"
            public_name = socket.gethostname()
        else:
            local_name = public_name = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"{scheme}://{local_name}:{port}"
        app.state.url = settings.url or f"{scheme}://{public_name}:{port}"

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Start on the socket that is already bound, and set the interpreter up for low latency."""
        await super().startup([self._socket])
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.freeze()  # a full collection would walk every module, for tens of milliseconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Close the runs first, before uvicorn closes the sockets that the last acks need."""
        for listener in self.servers:
            listener.close()
        await self._app.state.hub.close()
        await super().shutdown([self._socket])


def _config(app: FastAPI, settings: Settings) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        loop=LOOP,
        log_config=None,
        log_level="warning",  # the access log would hold whatever a client puts in a query
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws_per_message_deflate=False,  # it would cut the frame rate twentyfold
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_ping_timeout=None,  # a feeder that never reads answers no ping, and must still be recorded
        timeout_graceful_shutdown=GRACE_SECONDS,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise FlumecastError(f"--tls-cert and --tls-key must be a matching PEM certificate and key: {error}") from None
    return config


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        remedy = "Choose another --port or --host."
        raise FlumecastError(f"Cannot listen on {host}, port {port}: {cause}. {remedy}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets it made
    return listener
