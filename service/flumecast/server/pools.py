"""Work that leaves the event loop. Each kind has its own threads, so a query never queues ahead of a feed."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

FEEDING_THREADS = 8  # so that runs that are fed at once seldom wait for each other
QUERY_THREADS = 2  # few, since they take the processor from the feeds
ANALYSIS_THREADS = 4  # they mostly wait for the query threads' frames; a long one must not hold up a viewer's series


class Pool:
    """Threads that are called like a function: `await pool(work, *arguments)`."""

    def __init__(self, name: str, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, name)

    def __call__[**P, T](self, work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> asyncio.Future[T]:
        """Starts at once, awaited or not."""
        return asyncio.wrap_future(self._executor.submit(work, *arguments, **options))


live = Pool("live", FEEDING_THREADS)  # estimating and decoding what has just arrived
disk = Pool("disk", FEEDING_THREADS)  # commits, and opening runs
query = Pool("query", QUERY_THREADS)  # whatever viewers and REST ask for
analysis = Pool("analysis", ANALYSIS_THREADS)  # one pass or more over an interval
