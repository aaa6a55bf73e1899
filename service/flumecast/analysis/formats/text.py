"""JSON and CSV."""

import csv
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic_core import to_json

from flumecast.analysis.spreadsheets import as_text
from flumecast.analysis.views import LayerStack

NUMBERS_AT_ONCE = 2048  # no other thread runs while these are turned into JSON, and a feed's must get its turns


def as_json(stack: LayerStack) -> bytes:
    """The facts, the axes and `field[layer][y][x]`."""
    grid = stack.grid
    return json_object(
        {
            **stack.facts,
            "layers": grid.components,
            "units": grid.units,
            "x": grid.x,
            "y": grid.y,
            "length_unit": grid.length_unit,
            "y_down": grid.y_down,
            "field": stack.values,
        }
    )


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


def as_csv(stack: LayerStack) -> bytes:
    """One line a point: x, y and each layer."""
    grid = stack.grid
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(["x", "y", *map(as_text, grid.components)])
    line = "%.12g,%.12g" + ",%.9g" * len(grid.components) + "\n"  # nine digits give back any float32
    for y, row in zip(grid.y, stack.values.transpose(1, 2, 0), strict=True):
        text.writelines(line % (x, y, *values) for x, values in zip(grid.x, row.tolist(), strict=True))
    return text.getvalue().encode()
