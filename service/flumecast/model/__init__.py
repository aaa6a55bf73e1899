"""The bundle format and the one inference runtime."""

from flumecast.model.calibration import Calibration
from flumecast.model.errors import FlumecastError
from flumecast.model.estimates import Estimates, Event, Health, Status
from flumecast.model.grid import Grid
from flumecast.model.manifest import Channel, Manifest
from flumecast.model.model import Model, load
from flumecast.model.stream import Stream

__all__ = [
    "Calibration",
    "Channel",
    "Estimates",
    "Event",
    "FlumecastError",
    "Grid",
    "Health",
    "Manifest",
    "Model",
    "Status",
    "Stream",
    "load",
]
