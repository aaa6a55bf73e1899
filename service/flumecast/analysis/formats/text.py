"""JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic_core import to_json

from flumecast.analysis.labelled import Labelled
from flumecast.analysis.views import LayerStack

NUMBERS_AT_ONCE = 2048  # no other thread runs while these are turned into JSON, and a feed's must get its turns


def field_as_json(stack: LayerStack) -> bytes:
    """The facts, the axes and `field[layer][y][x]`."""
    grid = stack.grid
    return json_object(
        {
            **stack.facts,
            **{name: each.values for name, each in stack.quantities.items()},
            "quantity_units": {name: each.unit for name, each in stack.quantities.items()},
            "layers": grid.components,
            "units": grid.units,
            "x": grid.x,
            "y": grid.y,
            "length_unit": grid.length_unit,
            "y_unit": grid.coordinate_unit("y"),
            "y_down": grid.y_down,
            "field": stack.values,
        }
    )


def table_as_json(result: Labelled) -> bytes:
    """The facts, each variable under its name, and their `units`."""
    arrays = {name: variable.values for name, variable in result.everything().items()}
    return json_object({**result.facts, **arrays, "units": result.units()})


def json_object(content: Mapping[str, Any]) -> bytes:
    """`content` as JSON, in which arrays become nested lists and NaN becomes null."""
    members = (to_json(key) + b":" + _json_value(value) for key, value in content.items())
    return b"{" + b",".join(members) + b"}"


def _json_value(value: Any) -> bytes:
    if not isinstance(value, np.ndarray):
        return to_json(value, inf_nan_mode="null")
    if value.size <= NUMBERS_AT_ONCE:
        return to_json(value.tolist(), inf_nan_mode="null")
    rows_at_once = NUMBERS_AT_ONCE * len(value) // value.size
    if rows_at_once:
        starts = range(0, len(value), rows_at_once)
        pieces = [_json_value(value[start : start + rows_at_once])[1:-1] for start in starts]  # less their brackets
    else:
        pieces = [_json_value(row) for row in value]
    return b"[" + b",".join(pieces) + b"]"
