"""What the readers' errors and notes share."""

from collections.abc import Collection

from flumecast.errors import FlumecastError


class NotAField(FlumecastError):
    """The file holds something else. In a folder it is skipped."""


def listing(names: Collection[str], most: int = 12) -> str:
    """The first few of `names`, and how many more there are."""
    shown = ", ".join(list(names)[:most]) or "none"
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
