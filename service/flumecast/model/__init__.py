"""The bundle format and the one inference runtime."""

from flumecast.errors import FlumecastError
from flumecast.model.bundle.manifest import Channel, Manifest
from flumecast.model.estimates import Estimates, Event, Health, Status
from flumecast.model.geometry.grid import Grid
from flumecast.model.model import Model, load
from flumecast.model.streaming.stream import Stream
from flumecast.model.trust.calibration import Calibration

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
