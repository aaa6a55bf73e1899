"""The async clients for plain code. Each runs on a thread of its own, so it reconnects while the caller is busy."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, Generic, Self, TypeVar

from numpy.typing import ArrayLike

from flumecast.client.feeder import AsyncFeeder
from flumecast.client.frame import Frame
from flumecast.client.link import Link
from flumecast.client.watcher import AsyncWatcher
from flumecast.errors import FlumecastError
from flumecast.wire import Heartbeat, Hello, Reply

L = TypeVar("L", bound=Link)
T = TypeVar("T")


class _Blocking(Generic[L]):
    _link: L
    _loop: asyncio.AbstractEventLoop | None = None

    @property
    def hello(self) -> Hello:
        return self._link.hello

    @property
    def connected(self) -> bool:
        return self._link.connected

    def receive(self, timeout: float | None = None) -> Frame:
        """The next frame. Raises TimeoutError after `timeout` seconds."""
        return self._call(self._link.receive(timeout))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        return self.receive()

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
        if loop := self._loop:
            self._loop = None
            loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            work.close()
            raise FlumecastError("The client is not open. Use it in a `with` block.")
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
        return self._link.acked

    def send(self, values: ArrayLike, t: ArrayLike | None = None, seq: ArrayLike | None = None) -> int:
        return self._call(self._link.send(values, t, seq))

    def flush(self, timeout: float | None = None) -> None:
        self._call(self._link.flush(timeout))


class Watcher(_Blocking[AsyncWatcher]):
    """`AsyncWatcher`, with the same arguments, without `async` and `await`."""

    def __init__(self, url: str, run: str, reply: Reply | None = None, **options: Any) -> None:
        self._link = AsyncWatcher(url, run, reply, **options)

    @property
    def heartbeat(self) -> Heartbeat | None:
        return self._link.heartbeat
