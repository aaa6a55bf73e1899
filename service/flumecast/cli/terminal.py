"""Tables for the terminal, in which users' text is never taken for markup."""

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def table(*headings: str) -> Table:
    return Table(*headings, box=SIMPLE_HEAD, show_edge=False)
