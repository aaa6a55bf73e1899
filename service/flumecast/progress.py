"""Progress bars for long steps, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import Progress

SECONDS_BETWEEN_LINES = 5.0  # where progress goes to a file, which should stay short
ERASE_TO_LINE_END = "\x1b[K"  # in a terminal: what is left of a longer progress line


def to_standard_error(note: str) -> None:
    """Where notes go by default."""
    print(note, file=sys.stderr)


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items` under a bar; where there is no terminal, print a line every few seconds."""
    if sys.stderr.isatty():
        with Progress(console=Console(stderr=True), transient=True) as bar:
            yield from bar.track(items, total=total, description=description)
        return
    last_shown = time.perf_counter()
    for done, item in enumerate(items, 1):
        yield item
        if time.perf_counter() - last_shown > SECONDS_BETWEEN_LINES:
            print(f"{description}: {done} of {total}", file=sys.stderr, flush=True)
            last_shown = time.perf_counter()
