"""What an output may be called: it becomes a variable of files and Datasets, beside much else."""

import re
from collections.abc import Sequence
from dataclasses import fields

from flumecast.errors import FlumecastError
from flumecast.model import Channel, Estimates, Geometry, Output
from flumecast.model.geometry.derived import OF_SLOPES
from flumecast.model.output import UNCERTAINTY

OF_FRAMES = (
    "time",
    "seq",
    "channel",
    "samples",
    "values",
    "speed",
    *OF_SLOPES,
    *(each.name for each in fields(Estimates)),
)
OF_RESULTS = ("point", "phase", "frequency", "field", "layers", "units", "frames", "run")
FITTING_NAME = re.compile(r"\w[^/\x00-\x1f]{0,99}")  # for a NetCDF variable


def is_free(name: str, geometry: Geometry, channels: Sequence[Channel], outputs: Sequence[Output]) -> bool:
    """Whether one more output could have this name."""
    taken = {*OF_FRAMES, *OF_RESULTS, *geometry.components, *geometry.coordinates()}
    taken |= {channel.name for channel in channels}
    taken |= {output.name + ending for output in outputs for ending in ("", UNCERTAINTY)}
    return taken.isdisjoint((name, name + UNCERTAINTY)) and bool(FITTING_NAME.fullmatch(name))


def require_output_names(outputs: Sequence[Output], geometry: Geometry, channels: Sequence[Channel]) -> None:
    """Refuse the first that is not free."""
    for index, output in enumerate(outputs):
        if not is_free(output.name, geometry, channels, outputs[:index]):
            raise FlumecastError(
                f"An output cannot be called {output.name!r}: that name is in use, or a file cannot hold it. "
                "Give it another name in an [[outputs]] table."
            )
