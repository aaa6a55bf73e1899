"""The bundle format and the one inference runtime."""

from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Channel, Role
from flumecast.model.estimates import Doubt, Estimates, Event, Health, Status
from flumecast.model.geometry.grid import Grid
from flumecast.model.geometry.interface import Geometry
from flumecast.model.model import Model, load
from flumecast.model.output import Output
from flumecast.model.streaming.stream import Stream
from flumecast.model.trust.calibration import Calibration

__all__ = [
    "Calibration",
    "Channel",
    "Doubt",
    "Estimates",
    "Event",
    "Geometry",
    "Grid",
    "Health",
    "Manifest",
    "Model",
    "Output",
    "Role",
    "Status",
    "Stream",
    "load",
]
