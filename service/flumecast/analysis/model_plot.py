"""A model's probes over a field, for `Model.plot` and for probes.png."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from flumecast.analysis.pictures import axis_label, draw_field, draw_probes
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Geometry, Model
from flumecast.model.geometry import derived
from flumecast.model.samples.datasets import dataset_fields, field_array
from flumecast.model.samples.reading import is_labelled


def plot_model(model: Model, field: Any, layer: str | None, axes: Axes | None) -> Axes:
    """See `Model.plot`."""
    if field is None and layer is not None:
        raise FlumecastError("`layer=` picks from a `field=`. For the training flow, give model.mean().")
    if field is None:
        axes = axes or _new_axes()
        draw_layout(axes, model.grid, model.channels, model.runtime.fluctuation())
        return axes
    layer = layer or model.components[0]
    values = derived.layer(model.grid, _one_field(field, model.grid), layer)
    axes = axes or _new_axes()
    draw_field(axes, model.grid, values, label=axis_label(layer, derived.layer_units(model.grid)[layer]))
    draw_probes(axes, model.channels)
    return axes


def draw_layout(axes: Axes, geometry: Geometry, channels: Sequence[Channel], fluctuation: Floats) -> None:
    """The probes over the size of the r.m.s. `fluctuation`, which is a field."""
    size = np.sqrt(np.square(fluctuation).sum(0))
    label = axis_label("r.m.s. fluctuation", geometry.units[0])
    draw_field(axes, geometry, size, title="Where to put the probes", label=label)
    draw_probes(axes, channels)


def _new_axes() -> Axes:
    from matplotlib import pyplot  # a notebook shows only pyplot's figures

    return pyplot.figure(layout="constrained").add_subplot()


def _one_field(field: Any, geometry: Geometry) -> Floats:
    if is_labelled(field):
        fields, _ = dataset_fields(field if "time" in field.dims else field.expand_dims("time"), geometry)
    else:
        fields = field_array(field if np.ndim(field) > len(geometry.shape) else [field], geometry)
    if len(fields) != 1:
        raise FlumecastError(f"`field=` holds {len(fields)} frames; pick one, as in fields.isel(time=0) or fields[0].")
    return np.asarray(fields[0])
