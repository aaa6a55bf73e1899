"""Redoing a run with another model than it began with: where the record holds each of that model's channels."""

import math

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Channel, Geometry, Manifest, Model

SAME_PLACE = 0.01  # cells: two probes this near each other are one


def recorded_columns(recorded: Manifest, model: Model) -> list[int]:
    """For each channel of `model`, its column in the samples of a run that began with `recorded`.

    A probe is matched by its place and component, under whatever name, and any other instrument by its name.
    """
    if (model.time_unit, model.grid.length_unit) != (recorded.time_unit, recorded.grid.length_unit):
        raise FlumecastError(f"{model.name} has another unit of time or length than the run's own model.")
    reach = SAME_PLACE * _narrowest_cell(model.grid)
    columns = []
    for channel in model.channels:
        matches = [column for column, held in enumerate(recorded.channels) if _read_alike(held, channel, reach)]
        if not matches:
            remedy = "Train it on the run's probes: their places are in the first model's probes.csv."
            raise FlumecastError(f"The run has no probe where {model.name} has its channel {channel.name}. {remedy}")
        columns.append(matches[0])
    return columns


def _narrowest_cell(geometry: Geometry) -> float:
    """The least of the coordinates' mean spacings."""
    return min(float(np.ptp(values)) / len(values) for _, values in geometry.coordinates().values())


def _read_alike(held: Channel, wanted: Channel, reach: float) -> bool:
    if held.unit != wanted.unit:
        return False
    if held.place is None or wanted.place is None:
        return held.name == wanted.name
    same_quantity = held.component == wanted.component and (held.angle or 0) == (wanted.angle or 0)
    return same_quantity and math.dist(held.place, wanted.place) <= reach
