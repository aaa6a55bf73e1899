"""Reads several sources at once, each on its own thread, so that none waits for the server or for another."""

import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.source import TICK, LiveSource

MOST_WAITING = 4096  # reads; beyond this a source waits, and its own buffer fills
LAST_JOIN = 3 * TICK  # seconds for a thread to end; standard input may stay blocked for ever


@dataclass(frozen=True)
class Arrival:
    """What one read of a source gave."""

    source: int  # its index
    lines: list[str] | None  # None: the source has ended
    at: float  # time.monotonic()


class Inbox:
    """Where the sources' threads leave what they read."""

    def __init__(self) -> None:
        self._queue: queue.Queue[Arrival | Exception] = queue.Queue(MOST_WAITING)
        self._closed = threading.Event()

    def take(self, timeout: float) -> list[Arrival]:
        """All that is waiting, after waiting up to `timeout` for the first. Raises a source's error."""
        try:
            first = self._queue.get(timeout=timeout)
        except queue.Empty:
            return []
        if isinstance(first, Exception):
            raise first
        arrivals = [first]
        for _ in range(self._queue.qsize()):
            following = self._queue.get()
            if isinstance(following, Exception):
                self._queue.put(following)  # raised after the lines before it have been dealt with
                break
            arrivals.append(following)
        return arrivals

    def fill(self, index: int, source: LiveSource) -> None:
        """Read `source` until it ends or the inbox is closed."""
        try:
            for lines in source.lines:
                if lines:
                    self._put(Arrival(index, lines, time.monotonic()))
                if self._closed.is_set():
                    source.lines.close()
                    return
            self._put(Arrival(index, None, time.monotonic()))
        except (OSError, FlumecastError) as error:
            self._put(FlumecastError(f"{source.name}: {error}"))

    def close(self) -> None:
        """Ask the threads to end."""
        self._closed.set()

    def _put(self, item: Arrival | Exception) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(item, timeout=TICK)
                return


@contextmanager
def gather(sources: Sequence[LiveSource]) -> Iterator[Inbox]:
    """An inbox that the sources fill for as long as the block lasts."""
    inbox = Inbox()
    threads = [
        threading.Thread(target=inbox.fill, args=(index, source), daemon=True) for index, source in enumerate(sources)
    ]
    for thread in threads:
        thread.start()
    try:
        yield inbox
    finally:
        inbox.close()
        for thread in threads:
            thread.join(LAST_JOIN)
