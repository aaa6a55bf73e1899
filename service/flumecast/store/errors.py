"""How the data folder fails."""

from flumecast.errors import FlumecastError


class NotStored(FlumecastError):
    """The data folder has no such run or model."""


class StorageFailure(FlumecastError):
    """The disk is full or failing, or a file on it is damaged."""
