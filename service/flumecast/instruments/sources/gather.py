"""Reads several sources at once, each on its own thread, so that none waits for the server or for another."""

import math
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.source import LiveSource, Portion

MOST_WAITING = 4096  # reads of a port; beyond this it waits, and its own buffer fills
MOST_WAITING_FROM_A_FILE = 8  # which keeps its lines itself, and would else be read far ahead
LAST_READS = 0.5  # seconds for what is waiting in a source, once it is to stop
LAST_JOIN = 2 * LAST_READS  # for its thread to end; standard input may stay blocked for ever


@dataclass(frozen=True)
class Arrival:
    """What one read of a source gave."""

    source: int  # its index
    portion: Portion
    at: float  # by `time.perf_counter`; `monotonic` ticks only every 16 ms on Windows
    is_last: bool = False


class Inbox:
    """Starts a thread for each source. All that they read is handed over, even after `close`.

    Attributes:
        failure: why a source ended, if one could not be read.
    """

    def __init__(self, sources: Sequence[LiveSource]) -> None:
        self.failure: FlumecastError | None = None
        self._queue: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
        self._room = [
            threading.Semaphore(MOST_WAITING_FROM_A_FILE if source.path else MOST_WAITING) for source in sources
        ]
        self._n_open = len(sources)
        self._closed_at = math.inf
        for index, source in enumerate(sources):
            threading.Thread(target=self._fill, args=(index, source), daemon=True).start()

    @property
    def is_finished(self) -> bool:
        """Whether nothing more will come."""
        return not self._n_open or (self._queue.empty() and time.perf_counter() > self._closed_at + LAST_JOIN)

    def take(self, timeout: float) -> list[Arrival]:
        """All that is waiting, after waiting up to `timeout` for the first."""
        arrivals = []
        with suppress(queue.Empty):
            arrivals.append(self._queue.get(timeout=timeout))
        arrivals += [self._queue.get() for _ in range(self._queue.qsize())]
        for arrival in arrivals:
            self._room[arrival.source].release()
            self._n_open -= arrival.is_last
        return arrivals

    def close(self) -> None:
        """Ask the sources to end. It may be called again."""
        self._closed_at = min(self._closed_at, time.perf_counter())

    def _fill(self, index: int, source: LiveSource) -> None:
        portion = Portion()
        try:
            with closing(source.portions) as portions:
                for portion in portions:
                    if portion:
                        self._put(Arrival(index, portion, time.perf_counter()))
                    if time.perf_counter() > self._closed_at + (LAST_READS if portion else 0):
                        break
        except (OSError, FlumecastError) as error:
            self.failure = FlumecastError(f"{source.name}: {error}")
        finally:
            last = Portion(pending=portion.pending, place=portion.place)
            self._put(Arrival(index, last, time.perf_counter(), is_last=True))

    def _put(self, arrival: Arrival) -> None:
        self._room[arrival.source].acquire()
        self._queue.put(arrival)
