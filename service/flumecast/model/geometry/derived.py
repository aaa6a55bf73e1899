"""Quantities worked out from the velocity. Fields are `(..., component, *point_shape)`; results lack the component."""

from collections.abc import Callable

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.labels import METRES_IN, product_unit, split_speed
from flumecast.model.geometry.interface import Geometry

Slope = Callable[[str, str], Floats]  # the derivative of a component along an axis, both given by name
OF_SLOPES = ("vorticity", "swirl", "q")  # the layers that `from_slopes` gives


def layer_units(geometry: Geometry) -> dict[str, str]:
    """The unit of each layer that `layer` gives: the components, then what follows from them."""
    units = dict(zip(geometry.components, geometry.units, strict=True))
    if has_velocity(geometry):
        rate = vorticity_unit(geometry)
        units.setdefault("speed", units["u"])
        units.setdefault("vorticity", rate)
        units.setdefault("swirl", rate)
        units.setdefault("q", product_unit(rate, rate))
    return units


def layer(geometry: Geometry, fields: Floats, name: str) -> Floats:
    """A component, "speed", or one of `OF_SLOPES`. A component of that name comes first."""
    if name in geometry.components:
        return component(geometry, fields, name)
    if name not in layer_units(geometry):
        raise FlumecastError(f"There is no layer {name!r}; the field has {', '.join(layer_units(geometry))}.")
    if name == "speed":
        return speed(geometry, fields)
    return from_slopes(geometry, lambda of, along: slope(geometry, fields, of, along), name)


def has_velocity(geometry: Geometry) -> bool:
    """Whether the field has more layers than its components."""
    return {"u", "v"} <= set(geometry.components)


def velocity_names(geometry: Geometry) -> str:
    """The velocity's components: "uv", or "uvw" in a stereo field."""
    return "uvw" if "w" in geometry.components else "uv"


def speed(geometry: Geometry, fields: Floats) -> Floats:
    """The length of the velocity."""
    squares = (np.square(component(geometry, fields, name)) for name in velocity_names(geometry))
    return np.asarray(np.sqrt(sum(squares)))


def vorticity(geometry: Geometry, fields: Floats) -> Floats:
    """Positive where the fluid turns anticlockwise in the picture, whichever way y points."""
    return from_slopes(geometry, lambda of, along: slope(geometry, fields, of, along), "vorticity")


def slope(geometry: Geometry, fields: Floats, of: str, along: str) -> Floats:
    """The derivative of a component along an axis, in `vorticity_unit`."""
    values = geometry.derivative(component(geometry, fields, of), along)
    travelled, _ = split_speed(geometry.units[geometry.component_index(of)])
    length = geometry.coordinate_unit(along)
    if travelled != length and {travelled, length} <= METRES_IN.keys():
        values *= METRES_IN[travelled] / METRES_IN[length]
    return values


def from_slopes(geometry: Geometry, slope_of: Slope, name: str) -> Floats:
    """Vorticity, or one of two measures of a vortex that plain shear does not raise.

    Swirling strength is the imaginary part of the eigenvalues of the velocity gradient in the plane. Q is half the
    excess of its rotation's square norm over its strain's.
    """
    du_dy = slope_of("u", "y")
    dv_dx = slope_of("v", "x")
    if name == "vorticity":
        return du_dy - dv_dx if geometry.y_down else dv_dx - du_dy
    du_dx = slope_of("u", "x")
    dv_dy = slope_of("v", "y")
    if name == "q":
        return -(du_dx**2 + dv_dy**2) / 2 - du_dy * dv_dx
    return np.asarray(np.sqrt(np.maximum(-((du_dx - dv_dy) ** 2) / 4 - du_dy * dv_dx, 0)))


def vorticity_unit(geometry: Geometry) -> str:
    """The unit of `slope`, which is "1/s" for m/s on a grid in mm; "" if it is unknown."""
    velocity = geometry.units[geometry.component_index("u")]
    length = geometry.length_unit
    if not (velocity and length):
        return ""
    travelled, time = split_speed(velocity)
    if not time:
        return f"{velocity}/{length}"
    return f"1/{time}" if travelled == length or {travelled, length} <= METRES_IN.keys() else f"({velocity})/{length}"


def component(geometry: Geometry, fields: Floats, name: str) -> Floats:
    """One component, as a view."""
    values: Floats = np.moveaxis(fields, -len(geometry.shape), 0)[geometry.component_index(name)]
    return values
