"""The sockets that are open: how many may be, and seeing them off at shutdown."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from flumecast.server import metrics
from flumecast.server.errors import Refusal
from flumecast.server.peer import Peer
from flumecast.server.settings import Settings
from flumecast.wire import Error

SHUTDOWN_SECONDS = 5  # the longest wait for feeders' last commits, and for the sockets to close
POLL_SECONDS = 0.01  # between looks at whether they have

PeerKind = Literal["feeder", "watcher"]


class Admission:
    """Each kind has its own limit, so that watchers never lock out a feeder."""

    def __init__(self, settings: Settings) -> None:
        self.closing = False
        self._limits: dict[PeerKind, int] = {"feeder": settings.max_feeders, "watcher": settings.max_watchers}
        self._peers: dict[PeerKind, set[Peer]] = {"feeder": set(), "watcher": set()}

    @contextmanager
    def admit(self, peer: Peer, kind: PeerKind) -> Iterator[None]:
        """Count `peer` in meanwhile, or refuse it."""
        peers = self._peers[kind]
        limit = self._limits[kind]
        if self.closing:
            raise Refusal("unavailable", "The server is shutting down.")
        if len(peers) >= limit:
            raise Refusal("busy", f"This server takes {limit} {kind}s at once. Close one, or raise --max-{kind}s.")
        peers.add(peer)
        try:
            with metrics.SOCKETS.labels(kind).track_inprogress():
                yield
        finally:
            peers.remove(peer)

    async def close(self) -> None:
        """Admit no more, and ask those that are here to come back later."""
        self.closing = True
        deadline = time.perf_counter() + SHUTDOWN_SECONDS
        while any(self._peers.values()) and time.perf_counter() < deadline:
            for peer in self._peers["feeder"] | self._peers["watcher"]:
                peer.end(Error(code="restarting", message="The server is shutting down."))
            await asyncio.sleep(POLL_SECONDS)
