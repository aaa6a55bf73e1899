"""How every command starts and ends, be it one of `flumecast` or the simulator."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from flumecast.errors import FlumecastError, as_flags, naming_the_extra

SIGNALLED = 128  # a shell's exit code for a signal is this plus its number


@contextmanager
def running_a_command() -> Iterator[None]:
    """What the user can mend ends in a message. SIGTERM unwinds as Ctrl-C does, so drafts and scratch files go."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # Windows would take its code page
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(SIGNALLED + number))
    try:
        with naming_the_extra():
            yield
    except (FlumecastError, ModuleNotFoundError, OSError) as error:
        sys.exit(f"Error: {as_flags(str(error))}")
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
