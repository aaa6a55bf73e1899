"""Quantities worked out from the velocity. Fields are `(..., component, *point_shape)`; results lack the component."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model.geometry.interface import Geometry


def layer_units(geometry: Geometry) -> dict[str, str]:
    """The unit of each layer that `layer` gives: the components, then what follows from them."""
    units = dict(zip(geometry.components, geometry.units, strict=True))
    if has_velocity(geometry):
        units.setdefault("speed", units["u"])
        units.setdefault("vorticity", vorticity_unit(geometry))
    return units


def layer(geometry: Geometry, fields: Floats, name: str) -> Floats:
    """A component, "speed" or "vorticity". A component of that name comes first."""
    if name in geometry.components:
        return component(geometry, fields, name)
    if name not in layer_units(geometry):
        raise FlumecastError(f"There is no layer {name!r}; the field has {', '.join(layer_units(geometry))}.")
    return speed(geometry, fields) if name == "speed" else vorticity(geometry, fields)


def has_velocity(geometry: Geometry) -> bool:
    """Whether `speed` and `vorticity` exist for this field."""
    return {"u", "v"} <= set(geometry.components)


def speed(geometry: Geometry, fields: Floats) -> Floats:
    """The length of (u, v), or of (u, v, w) in a stereo field."""
    names = "uvw" if "w" in geometry.components else "uv"
    return np.asarray(np.sqrt(sum(np.square(component(geometry, fields, name)) for name in names)))


def vorticity(geometry: Geometry, fields: Floats) -> Floats:
    """Positive where the fluid turns anticlockwise in the picture, whichever way y points."""
    u = component(geometry, fields, "u")
    v = component(geometry, fields, "v")
    curl = geometry.derivative(v, "x") - geometry.derivative(u, "y")
    return -curl if geometry.y_down else curl


def vorticity_unit(geometry: Geometry) -> str:
    """The unit of `vorticity`; "" if it is unknown."""
    velocity = geometry.units[geometry.component_index("u")]
    length = geometry.length_unit
    if not (velocity and length):
        return ""
    travelled, per, time = velocity.partition("/")
    if not per:
        return f"{velocity}/{length}"
    return f"1/{time}" if travelled == length else f"{velocity} per {length}"


def component(geometry: Geometry, fields: Floats, name: str) -> Floats:
    """One component, as a view."""
    values: Floats = np.moveaxis(fields, -len(geometry.shape), 0)[geometry.component_index(name)]
    return values
