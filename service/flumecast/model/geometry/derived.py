"""Quantities worked out from the velocity. Fields are `(..., component, y, x)`; results are `(..., y, x)`."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.geometry.grid import Grid


def has_velocity(grid: Grid) -> bool:
    """Whether `speed` and `vorticity` exist for this field."""
    return {"u", "v"} <= set(grid.components)


def speed(grid: Grid, fields: Floats) -> Floats:
    """The length of (u, v), or of (u, v, w) in a stereo field."""
    names = "uvw" if "w" in grid.components else "uv"
    squares = np.square(fields[..., [grid.component_index(name) for name in names], :, :])
    return np.asarray(np.sqrt(squares.sum(-3)))


def vorticity(grid: Grid, fields: Floats) -> Floats:
    """Positive where the fluid turns anticlockwise in the picture, whichever way y points."""
    u, v = (fields[..., grid.component_index(name), :, :] for name in "uv")
    curl = _slope(v, grid.x) - _slope(u.swapaxes(-1, -2), grid.y).swapaxes(-1, -2)
    return -curl if grid.y_down else curl


def vorticity_unit(grid: Grid) -> str:
    velocity, length = grid.units[grid.component_index("u")], grid.length_unit
    if not (velocity and length):
        return ""
    travelled, per, time = velocity.partition("/")
    if not per:
        return f"{velocity}/{length}"
    return f"1/{time}" if travelled == length else f"{velocity} per {length}"


def _slope(values: Floats, axis: tuple[float, ...]) -> Floats:
    """The derivative along the last axis: second order, but one-sided beside a NaN or an edge."""
    steps = np.diff(axis, prepend=np.nan, append=np.nan).astype(values.dtype)
    slopes = np.diff(values, prepend=values[..., :1], append=values[..., -1:]) / steps
    behind, ahead = slopes[..., :-1], slopes[..., 1:]
    central = (behind * steps[1:] + ahead * steps[:-1]) / (steps[1:] + steps[:-1])
    return np.where(np.isnan(behind), ahead, np.where(np.isnan(ahead), behind, central))
