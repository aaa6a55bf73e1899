"""VTK's legacy binary format, which is a few lines of text between big-endian arrays."""

from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike

from flumecast.analysis.views import LayerStack
from flumecast.model import Status

LONGEST_TITLE = 255  # bytes


def as_vtk(stack: LayerStack) -> bytes:
    """A rectilinear grid with a scalar for each layer, and the vector `velocity` if it has u and v.

    Single numbers are field data. Each array's unit is its `UNITS_LABEL`, and the title says which frame it is.
    """
    grid = stack.grid
    layers = stack.layers()
    units = dict(zip(grid.components, grid.units, strict=True))
    sections = [
        _line("# vtk DataFile Version 3.0"),
        _line(_title(stack)),
        _line("BINARY"),
        _line("DATASET RECTILINEAR_GRID"),
        *_field_data(stack),
        _line(f"DIMENSIONS {len(grid.x)} {len(grid.y)} 1"),
    ]
    for name, axis in {"x": grid.x, "y": grid.y, "z": (0,)}.items():
        sections.append(_array(f"{name.upper()}_COORDINATES {len(axis)} double", axis, ">f8"))
    sections.append(_line(f"POINT_DATA {grid.n_points}"))
    if "u" in layers and "v" in layers:
        w = layers.get("w", 0 * layers["u"])  # NaN in solids, like the others
        sections.append(_array("VECTORS velocity float", np.stack([layers["u"], layers["v"], w], -1), ">f4"))
    sections.append(_line(f"FIELD layers {len(layers)}"))
    for name, layer in layers.items():
        sections.append(_array(f"{quote(name)} 1 {grid.n_points} float", layer, ">f4", units[name]))
    return b"".join(sections)


def _title(stack: LayerStack) -> str:
    units = {f"{axis}_unit": stack.grid.coordinate_unit(axis) for axis in stack.grid.axes}
    words = [
        f"{name}={quote(str(value), safe='/+')}" for name, value in (stack.headline() | units).items() if value != ""
    ]
    return " ".join(["flumecast", *words])[:LONGEST_TITLE]


def _field_data(stack: LayerStack) -> list[bytes]:
    numbers = {name: (value, "") for name, value in stack.facts.items() if isinstance(value, int | float)}
    numbers |= {name: (each.values.item(), each.unit) for name, each in stack.quantities.items()}
    if "status" in stack.facts:
        numbers["status"] = Status[stack.facts["status"].upper()], ""
    arrays = [_array(f"{quote(name)} 1 1 double", value, ">f8", unit) for name, (value, unit) in numbers.items()]
    return [_line(f"FIELD facts {len(arrays)}"), *arrays] if arrays else []


def _line(text: str) -> bytes:
    return f"{text}\n".encode()


def _array(heading: str, values: ArrayLike, dtype: str, unit: str = "") -> bytes:
    content = _line(heading) + np.asarray(values, dtype).tobytes() + b"\n"
    if not unit:
        return content
    return content + _line(
        f"METADATA\nINFORMATION 1\nNAME UNITS_LABEL LOCATION vtkDataArray\nDATA {quote(unit, '/^()')}\n"
    )
