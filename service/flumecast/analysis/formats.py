"""One picture as a file. The binary layouts are simple enough to write here, which keeps the rig install light."""

import csv
import io
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal
from urllib.parse import quote

import numpy as np
from pydantic_core import to_json

from flumecast.analysis.views import Picture
from flumecast.arrays import Floats

Format = Literal["json", "npy", "csv", "nc", "mat", "vtk", "png"]
Facts = Mapping[str, Any]  # what is known of the picture: seq, t, status and so on

_VIRIDIS = "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725"
_BLUE_RED = "053061 2166ac 4393c3 92c5de f7f7f7 f4a582 d6604d b2182b 67001f"
_PNG_SIDE = 800


def json_of(content: Mapping[str, Any]) -> bytes:
    """NaN becomes null. Arrays go a piece at a time, so that the feed's thread gets its turns."""
    members = (to_json(key) + b":" + _json_value(value) for key, value in content.items())
    return b"{" + b",".join(members) + b"}"


def _json_value(value: Any) -> bytes:
    if not isinstance(value, np.ndarray) or value.size <= 2048:
        return to_json(value.tolist() if isinstance(value, np.ndarray) else value, inf_nan_mode="null")
    if (step := 2048 * len(value) // value.size) == 0:
        return b"[" + b",".join(map(_json_value, value)) + b"]"
    return b"[" + b",".join(_json_value(value[i : i + step])[1:-1] for i in range(0, len(value), step)) + b"]"


def npy_of(values: Floats) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": values.shape})
    return b"".join((file.getvalue(), np.ascontiguousarray(values, "<f4").data))


def _json(picture: Picture, facts: Facts) -> bytes:
    grid = picture.grid
    axes = {"x": grid.x, "y": grid.y, "length_unit": grid.length_unit, "y_down": grid.y_down}
    return json_of({**facts, "layers": grid.components, "units": grid.units, **axes, "field": picture.values})


def _csv(picture: Picture, facts: Facts) -> bytes:
    grid, text = picture.grid, io.StringIO()
    # A spreadsheet would run a heading that starts like a formula.
    csv.writer(text, lineterminator="\n").writerow(
        ["x", "y", *(re.sub(r"^(?=[-=+@\s])", "'", c) for c in grid.components)]
    )
    line = "%.12g,%.12g" + ",%.9g" * len(grid.components) + "\n"
    for y, row in zip(grid.y, picture.values.transpose(1, 2, 0), strict=True):
        text.writelines(line % (x, y, *values) for x, values in zip(grid.x, row.tolist(), strict=True))
    return text.getvalue().encode()


def _netcdf(picture: Picture, facts: Facts) -> bytes:
    """The classic format, with 64-bit offsets."""
    grid = picture.grid

    def text(value: str) -> bytes:
        return struct.pack(">i", len(data := value.encode())) + data + bytes(-len(data) % 4)

    def listed(tag: int, items: list[bytes]) -> bytes:
        return struct.pack(">ii", tag if items else 0, len(items)) + b"".join(items)

    def attributes(values: Facts) -> bytes:
        def typed(value: str | float) -> bytes:
            return struct.pack(">i", 2) + text(value) if isinstance(value, str) else struct.pack(">iid", 6, 1, value)

        return listed(12, [text(name) + typed(value) for name, value in _scalars(values).items() if value != ""])

    length = {"units": grid.length_unit}
    variables: list[tuple[str, list[int], Facts, Floats]] = [
        ("y", [0], length | {"positive": "down" if grid.y_down else "up"}, np.array(grid.y, ">f8")),
        ("x", [1], length, np.array(grid.x, ">f8")),
    ]
    for name, unit, layer in zip(grid.components, grid.units, picture.values, strict=True):
        variables.append((name, [0, 1], {"units": unit}, layer.astype(">f4")))
    sizes = [text("y") + struct.pack(">i", len(grid.y)), text("x") + struct.pack(">i", len(grid.x))]

    def header(offset: int) -> bytes:
        entries = []
        for name, axes, notes, values in variables:
            place = struct.pack(">iiq", 6 if values.itemsize == 8 else 5, values.nbytes, offset)
            entries.append(text(name) + struct.pack(f">{1 + len(axes)}i", len(axes), *axes) + attributes(notes) + place)
            offset += values.nbytes
        return b"CDF\x02" + bytes(4) + listed(10, sizes) + attributes(facts) + listed(11, entries)

    return b"".join([header(len(header(0))), *(values.tobytes() for *_, values in variables)])


def _matlab(picture: Picture, facts: Facts) -> bytes:
    """Level 5: x and y, a `(y, x)` matrix for each layer, and the numbers among the facts."""

    def element(kind: int, data: bytes) -> bytes:
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def matrix(name: str, values: Floats) -> bytes:
        array_class, kind = (7, 7) if values.dtype == np.float32 else (6, 9)
        label = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", name, flags=re.ASCII))[:63]
        head = element(6, struct.pack("<II", array_class, 0)) + element(5, struct.pack("<ii", *values.shape))
        return element(14, head + element(1, label.encode()) + element(kind, values.tobytes("F")))

    numbers = {name: [value] for name, value in _scalars(facts).items() if not isinstance(value, str)}
    rows: dict[str, Any] = {**numbers, "x": picture.grid.x, "y": picture.grid.y}
    matrices = {name: np.array([row], float) for name, row in rows.items()}
    matrices |= zip(picture.grid.components, picture.values, strict=True)
    return (
        b"MATLAB 5.0 MAT-file, flumecast".ljust(116)
        + bytes(8)
        + b"\0\1IM"
        + b"".join(map(matrix, matrices, matrices.values()))
    )


def vtk_of(picture: Picture, facts: Facts) -> bytes:
    """The legacy format: a rectilinear grid with a scalar for each layer, and the vector `velocity`."""
    grid = picture.grid
    layers = dict(zip(grid.components, picture.values, strict=True))

    def block(heading: str, values: Iterable[Any], dtype: str) -> bytes:
        return f"{heading}\n".encode() + np.asarray(values, dtype).tobytes() + b"\n"

    title = " ".join(f"{name}={facts[name]}" for name in ("seq", "t", "status") if name in facts)
    size = f"DIMENSIONS {len(grid.x)} {len(grid.y)} 1"
    parts = [f"# vtk DataFile Version 3.0\nflumecast {title}\nBINARY\nDATASET RECTILINEAR_GRID\n{size}\n".encode()]
    for name, axis in {"X": grid.x, "Y": grid.y, "Z": (0,)}.items():
        parts.append(block(f"{name}_COORDINATES {len(axis)} double", axis, ">f8"))
    count = len(grid.x) * len(grid.y)
    parts.append(f"POINT_DATA {count}\n".encode())
    if {"u", "v"} <= layers.keys():
        vectors = np.stack([layers["u"], layers["v"], layers.get("w", 0 * layers["u"])], -1)
        parts.append(block("VECTORS velocity float", vectors, ">f4"))
    parts.append(f"FIELD layers {len(layers)}\n".encode())
    parts += [block(f"{quote(name)} 1 {count} float", layer, ">f4") for name, layer in layers.items()]
    return b"".join(parts)


def _png(picture: Picture, facts: Facts) -> bytes:
    """The first layer at its true aspect, solids transparent. The colour limits are in the file's Comment."""
    grid, layer = picture.grid, picture.values[0]
    finite = layer[np.isfinite(layer)].astype(float)
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0.0, 0.0)
    if signed := min(-low, high) > 0.2 * max(-low, high):
        low, high = -max(-low, high), max(-low, high)
    anchors = np.frombuffer(bytes.fromhex(_BLUE_RED if signed else _VIRIDIS), np.uint8).reshape(-1, 3)
    palette = np.stack([np.interp(np.linspace(0, 8, 255), range(9), part) for part in anchors.T], 1).astype(np.uint8)
    shades = np.where(np.isnan(layer), 0, 1 + 254 * np.clip((layer - low) / (high - low or 1), 0, 1)).astype(np.uint8)
    longest = max(np.ptp(grid.x), np.ptp(grid.y)) or 1
    rows, columns = (
        np.interp(np.linspace(a[0], a[-1], max(1, round(_PNG_SIDE * np.ptp(a) / longest))), a, range(len(a))).round()
        for a in (grid.y, grid.x)
    )
    pixels = shades[np.ix_(rows.astype(int)[:: 1 if grid.y_down else -1], columns.astype(int))]
    chunks = {
        b"IHDR": struct.pack(">II5B", len(columns), len(rows), 8, 3, 0, 0, 0),
        b"PLTE": bytes(3) + palette.tobytes(),
        b"tRNS": b"\0",
        b"tEXt": f"Comment\0{grid.components[0]} from {low:.6g} to {high:.6g}".encode("latin-1", "replace"),
        b"IDAT": zlib.compress(np.pad(pixels, ((0, 0), (1, 0))).tobytes(), 3),
        b"IEND": b"",
    }
    packed = (struct.pack(f">I{4 + len(d)}sI", len(d), k + d, zlib.crc32(k + d)) for k, d in chunks.items())
    return b"\x89PNG\r\n\x1a\n" + b"".join(packed)


def _scalars(facts: Facts) -> dict[str, str | float]:
    return {name: value for name, value in facts.items() if isinstance(value, str | int | float)}


FORMATS: dict[str, tuple[str, Callable[[Picture, Facts], bytes]]] = {
    "json": ("application/json", _json),
    "npy": ("application/x-npy", lambda picture, _: npy_of(picture.values)),
    "csv": ("text/csv", _csv),
    "nc": ("application/x-netcdf", _netcdf),
    "mat": ("application/x-matlab-data", _matlab),
    "vtk": ("application/x-vtk", vtk_of),
    "png": ("image/png", _png),
}
