"""Passes over the snapshots as Dask tasks: on local threads, or on a cluster while `workspace` is connected to one."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from dask import delayed
from dask.base import compute
from threadpoolctl import threadpool_limits

from flumecast.cores import CORES
from flumecast.errors import FlumecastError
from flumecast.progress import track

TASKS_A_THREAD = 4  # in one wave: enough to keep threads busy, while few results wait in memory
CONNECT_SECONDS = 10  # for a scheduler to answer, and again for its first worker
_cluster_threads: list[int] = []  # of each cluster that is connected; the last is in use


@contextmanager
def workspace(scratch: Path | None = None, scheduler: str | None = None) -> Iterator[Path]:
    """A scratch folder for the snapshots, removed on leaving. A cluster's workers must see it under the same path."""
    with tempfile.TemporaryDirectory(prefix="flumecast-", dir=scratch) as name:
        folder = Path(name).resolve()
        with _cluster(scheduler, folder) if scheduler else nullcontext():
            yield folder


@contextmanager
def _cluster(scheduler: str, folder: Path) -> Iterator[None]:
    from distributed import Client

    with _unanswered_explained(scheduler):
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    with client:
        with _unanswered_explained(scheduler):
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        if not all(client.run(os.path.isdir, str(folder)).values()):
            raise FlumecastError(f"Some workers cannot see {folder}. Give a shared folder as `scratch=`.")
        _cluster_threads.append(sum(client.nthreads().values()))
        try:
            yield
        finally:
            _cluster_threads.pop()


@contextmanager
def _unanswered_explained(scheduler: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise FlumecastError(f"No Dask scheduler with workers answers at {scheduler}: {error}") from None


def each[T](task: Callable[..., T], pieces: Sequence[Any], *shared: Any, doing: str) -> Iterator[T]:
    """`task(piece, *shared)` for each piece, in order, a few at a time so that results do not pile up.

    A task may run twice if its worker dies, so it must be safe to repeat. `doing` labels the progress bar.
    """
    return track(_in_waves(task, pieces, shared), doing, len(pieces))


def run_each(task: Callable[..., None], pieces: Sequence[Any], *shared: Any, doing: str) -> None:
    """As `each`, for tasks that write to the scratch files and return nothing."""
    for _ in each(task, pieces, *shared, doing=doing):
        pass


def _in_waves[T](task: Callable[..., T], pieces: Sequence[Any], shared: tuple[Any, ...]) -> Iterator[T]:
    threads = _cluster_threads[-1] if _cluster_threads else CORES
    settings: dict[str, Any] = {} if _cluster_threads else {"scheduler": "threads", "num_workers": CORES}
    wave = TASKS_A_THREAD * threads
    sent_once = delayed(_Opaque(shared))
    for start in range(0, len(pieces), wave):
        calls = [delayed(_call)(task, _Opaque(piece), sent_once) for piece in pieces[start : start + wave]]
        with threadpool_limits(1 if len(calls) > 1 else None):  # only a lone task may have BLAS use every core
            results = compute(*calls, **settings)
        yield from results


class _Opaque:
    """Keeps Dask from taking arguments apart or hashing them."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _call[T](task: Callable[..., T], piece: _Opaque, shared: _Opaque) -> T:
    return task(piece.content, *shared.content)
