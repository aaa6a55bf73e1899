"""Where PIV programs keep, in their array files, what others keep in coordinates and attributes.

Each step leaves the files of other programs as they are. Two attributes carry what is learnt about the axes:
`y_direction` ("up", "down", or "as rows" if y points down where it rises with the rows) and `x_first`.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from flumecast_offline.readers import roles
from flumecast_offline.readers.containers.store import ArrayStore, Variable, stack

_SESSION_ROWS = {"x": 0, "y": 1, "u": 2, "v": 3, "typevector": 4}
_FILTERED_SESSION_ROWS = {"u": 6, "v": 7}


def normalise(store: ArrayStore) -> ArrayStore:
    """`store` with its field, coordinates and units where the rest of the reader looks for them."""
    for step in (_pivlab_session, _pivlab, _pivmat, _pivview):
        store = step(store)
    return _with_units(store, *_stated_units(store))


def _is_pivlab(store: ArrayStore) -> bool:
    return any(roles.leaf(label).startswith("typevector") for label in store.variables)


def _pivlab_session(store: ArrayStore) -> ArrayStore:
    """A saved session has a row of cells for each quantity, in pixels, and a column for each frame."""
    results = store.attrs.get("resultslist", 0)
    if np.ndim(results) not in (1, 2):
        return store
    frames = [cells for cells in np.reshape(results, (len(results), -1)).T if np.size(cells[0])]
    if not frames:
        return replace(store, variables={})
    variables = {name: stack([_session_cell(cells, name) for cells in frames]) for name in _SESSION_ROWS}
    return replace(store, variables=variables)


def _session_cell(cells: Any, name: str) -> Variable:
    row = _FILTERED_SESSION_ROWS.get(name)
    if row is None or row >= len(cells) or not np.size(cells[row]):
        row = _SESSION_ROWS[name]
    return Variable(cells[row])


def _pivlab(store: ArrayStore) -> ArrayStore:
    """PIVlab writes `u_filtered` even if no filter has run."""
    if not _is_pivlab(store):
        return store
    variables = store.variables
    original = variables.get("u_original")
    filtered = variables.get("u_filtered")
    if original and filtered and (filtered.shape != original.shape or np.isnan(filtered.values()).all()):
        variables = {label: variable for label, variable in variables.items() if not label.endswith("_filtered")}
    return replace(store, variables=variables, attrs=store.attrs | {"y_direction": "as rows"})


def _pivmat(store: ArrayStore) -> ArrayStore:
    if "ysign" not in store.attrs:
        return store
    y_direction = "down" if "down" in str(store.attrs["ysign"]).lower() else "up"
    return replace(store, attrs=store.attrs | {"y_direction": y_direction, "x_first": True})


def _pivview(store: ArrayStore) -> ArrayStore:
    """PIVview stores `(z, y, x, component)`, and the corners of the grid as attributes."""
    variables = dict(store.variables)
    for label in ("piv_data", "velocity"):
        field = store.variables.get(label)
        if field is None or "coord_min" not in field.attrs or len(field.shape) != 4:
            continue
        _, rows, columns, _ = field.shape
        for axis, (role, count) in enumerate((("x", columns), ("y", rows))):
            line = np.linspace(field.attrs["coord_min"][axis], field.attrs["coord_max"][axis], count)
            variables[role] = Variable(line, attrs={"units": field.attrs.get("coord_units", "")})
        variables["velocity"] = replace(field, dims=("z", "y", "x", "component"))
    return replace(store, variables=variables)


def _stated_units(store: ArrayStore) -> tuple[str, str]:
    """Of length and of speed, where the file gives them once for all its arrays."""
    if not _is_pivlab(store):
        return _first_text(store, "xUnits", "unitx"), _first_text(store, "velUnits", "unitvx")
    bracketed = re.findall(r"\[([^\]]+)\]", _first_text(store, "units", "calibration_units"))
    return (bracketed[0], bracketed[1]) if len(bracketed) == 2 else ("px", "px/frame")


def _first_text(store: ArrayStore, *names: str) -> str:
    return next((store.attrs[name].strip() for name in names if isinstance(store.attrs.get(name), str)), "")


def _with_units(store: ArrayStore, length_unit: str, speed_unit: str) -> ArrayStore:
    if not length_unit and not speed_unit:
        return store
    variables = dict(store.variables)
    for label, variable in store.variables.items():
        if not variable.unit and not roles.fits(label, "t"):
            unit = length_unit if roles.fits(label, "xy") else speed_unit
            variables[label] = replace(variable, attrs={**variable.attrs, "units": unit})
    return replace(store, variables=variables)
