"""Who may ask what. Every request and socket passes here first."""

import asyncio

from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from flumecast.server.api.failures import error_response
from flumecast.server.errors import HTTP_STATUS, Refusal, report
from flumecast.server.peer import Peer
from flumecast.server.tokens import Rights, Tokens, is_loopback
from flumecast.wire import MAX_MESSAGE_BYTES, Auth

AUTH_SECONDS = 5  # for a socket to show its token
MOST_STRANGERS = 64  # sockets that have yet to show one
_PUBLIC_PATHS = ("/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/v1/access")
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")
_TOO_LARGE = f"A request may have {MAX_MESSAGE_BYTES:,} bytes at most. Send it in parts."
_NO_TOKEN = "This server needs its token: send `Authorization: Bearer TOKEN`, or an auth message first on a socket."


class Guard:
    """ASGI middleware. It leaves what the request's token may do in `scope["rights"]`."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens
        self._strangers = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        rights = scope["rights"] = self._tokens.rights(_bearer_token(headers))
        try:
            self._check_source(headers)
            if scope["type"] == "http":
                _check_request(scope, rights, headers)
        except Refusal as refusal:
            return await error_response(refusal)(scope, receive, send)
        if scope["type"] == "http":
            await self._app(scope, _bounded(receive), send)
        elif _refusal(scope, rights) is None:
            await self._app(scope, receive, send)
        else:
            await self._challenge(scope, receive, send, may_answer="authorization" not in headers)

    def _check_source(self, headers: Headers) -> None:
        """Keeps out other sites' pages, whether they call directly or by a name that resolves to loopback."""
        host = headers.get("host", "").lower()
        origin = headers.get("origin")
        if not self._tokens.write and not is_loopback(_without_port(host)):
            rule = "The Host header must be localhost or a loopback address, unless --token is set."
            raise Refusal("forbidden", rule)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal("forbidden", "The Origin header must match the Host header: other sites' pages are refused.")

    async def _challenge(self, scope: Scope, receive: Receive, send: Send, may_answer: bool) -> None:
        """A browser cannot set a header on a socket, so it sends its token as the first message."""
        if may_answer and self._strangers >= MOST_STRANGERS:
            busy = error_response(Refusal("busy", "Too many sockets have yet to show a token."))
            return await busy(scope, receive, send)
        socket = WebSocket(scope, receive, send)
        await socket.accept()  # even to refuse, or the client would never learn why
        rights = await self._rights_by_message(socket) if may_answer else scope["rights"]
        if refusal := _refusal(scope, rights):
            peer = Peer(socket)
            peer.end(report(refusal))
            await peer.close()
        else:
            await self._app(scope, *_as_if_unaccepted(receive, send))

    async def _rights_by_message(self, socket: WebSocket) -> Rights:
        self._strangers += 1
        try:
            message = await asyncio.wait_for(socket.receive(), AUTH_SECONDS)
            return self._tokens.rights(Auth.model_validate_json(message.get("text") or "").token)
        except TimeoutError, ValidationError:
            return "none"
        finally:
            self._strangers -= 1


def _bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _without_port(host: str) -> str:
    is_ipv6 = host.startswith("[")
    return host[1:].partition("]")[0] if is_ipv6 else host.partition(":")[0]


def _only_reads(scope: Scope) -> bool:
    path: str = scope["path"]
    if scope["type"] == "websocket":
        return path.endswith("/watch")
    is_stateless = scope["method"] == "POST" and path.endswith(("/reconstruct", "/reconstruct-points"))
    return is_stateless or scope["method"] in ("GET", "HEAD")


def _refusal(scope: Scope, rights: Rights) -> Refusal | None:
    if rights == "none":
        return Refusal("unauthorized", _NO_TOKEN)
    if rights == "write" or _only_reads(scope):
        return None
    return Refusal("forbidden", "This token may only read.")


def _check_request(scope: Scope, rights: Rights, headers: Headers) -> None:
    is_public = scope["path"] in _PUBLIC_PATHS or scope["path"].startswith(_PUBLIC_FOLDERS)
    refusal = None if is_public else _refusal(scope, rights)
    if refusal:
        raise refusal
    if int(headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
        raise Refusal("too_large", _TOO_LARGE)


def _bounded(receive: Receive) -> Receive:
    """For a body that does not state its length. Starlette's own limit answers in plain text."""
    size = 0

    async def receive_counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_MESSAGE_BYTES:
            raise HTTPException(HTTP_STATUS["too_large"], _TOO_LARGE)
        return message

    return receive_counted


def _as_if_unaccepted(receive: Receive, send: Send) -> tuple[Receive, Send]:
    """For a socket that the guard has accepted: its route gets the handshake again, and its answer is dropped."""
    handshake: list[Message] = [{"type": "websocket.connect"}]

    async def receive_again() -> Message:
        return handshake.pop() if handshake else await receive()

    async def send_unless_accepting(message: Message) -> None:
        if message["type"] != "websocket.accept":
            await send(message)

    return receive_again, send_unless_accepting
