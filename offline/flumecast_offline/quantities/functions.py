"""An output that the user's own Python function defines."""

import runpy
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast_offline.quantities.options import OutputDefinition


def function_values(definition: OutputDefinition, geometry: Geometry) -> Callable[[Floats], Floats]:
    """From flat fields `(frame, value)` to `(frame,)`. The function gets each as a Dataset."""
    function = _loaded(definition)

    def of_fields(fields: Floats) -> Floats:
        by_component = fields.reshape(-1, *geometry.shape).swapaxes(0, 1)
        variables = {
            name: (("time", *geometry.dimensions), values)
            for name, values in zip(geometry.components, by_component, strict=True)
        }
        frames = xr.Dataset(variables, geometry.coordinates())
        try:
            return np.array([float(function(frames.isel(time=frame))) for frame in range(len(fields))])
        except Exception as error:  # the user's code may raise anything
            raise FlumecastError(
                f"The function of {definition.name} must give one number for a field, but failed: {error!r}."
            ) from error

    return of_fields


def _loaded(definition: OutputDefinition) -> Callable[[Any], float]:
    if callable(definition.function):
        return definition.function
    try:
        function: Callable[[Any], float] = runpy.run_path(str(definition.file))[str(definition.function)]
    except Exception as error:  # likewise
        raise FlumecastError(f"{definition.file} gives no function {definition.function}: {error!r}.") from error
    return function
