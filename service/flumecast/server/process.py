"""uvicorn, set up for streaming fields and for stopping without losing any."""

import gc
import socket
import ssl
import sys

import uvicorn
from fastapi import FastAPI

from flumecast.errors import FlumecastError
from flumecast.server.settings import Settings
from flumecast.wire import MAX_MESSAGE_BYTES

_SWITCH_SECONDS = 0.0002  # Python's 5 ms would let a query's thread hold up several frames


class Server(uvicorn.Server):
    """Binds at once, so `url` is known even for port 0."""

    def __init__(self, app: FastAPI, settings: Settings) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",  # the access log would hold whatever a client puts in a query
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws_per_message_deflate=False,  # it would cut the frame rate twentyfold
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_ping_timeout=None,  # a feeder that never reads answers no ping, and must still be recorded
            timeout_graceful_shutdown=2,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
        )
        try:
            config.load()
        except ssl.SSLError as error:
            raise FlumecastError(
                f"--tls-cert and --tls-key must be a matching PEM certificate and key: {error}"
            ) from None
        super().__init__(config)
        self._app, self._socket = app, _listen(settings.host, settings.port)
        host, port = self._socket.getsockname()[:2]
        anywhere, scheme = host in ("0.0.0.0", "::"), "https" if settings.tls_cert else "http"
        name = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"{scheme}://{'localhost' if anywhere else name}:{port}"
        app.state.url = settings.url or f"{scheme}://{socket.gethostname() if anywhere else name}:{port}"

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self._socket])
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()  # a full collection would walk every module, for tens of milliseconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for listener in self.servers:
            listener.close()
        await self._app.state.hub.close()  # before uvicorn closes the sockets that the last acks need
        await super().shutdown([self._socket])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise FlumecastError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets it made
    return listener
