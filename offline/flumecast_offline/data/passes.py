"""Passes over the snapshots as Dask tasks: on local threads, or on a cluster while `workspace` is connected to one."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from dask import delayed
from dask.base import compute
from threadpoolctl import threadpool_limits

from flumecast.errors import FlumecastError
from flumecast.progress import track

T = TypeVar("T")
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
TASKS_A_THREAD = 4
CONNECT_SECONDS = 10
_cluster_threads: list[int] = []


@contextmanager
def workspace(scratch: Path | None = None, scheduler: str | None = None) -> Iterator[Path]:
    """A scratch folder for the snapshots, removed on leaving. A cluster's workers must see it under the same path."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="flumecast-", dir=scratch))
        if scheduler:
            from distributed import Client

            try:
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
                client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            except (OSError, ValueError) as error:
                raise FlumecastError(f"No Dask scheduler with workers answers at {scheduler}: {error}") from None
            if not all(client.run(os.path.isdir, str(Path(folder).resolve())).values()):
                raise FlumecastError(f"Some workers cannot see {folder}. Give a shared folder as --scratch.")
            _cluster_threads.append(sum(client.nthreads().values()))
            stack.callback(_cluster_threads.pop)
        yield Path(folder).resolve()


def each(task: Callable[..., T], pieces: Sequence[Any], *shared: Any, doing: str) -> Iterator[T]:
    """`task(piece, *shared)` for each piece, in order, a few at a time so that results do not pile up.

    A task may run twice if its worker dies, so it must be safe to repeat.
    """

    def results() -> Iterator[T]:
        wave = TASKS_A_THREAD * (_cluster_threads[-1] if _cluster_threads else CORES)
        once = delayed(_Opaque(shared))
        for start in range(0, len(pieces), wave):
            tasks = [delayed(_call)(task, _Opaque(piece), once) for piece in pieces[start : start + wave]]
            with threadpool_limits(1 if len(tasks) > 1 else None):
                done = compute(*tasks, **({} if _cluster_threads else {"scheduler": "threads", "num_workers": CORES}))
            yield from done

    return track(results(), doing, len(pieces))


class _Opaque:
    """Keeps Dask from taking arguments apart or hashing them."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _call(task: Callable[..., T], piece: _Opaque, shared: _Opaque) -> T:
    return task(piece.content, *shared.content)
