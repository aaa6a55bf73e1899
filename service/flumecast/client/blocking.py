"""The async clients for plain code. Each runs on a thread of its own, so it reconnects while the caller is busy."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, Self

from numpy.typing import ArrayLike

from flumecast.analysis.markers import Marker
from flumecast.client.feeder import AsyncFeeder
from flumecast.client.frame import Frame
from flumecast.client.link import NOT_OPEN, Link
from flumecast.client.watcher import AsyncWatcher
from flumecast.errors import FlumecastError
from flumecast.model.samples.reading import Samples
from flumecast.wire import Heartbeat, Hello, Reply


class _Blocking[LinkType: Link]:
    """Runs a link's event loop on a thread for as long as the `with` block lasts."""

    _link: LinkType
    _thread: threading.Thread
    _stop: asyncio.Event
    _loop: asyncio.AbstractEventLoop | None = None

    @property
    def hello(self) -> Hello:
        """What the server said of the run and its model, on the latest connection."""
        return self._link.hello

    @property
    def connected(self) -> bool:
        """False while the server is away."""
        return self._link.connected

    def receive(self, timeout: float | None = None) -> Frame:
        """The next frame. Raises TimeoutError after `timeout` seconds, or `SampleRefused` in that sample's turn."""
        return self._call(self._link.receive(timeout))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        return self._call(self._link.__anext__())

    def __enter__(self) -> Self:
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._stop = asyncio.Event()

        async def idle() -> None:
            started.set_result(asyncio.get_running_loop())
            await self._stop.wait()

        self._thread = threading.Thread(target=asyncio.run, args=(idle(),), name="flumecast client", daemon=True)
        self._thread.start()
        self._loop = started.result()
        try:
            self._call(self._link.__aenter__())
        except BaseException:
            self._end_thread()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._call(self._link.__aexit__(*exception))
        finally:
            self._end_thread()

    def _end_thread(self) -> None:
        loop = self._loop
        if loop is not None:
            self._loop = None
            loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    def _call[T](self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            work.close()
            raise FlumecastError(NOT_OPEN)
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except KeyboardInterrupt:
            future.cancel()
            raise


class Feeder(_Blocking[AsyncFeeder]):
    """`AsyncFeeder`, with the same arguments, without `async` and `await`."""

    def __init__(
        self, url: str, run: str, model: str | None = None, reply: Reply | None = None, **options: Any
    ) -> None:
        self._link = AsyncFeeder(url, run, model, reply, **options)

    @property
    def acked(self) -> int:
        """Every seq up to this one is on the server's disk, or a gap."""
        return self._link.acked

    def send(self, values: Samples, t: ArrayLike | None = None, seq: ArrayLike | None = None) -> int:
        """As `AsyncFeeder.send`: one sample or several. Gives the last one's seq."""
        return self._call(self._link.send(values, t, seq))

    def flush(self, timeout: float | None = None) -> None:
        """Waits until all that was sent is acknowledged."""
        self._call(self._link.flush(timeout))

    def mark(self, name: str, start: float | None = None, end: float | None = None) -> Marker:
        """As `AsyncFeeder.mark`: by default at the last sample sent."""
        return self._call(self._link.mark(name, start, end))


class Watcher(_Blocking[AsyncWatcher]):
    """`AsyncWatcher`, with the same arguments, without `async` and `await`."""

    def __init__(self, url: str, run: str, reply: Reply | None = None, **options: Any) -> None:
        self._link = AsyncWatcher(url, run, reply, **options)

    @property
    def heartbeat(self) -> Heartbeat | None:
        """The latest, if one has come."""
        return self._link.heartbeat
