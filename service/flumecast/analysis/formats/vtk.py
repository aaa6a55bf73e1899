"""VTK's legacy binary format, which is a few lines of text between big-endian arrays."""

from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike

from flumecast.analysis.views import LayerStack


def as_vtk(stack: LayerStack) -> bytes:
    """A rectilinear grid with a scalar for each layer, and the vector `velocity` if it has u and v."""
    grid = stack.grid
    layers = stack.layers()
    title = " ".join(f"{name}={value}" for name, value in stack.headline().items())
    sections = [
        _line("# vtk DataFile Version 3.0"),
        _line(f"flumecast {title}"),
        _line("BINARY"),
        _line("DATASET RECTILINEAR_GRID"),
        _line(f"DIMENSIONS {len(grid.x)} {len(grid.y)} 1"),
    ]
    for name, axis in {"X": grid.x, "Y": grid.y, "Z": (0,)}.items():
        sections.append(_array(f"{name}_COORDINATES {len(axis)} double", axis, ">f8"))
    sections.append(_line(f"POINT_DATA {grid.n_points}"))
    if "u" in layers and "v" in layers:
        w = layers.get("w", 0 * layers["u"])  # NaN in solids, like the others
        sections.append(_array("VECTORS velocity float", np.stack([layers["u"], layers["v"], w], -1), ">f4"))
    sections.append(_line(f"FIELD layers {len(layers)}"))
    for name, layer in layers.items():
        sections.append(_array(f"{quote(name)} 1 {grid.n_points} float", layer, ">f4"))
    return b"".join(sections)


def _line(text: str) -> bytes:
    return f"{text}\n".encode()


def _array(heading: str, values: ArrayLike, dtype: str) -> bytes:
    return _line(heading) + np.asarray(values, dtype).tobytes() + b"\n"
