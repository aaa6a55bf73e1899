"""An open run as a source for analysis, which works on a thread of its own and asks the event loop for each batch."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, Self

from flumecast.analysis.markers import Marker, Span
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.source import Frames, Source
from flumecast.server import pools
from flumecast.server.errors import Refusal
from flumecast.server.runs.reading import batches, interval_ranges, most_frames
from flumecast.server.runs.run import Run
from flumecast.store.batch import Batch
from flumecast.store.interval import Interval

LOOK_SECONDS = 0.5  # between looks at whether the request is still there, so that no thread waits for a closed loop


class ServedRun(Source):
    """The frames of an interval as they were when it was opened, from memory, the record or the run's own server."""

    def __init__(self, run: Run, ranges: Sequence[tuple[int, int]]) -> None:
        self.name = run.name
        self.model = run.model
        self._run = run
        self._ranges = ranges
        self._loop = asyncio.get_running_loop()
        self._request = asyncio.current_task()

    @classmethod
    async def of(cls, run: Run, interval: Interval) -> Self:
        """Call it in the task of the request."""
        return cls(run, await interval_ranges(run, interval))

    async def most_frames(self) -> int:
        """At most how many frames it has."""
        return sum([await most_frames(self._run, first, last) for first, last in self._ranges])

    async def analyse[T](self, work: Callable[[Selection], T]) -> T:
        """Its other methods may be called only from within `work`."""
        return await pools.analysis(work, Selection(self))

    def read(self, spans: Sequence[Span]) -> Iterator[Frames]:
        for first, last in self._ranges:
            reader = batches(self._run, first, last)
            while batch := self._on_the_loop(_next_batch(reader)):
                yield batch.frames()

    def markers(self) -> list[Marker]:
        return self._on_the_loop(self._run.markers())

    def _on_the_loop[T](self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        while not (self._loop.is_closed() or (self._request and self._request.done())):
            if wait([future], LOOK_SECONDS).done:
                return future.result()
        raise Refusal("unavailable", "The request was given up.")


async def _next_batch(reader: AsyncIterator[Batch]) -> Batch | None:
    return await anext(reader, None)
