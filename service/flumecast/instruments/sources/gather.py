"""Reads several sources at once, each on its own thread, so that none waits for the server or for another."""

import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.kinds import TICK, Source

MOST_WAITING = 4096  # reads; beyond this a source waits, and its own buffer fills


@dataclass(frozen=True)
class Arrival:
    source: int
    lines: list[str] | None  # None: the source has ended
    at: float  # time.monotonic()


class Inbox:
    def __init__(self) -> None:
        self.queue: queue.Queue[Arrival | Exception] = queue.Queue(MOST_WAITING)
        self.closed = threading.Event()

    def take(self, timeout: float) -> list[Arrival]:
        """All that is waiting, after waiting up to `timeout` for the first."""
        try:
            first = self.queue.get(timeout=timeout)
        except queue.Empty:
            return []
        if isinstance(first, Exception):
            raise first
        arrivals = [first]
        for _ in range(self.queue.qsize()):
            if isinstance(following := self.queue.get(), Exception):
                self.queue.put(following)  # after the lines before it have been dealt with
                break
            arrivals.append(following)
        return arrivals

    def fill(self, index: int, source: Source) -> None:
        try:
            for lines in source.lines:
                if lines:
                    self._put(Arrival(index, lines, time.monotonic()))
                if self.closed.is_set():
                    return source.lines.close()
            self._put(Arrival(index, None, time.monotonic()))
        except (OSError, FlumecastError) as error:
            self._put(FlumecastError(f"{source.name}: {error}"))

    def _put(self, item: Arrival | Exception) -> None:
        while not self.closed.is_set():
            with suppress(queue.Full):
                return self.queue.put(item, timeout=TICK)


@contextmanager
def gather(sources: Sequence[Source]) -> Iterator[Inbox]:
    inbox = Inbox()
    threads = [threading.Thread(target=inbox.fill, args=pair, daemon=True) for pair in enumerate(sources)]
    for thread in threads:
        thread.start()
    try:
        yield inbox
    finally:
        inbox.closed.set()
        for thread in threads:
            thread.join(3 * TICK)  # standard input may stay blocked
