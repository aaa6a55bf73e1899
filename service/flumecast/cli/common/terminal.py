"""Notes and tables for the terminal, in which users' text is never taken for markup."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from flumecast.errors import as_flags
from flumecast.progress import ERASE_TO_LINE_END

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def table(*headings: str) -> Table:
    """An empty table in the style of every command."""
    return Table(*headings, box=SIMPLE_HEAD, show_edge=False)


def command_line(words: Iterable[str], system: str = os.name) -> str:
    """A line to copy into this system's shell. cmd.exe and PowerShell agree only on double quotes."""
    if system != "nt":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:=/\\+-]+", word) else f'"{word}"' for word in words)


def tell(note: str) -> None:
    """Print a library's note on standard error, with its Python arguments as flags."""
    erase = ERASE_TO_LINE_END if sys.stderr.isatty() else ""
    print(f"Note: {as_flags(note)}{erase}", file=sys.stderr, flush=True)
