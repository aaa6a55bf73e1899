"""CSV: one line of headings with their units, and then only numbers, so that any program reads it."""

import csv
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flumecast.analysis.labelled import Fact, Labelled, Variable
from flumecast.analysis.spreadsheets import as_text
from flumecast.analysis.views import LayerStack
from flumecast.labels import with_unit
from flumecast.model import Status

ROWS_AT_ONCE = 512  # turned into Python's numbers together
COUNTS = ("seq", "frames", "untrusted_frames", "other_frames", "other_untrusted_frames")  # facts that get a column

Column = tuple[str, NDArray[Any]]  # a heading, and a value for each row or one for all


def field_as_csv(stack: LayerStack) -> bytes:
    """One line a point: its coordinates, each layer, and then what holds for the whole field."""
    grid = stack.grid
    places = zip(grid.axes, grid.positions().T, strict=True)
    layers = zip(grid.components, grid.units, stack.values, strict=True)
    columns = [(with_unit(axis, grid.coordinate_unit(axis)), values) for axis, values in places]
    columns += [(with_unit(name, unit), values.ravel()) for name, unit, values in layers]
    columns += [(with_unit(name, each.unit), each.values) for name, each in stack.quantities.items()]
    return _csv(columns + _fact_columns(stack.facts), grid.n_points)


def table_as_csv(result: Labelled) -> bytes:
    """One line for each value of the first coordinate. A variable has a column for each point, such as `u@1.5,0.2`."""
    rows = next(iter(result.coordinates.values()))
    of_points = {name: each for name, each in result.coordinates.items() if each.dimensions == ("point",)}
    places = [
        ",".join(f"{at:.9g}" for at in place) for place in zip(*(x.values for x in of_points.values()), strict=True)
    ]
    columns = []
    for name, variable in result.everything().items():
        if name not in of_points:
            columns += _columns(name, variable, places)
    return _csv(columns + _fact_columns(result.facts), len(rows.values))


def _columns(name: str, variable: Variable, places: list[str]) -> list[Column]:
    if "point" not in variable.dimensions:
        return [(with_unit(name, variable.unit), variable.values)]
    return [(with_unit(f"{name}@{place}", variable.unit), variable.values[..., i]) for i, place in enumerate(places)]


def _fact_columns(facts: Mapping[str, Fact]) -> list[Column]:
    """The digest heads a column of ones, which tells the rows apart when the tables of several models are joined."""
    columns = [(name, np.array(facts[name])) for name in COUNTS if name in facts]
    if "status" in facts:
        columns.append(("status", np.array(Status[str(facts["status"]).upper()])))
    if "model_digest" in facts:
        columns.append((f"model {facts['model_digest']}", np.array(1)))
    return columns


def _csv(columns: list[Column], n_rows: int) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(as_text(heading) for heading, _ in columns)
    cells = [_format(values) if values.ndim else _format(values) % values.item() for _, values in columns]
    line = ",".join(cells) + "\n"
    varying = [values for _, values in columns if values.ndim]
    for start in range(0, n_rows, ROWS_AT_ONCE):
        rows = zip(*(values[start : start + ROWS_AT_ONCE].tolist() for values in varying), strict=True)
        text.writelines(line % row for row in rows)
    return text.getvalue().encode()


def _format(values: NDArray[Any]) -> str:
    """Nine digits give back any float32, and sixteen a microsecond in a Unix time."""
    if values.dtype.kind != "f":
        return "%d"
    return "%.9g" if values.itemsize == 4 else "%.16g"
