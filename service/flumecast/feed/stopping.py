"""Ctrl-C and SIGTERM ask a feed to end between two samples, never within one."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


class StopRequest:
    """True once a signal has come."""

    def __init__(self) -> None:
        self._signal: int | None = None

    def __bool__(self) -> bool:
        return self._signal is not None

    @property
    def is_termination(self) -> bool:
        """Whether it was SIGTERM, as when a service is restarted, rather than Ctrl-C."""
        return self._signal == signal.SIGTERM

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take the two signals for as long as the block lasts."""
        earlier_handlers = {kind: signal.signal(kind, self._hear) for kind in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for kind, handler in earlier_handlers.items():
                signal.signal(kind, handler)

    def _hear(self, kind: int, _frame: object) -> None:
        self._signal = kind
        signal.signal(kind, signal.SIG_DFL)  # a second one ends it at once; the backlog is safe on disk
