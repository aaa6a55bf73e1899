"""From frames to the true values of the outputs that are quantities of the field."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.labels import product_unit
from flumecast.model import Geometry, Output
from flumecast.model.sensing import VELOCITY, velocity_components
from flumecast_offline.data.regions import covered
from flumecast_offline.quantities.functions import function_values
from flumecast_offline.quantities.options import OutputDefinition
from flumecast_offline.quantities.paths import circulation_weights, flux_weights


@dataclass(frozen=True)
class Gauge:
    """`read` takes flat fields `(frame, value)`, NaN in solids, and gives `(frame,)`."""

    output: Output
    read: Callable[[Floats], Floats]


def gauge(definition: OutputDefinition, geometry: Geometry, mean: Floats) -> Gauge:
    """`mean` is the flow's, `(value,)` and NaN in solids."""
    try:
        return _GAUGES[definition.quantity](_Setting(definition, geometry, mean))
    except FlumecastError as error:
        raise FlumecastError(f"The output {definition.name}: {error}") from error.__cause__


def read_gauges(gauges: Sequence[Gauge], blocks: Iterable[Floats]) -> Floats:
    """`(frame, output)`, in one pass over `blocks` of flat fields."""
    return np.vstack([np.column_stack([each.read(block) for each in gauges]) for block in blocks], dtype=np.float64)


class _Setting:
    def __init__(self, definition: OutputDefinition, geometry: Geometry, mean: Floats) -> None:
        self.definition = definition
        self.geometry = geometry
        self.mean = mean.reshape(-1, geometry.n_points)
        self.fluid = np.isfinite(self.mean).all(0)
        inside = covered([definition.region], geometry) if definition.region else True
        self.points = np.flatnonzero(self.fluid & inside)
        if not len(self.points):
            raise FlumecastError("Its region holds no point with flow.")
        self.areas = geometry.weights()[self.points]
        self.component = geometry.component_index(definition.component or geometry.components[0])
        self.unit = geometry.units[self.component]

    def values(self, fields: Floats, component: int) -> Floats:
        """`(frame, point of the region)`."""
        return fields[:, component * self.geometry.n_points + self.points]

    def output(self, description: str, unit: str, speed_power: float, least: float | None = None) -> Output:
        is_velocity = self.geometry.components[self.component] in VELOCITY
        power = speed_power if is_velocity else None
        return Output(name=self.definition.name, unit=unit, description=description, speed_power=power, least=least)

    def along_path(self, description: str, weights: Floats) -> Gauge:
        cells = np.flatnonzero(weights)
        unit = product_unit(self.unit, self.geometry.length_unit)
        return Gauge(self.output(description, unit, 1), lambda fields: fields[:, cells] @ weights[cells])


def _mean(setting: _Setting) -> Gauge:
    shares = setting.areas / setting.areas.sum()
    output = setting.output(f"mean of {setting.geometry.components[setting.component]}", setting.unit, 1)
    return Gauge(output, lambda fields: setting.values(fields, setting.component) @ shares)


def _flux(setting: _Setting) -> Gauge:
    line = np.array(setting.definition.line)
    return setting.along_path("flux for each unit of depth", flux_weights(setting.geometry, setting.fluid, line))


def _circulation(setting: _Setting) -> Gauge:
    corners = np.array(setting.definition.region)
    if corners.ndim == 1:
        corners = corners[[[0, 2], [1, 2], [1, 3], [0, 3]]]
    return setting.along_path("circulation", circulation_weights(setting.geometry, setting.fluid, corners))


def _energy(setting: _Setting) -> Gauge:
    shares = setting.areas / setting.areas.sum()

    def read(fields: Floats) -> Floats:
        squares = [
            np.square(setting.values(fields, component) - setting.mean[component, setting.points]) @ shares
            for component in velocity_components(setting.geometry)
        ]
        return np.asarray(np.sum(squares, 0) / 2)

    return Gauge(setting.output("fluctuation energy", product_unit(setting.unit, setting.unit), 2, least=0), read)


def _reverse_area(setting: _Setting) -> Gauge:
    downstream = np.sign(np.nanmean(setting.mean[setting.component])) or 1
    length = setting.geometry.length_unit
    output = setting.output("area of reverse flow", product_unit(length, length), 0, least=0)
    return Gauge(output, lambda fields: (downstream * setting.values(fields, setting.component) < 0) @ setting.areas)


def _function(setting: _Setting) -> Gauge:
    definition = setting.definition
    output = Output(name=definition.name, unit=definition.unit or "", speed_power=definition.speed_power)
    return Gauge(output, function_values(definition, setting.geometry))


_GAUGES: dict[str, Callable[[_Setting], Gauge]] = {
    "mean": _mean,
    "flux": _flux,
    "circulation": _circulation,
    "energy": _energy,
    "reverse_area": _reverse_area,
    "function": _function,
}
