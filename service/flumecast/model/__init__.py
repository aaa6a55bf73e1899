"""The bundle format and the one inference runtime."""

from flumecast.model.errors import FlumecastError
from flumecast.model.estimates import Estimates, Event, Health, Status
from flumecast.model.grid import Grid

__all__ = ["Estimates", "Event", "FlumecastError", "Grid", "Health", "Status"]
