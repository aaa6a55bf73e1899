"""Arrays that list points in place of lying on a grid. They are read as the columns of a table."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.field_options import ReadOptions
from flumecast_offline.readers import roles
from flumecast_offline.readers.columns.headerless import FEWEST_COLUMNS, guess_labels
from flumecast_offline.readers.containers.store import ArrayStore, Variable
from flumecast_offline.readers.errors import NotAField

MOST_COLUMNS = 8  # x, y, z, u, v, w and two flags; a lone matrix that is wider is a plane


def as_columns(store: ArrayStore, options: ReadOptions) -> dict[str, Floats]:
    """The columns by label, from one table, an array for each quantity, or matrices of snapshots; else empty."""
    if options.axes:
        return {}
    variables = store.variables
    if [len(variable.extent) for variable in variables.values()] == [2]:
        (matrix,) = variables.values()
        return _table_columns(matrix, options)
    x, y = (variables.get(roles.coordinate(role, variables, options) or "") for role in "xy")
    components = [variables[label] for label in roles.components(variables, options).values()]
    if not components or len(components[0].extent) > 2:
        return {}
    if x is None or y is None:
        _refuse_flattened(store, components[0])
        return {}
    # Where a grid's points are listed, x and y are equally long, and values of x repeat.
    lists_points = len(x.extent) == 1 and x.extent == y.extent and len(np.unique(x.values())) < x.size
    return _snapshot_columns(variables, components[0], points=x.size) if lists_points else {}


def _table_columns(matrix: Variable, options: ReadOptions) -> dict[str, Floats]:
    rows, width = matrix.extent
    if not FEWEST_COLUMNS <= width <= MOST_COLUMNS < rows:
        return {}
    table = matrix.values().reshape(rows, width)
    return dict(zip(options.columns or guess_labels(table), table.T, strict=False))


def _refuse_flattened(store: ArrayStore, component: Variable) -> None:
    nx = store.attrs.get("nx")
    ny = store.attrs.get("ny")
    if isinstance(nx, int | float) and isinstance(ny, int | float) and nx * ny in component.extent:
        raise NotAField("Its frames are flattened. Save x and y for each point, or reshape to (y, x, time).")


def _snapshot_columns(variables: dict[str, Variable], component: Variable, points: int) -> dict[str, Floats]:
    """A row for each point of each frame. `component` is `(point,)`, `(point, frame)` or `(frame, point)`."""
    frames = component.size // points
    columns: dict[str, Floats] = {"frame": np.repeat(np.arange(float(frames)), points)}
    for label, variable in variables.items():
        if variable.extent in ((points,), component.extent) and points in variable.extent:
            values = variable.values().squeeze()
            by_frame = np.broadcast_to(values.T if len(values) == points else values, (frames, points))
            columns[f"{roles.leaf(label)} [{variable.unit}]"] = by_frame.ravel()
        elif variable.extent == (frames,) and roles.fits(label, "t"):
            columns[f"time [{variable.unit}]"] = np.repeat(variable.values().ravel(), points)
    return columns
