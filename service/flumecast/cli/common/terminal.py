"""Notes and tables for the terminal, in which users' text is never taken for markup."""

import sys

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from flumecast.errors import as_flags
from flumecast.progress import ERASE_TO_LINE_END

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def table(*headings: str) -> Table:
    """An empty table in the style of every command."""
    return Table(*headings, box=SIMPLE_HEAD, show_edge=False)


def tell(note: str) -> None:
    """Print a library's note on standard error, with its Python arguments as flags."""
    erase = ERASE_TO_LINE_END if sys.stderr.isatty() else ""
    print(f"Note: {as_flags(note)}{erase}", file=sys.stderr, flush=True)
