"""The two sockets' routes, and what they share: admission, the query, and a last word on what went wrong."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from fastapi import APIRouter, WebSocket
from pydantic import ValidationError

from flumecast.errors import FlumecastError, explain
from flumecast.server.api.sockets.feeding import FeedQuery, serve_feeder
from flumecast.server.api.sockets.payloads import SocketQuery
from flumecast.server.api.sockets.watching import WatchQuery, serve_watcher
from flumecast.server.errors import report
from flumecast.server.hub import Hub
from flumecast.server.peer import Peer
from flumecast.server.runs.admission import PeerKind
from flumecast.wire import Error

router = APIRouter(prefix="/v1/runs/{name}")


@router.websocket("/feed")
async def feed(socket: WebSocket, name: str) -> None:
    """Samples in; acks, and any frames, out."""
    await _attend(socket, name, kind="feeder", query_type=FeedQuery, serve=serve_feeder)


@router.websocket("/watch")
async def watch(socket: WebSocket, name: str) -> None:
    """Frames for a viewer or a controller."""
    await _attend(socket, name, kind="watcher", query_type=WatchQuery, serve=serve_watcher)


async def _attend[Q: SocketQuery](
    socket: WebSocket,
    name: str,
    *,
    kind: PeerKind,
    query_type: type[Q],
    serve: Callable[[Hub, Peer, str, Q], Awaitable[None]],
) -> None:
    hub: Hub = socket.app.state.hub
    await socket.accept()  # even to refuse, or the client would never learn why
    peer = Peer(socket)
    parameters = {**socket.query_params, "point": socket.query_params.getlist("point")}
    with ExitStack() as admitted:  # until it is closed, so that a shutdown waits for its last ack
        try:
            admitted.enter_context(hub.admission.admit(peer, kind))
            await serve(hub, peer, name, query_type.model_validate(parameters))
        except ValidationError as error:
            peer.end(Error(code="invalid", message=explain(error)))
        except FlumecastError as error:
            peer.end(report(error))
        await peer.close()
