"""The one error that the readers tell apart."""

from flumecast.errors import FlumecastError


class NotAField(FlumecastError):
    """The file holds something else. In a folder it is skipped."""
