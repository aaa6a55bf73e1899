"""A small cache that an object can keep for its own results."""

from collections.abc import Callable

ENTRIES = 16  # a few sets of virtual probes or patterns of loss are in use at once, and each can be a whole field


class Cache[T]:
    """`lru_cache` on a method would tie a cycle, and keep a model's memory until the collector happens by."""

    def __init__(self) -> None:
        self._results: dict[bytes, T] = {}

    def get(self, key: bytes, work: Callable[[], T]) -> T:
        result = self._results.get(key)
        if result is None:
            if len(self._results) >= ENTRIES:
                self._results.clear()
            result = self._results[key] = work()
        return result
