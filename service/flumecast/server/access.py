"""Who may ask what. Every request and socket passes here first."""

import asyncio
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from flumecast.errors import FlumecastError
from flumecast.server.errors import STATUS, Refusal, report
from flumecast.server.peer import Peer
from flumecast.server.settings import Settings, is_loopback
from flumecast.wire import MAX_MESSAGE_BYTES, Auth

Role = Literal["write", "read", "none"]
_PUBLIC = ("/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/v1/access")
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")
_AUTH_SECONDS = 5
_MOST_STRANGERS = 64  # sockets that have yet to show a token
_TOO_LARGE = f"A request may have {MAX_MESSAGE_BYTES:,} bytes at most. Send it in parts."
_NO_TOKEN = "This server needs its token: send `Authorization: Bearer TOKEN`, or an auth message first on a socket."


class Tokens:
    """Off loopback there is always a token. Those not given are generated once and kept in the data folder."""

    def __init__(self, settings: Settings) -> None:
        self.write, self.read = (
            (token.get_secret_value().strip() or None) if token else None
            for token in (settings.token, settings.read_token)
        )
        self.files: list[Path] = []
        if self.write is None and (self.read or not is_loopback(settings.host)):
            self.write = self._kept(settings.data / "token")
        if self.write and self.read is None:
            self.read = self._kept(settings.data / "read-token")

    def role(self, given: str) -> Role:
        if not (self.write and self.read):
            return "write"
        offered = given.encode(errors="replace")
        writes, reads = (secrets.compare_digest(offered, token.encode()) for token in (self.write, self.read))
        return "write" if writes else "read" if reads else "none"

    def _kept(self, path: Path) -> str:
        if not (path.exists() and path.read_text().strip()):
            path.unlink(missing_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(secrets.token_urlsafe(32) + "\n")
        self.files.append(path)
        return path.read_text().strip()


def error_response(error: FlumecastError) -> JSONResponse:
    body = report(error)
    challenge = {"WWW-Authenticate": "Bearer"} if body.code == "unauthorized" else None
    return JSONResponse(body.model_dump(), STATUS[body.code], challenge)


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens
        self._strangers = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        role = scope["role"] = self._tokens.role(token.strip() if scheme.lower() == "bearer" else "")
        try:
            self._check_source(headers)
            if scope["type"] == "http":
                _check_request(scope, role, headers)
        except Refusal as refusal:
            return await error_response(refusal)(scope, receive, send)
        if scope["type"] == "http":
            await self._app(scope, _bounded(receive), send)
        elif role == "write" or (role == "read" and _only_reads(scope)):
            await self._app(scope, receive, send)
        else:
            await self._challenge(scope, receive, send, "authorization" not in headers)

    def _check_source(self, headers: Headers) -> None:
        """Keeps out other sites' pages, whether they call directly or by a name that resolves to loopback."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self._tokens.write and not is_loopback(name):
            raise Refusal(
                "forbidden", "The Host header must be localhost or a loopback address, unless --token is set."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal("forbidden", "The Origin header must match the Host header: other sites' pages are refused.")

    async def _challenge(self, scope: Scope, receive: Receive, send: Send, may_answer: bool) -> None:
        """A browser cannot set a header on a socket, so it sends its token as the first message."""
        if may_answer and self._strangers >= _MOST_STRANGERS:
            return await error_response(Refusal("busy", "Too many sockets have yet to show a token."))(
                scope, receive, send
            )
        socket, role = WebSocket(scope, receive, send), scope["role"]
        await socket.accept()
        if may_answer:
            self._strangers += 1
            try:
                with suppress(TimeoutError, ValidationError):
                    first = await asyncio.wait_for(socket.receive(), _AUTH_SECONDS)
                    role = self._tokens.role(Auth.model_validate_json(first.get("text") or "").token)
            finally:
                self._strangers -= 1
        if refusal := _refusal(scope, role):
            peer = Peer(socket)
            peer.end(report(refusal))
            return await peer.close()
        handshake: list[Message] = [{"type": "websocket.connect"}]

        async def receive_again() -> Message:
            return handshake.pop() if handshake else await receive()

        async def send_accepted(message: Message) -> None:
            if message["type"] != "websocket.accept":
                await send(message)

        await self._app(scope, receive_again, send_accepted)


def _only_reads(scope: Scope) -> bool:
    path: str = scope["path"]
    if scope["type"] == "websocket":
        return path.endswith("/watch")
    stateless = scope["method"] == "POST" and path.endswith(("/reconstruct", "/reconstruct-points"))
    return stateless or scope["method"] in ("GET", "HEAD")


def _refusal(scope: Scope, role: Role) -> Refusal | None:
    if role == "none":
        return Refusal("unauthorized", _NO_TOKEN)
    return None if role == "write" or _only_reads(scope) else Refusal("forbidden", "This token may only read.")


def _check_request(scope: Scope, role: Role, headers: Headers) -> None:
    public = scope["path"] in _PUBLIC or scope["path"].startswith(_PUBLIC_FOLDERS)
    if not public and (refusal := _refusal(scope, role)):
        raise refusal
    if int(headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
        raise Refusal("too_large", _TOO_LARGE)


def _bounded(receive: Receive) -> Receive:
    """For a body that does not state its length. Starlette's own limit answers in plain text."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > MAX_MESSAGE_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted
