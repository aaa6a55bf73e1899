"""Where PIV programs keep, in their array files, what others keep in coordinates and attributes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.field_options import ReadOptions
from flumecast_offline.readers import roles
from flumecast_offline.readers.columns import guess_labels
from flumecast_offline.readers.variable import Stack, Store, Variable

_SESSION_ROWS = {"x": 0, "y": 1, "u": 2, "v": 3, "typevector": 4}
_FILTERED_ROWS = {"u": 6, "v": 7}


def normalise(store: Store) -> Store:
    variables, attrs = dict(store.variables), dict(store.attrs)
    if np.ndim(attrs.get("resultslist", 0)) in (1, 2):
        variables = _pivlab_session(attrs["resultslist"])
    length, speed = (_first_text(attrs, *names) for names in (("xUnits", "unitx"), ("velUnits", "unitvx")))
    if any(roles.leaf(name).startswith("typevector") for name in variables):  # PIVlab
        attrs["y_direction"] = "as rows"
        original, filtered = variables.get("u_original"), variables.get("u_filtered")
        if original and filtered and (filtered.shape != original.shape or np.isnan(filtered.values()).all()):
            variables = {name: v for name, v in variables.items() if not name.endswith("_filtered")}  # never filtered
        stated = re.findall(r"\[([^\]]+)\]", _first_text(attrs, "units", "calibration_units"))
        length, speed = stated if len(stated) == 2 else ("px", "px/frame")
    if "ysign" in attrs:  # PIVMat
        attrs["y_direction"] = "down" if "down" in str(attrs["ysign"]).lower() else "up"
        attrs["x_first"] = True
    for field in [variables[name] for name in ("piv_data", "velocity") if name in variables]:  # PIVview
        if "coord_min" in field.attrs and len(field.shape) == 4:
            for axis, (role, count) in enumerate(zip("xy", field.shape[2:0:-1], strict=True)):
                line = np.linspace(field.attrs["coord_min"][axis], field.attrs["coord_max"][axis], count)
                variables[role] = Variable(line, attrs={"units": field.attrs.get("coord_units", "")})
            variables["velocity"] = replace(field, dims=("z", "y", "x", "component"))
    for name, variable in variables.items():
        if (length or speed) and not variable.unit and not roles.find("t", [name]):
            unit = length if roles.find("x", [name]) or roles.find("y", [name]) else speed
            variables[name] = replace(variable, attrs={**variable.attrs, "units": unit})
    return replace(store, variables=variables, attrs=attrs)


def as_columns(store: Store, options: ReadOptions) -> dict[str, Floats]:
    """The arrays as a table's columns if they list points: one array, one a quantity, or a matrix of snapshots."""
    variables = store.variables
    if options.axes:
        return {}
    if len(variables) == 1 and len((only := next(iter(variables.values()))).extent) == 2:
        rows, width = only.extent
        if not 4 <= width <= 8 < rows:
            return {}
        table = only.values().reshape(rows, width)
        return dict(zip(options.columns or guess_labels(table, []), table.T, strict=False))
    x, y = (variables.get(roles.coordinate(role, variables, options) or "") for role in "xy")
    fields = [variables[label] for label in roles.components(variables, options).values()]
    if not fields or len(fields[0].extent) > 2:
        return {}
    extent = fields[0].extent
    sizes = [store.attrs.get(name) for name in ("nx", "ny")]
    if not (x and y) and all(isinstance(size, int | float) for size in sizes) and np.prod(np.array(sizes)) in extent:
        raise roles.NotAField("Its frames are flattened. Save x and y for each point, or reshape to (y, x, time).")
    if not (x and y) or len(x.extent) != 1 or x.extent != y.extent or len(np.unique(x.values())) == x.extent[0]:
        return {}
    (points,) = x.extent
    frames = int(np.prod(extent)) // points
    columns: dict[str, Floats] = {"frame": np.repeat(np.arange(float(frames)), points)}
    for name, variable in variables.items():
        if variable.extent in (x.extent, extent) and points in variable.extent:
            values = variable.values().squeeze()
            values = values.T if len(values) == points else values
            columns[f"{roles.leaf(name)} [{variable.unit}]"] = np.broadcast_to(values, (frames, points)).ravel()
        elif variable.extent == (frames,) and roles.find("t", [name]):
            columns[f"time [{variable.unit}]"] = np.repeat(variable.values().ravel(), points)
    return columns


def _first_text(attrs: dict[str, Any], *names: str) -> str:
    return next((attrs[name].strip() for name in names if isinstance(attrs.get(name), str)), "")


def _pivlab_session(results: Any) -> dict[str, Variable]:
    """A saved session: a row of cells for each quantity, in pixels, and a column for each frame."""
    frames = [cells for cells in np.reshape(results, (len(results), -1)).T if np.size(cells[0])]

    def cell(cells: Any, name: str) -> Variable:
        row = _FILTERED_ROWS.get(name, len(cells))
        return Variable(cells[row] if row < len(cells) and np.size(cells[row]) else cells[_SESSION_ROWS[name]])

    return {name: Stack.variable([cell(cells, name) for cells in frames]) for name in _SESSION_ROWS if frames}
