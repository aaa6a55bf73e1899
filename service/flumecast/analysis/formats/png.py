"""One layer as a bare picture, without axes."""

import io

import numpy as np

from flumecast.analysis.colours import colour_limits, colour_map_name
from flumecast.analysis.views import LayerStack
from flumecast.arrays import Floats, Ints
from flumecast.model import Grid

LONGER_SIDE = 800  # pixels
SHADES = 255  # a palette has 256 entries, and the first is for solids
COMPRESSION = 3  # zlib's level, from 1 (fastest) to 9 (smallest)
_TRANSPARENT = 0  # the solids' entry


def as_png(stack: LayerStack) -> bytes:
    """The first layer at its true aspect, with solids transparent. The file's text says what it shows."""
    from matplotlib import colormaps
    from PIL import Image, PngImagePlugin

    layer = stack.values[0]
    low, high = colour_limits(layer)
    colours = colormaps[colour_map_name(low, high)](np.linspace(0, 1, SHADES), bytes=True)
    image = Image.fromarray(_as_pixels(stack.grid, _palette_entries(layer, low, high)))
    image.putpalette(bytes(3) + np.asarray(colours)[:, :3].tobytes())

    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", f"{stack.grid.components[0]} from {low:.6g} to {high:.6g}")
    for name, text in _description(stack).items():
        notes.add_text(name, text)
    file = io.BytesIO()
    image.save(file, "png", transparency=_TRANSPARENT, pnginfo=notes, compress_level=COMPRESSION)
    return file.getvalue()


def _description(stack: LayerStack) -> dict[str, str]:
    grid = stack.grid
    extents = {
        axis: f"{values[0]:g} to {values[-1]:g} {grid.coordinate_unit(axis)}".strip()
        for axis, (_, values) in grid.coordinates().items()
    }
    return {"unit": grid.units[0], **extents, **{name: str(value) for name, value in stack.headline().items()}}


def _palette_entries(layer: Floats, low: float, high: float) -> Ints:
    levels = np.clip((layer.astype(np.float64) - low) / (high - low), 0, 1)
    shades = 1 + np.round((SHADES - 1) * levels)
    entries: Ints = np.where(np.isnan(layer), _TRANSPARENT, shades).astype(np.uint8)
    return entries


def _as_pixels(grid: Grid, values: Ints) -> Ints:
    """`values` `(y, x)` on square pixels, top row first."""
    longer_extent = max(np.ptp(grid.x), np.ptp(grid.y)) or 1
    rows = _nearest_lines(grid.y, longer_extent)
    columns = _nearest_lines(grid.x, longer_extent)
    pixels: Ints = values[np.ix_(rows if grid.y_down else rows[::-1], columns)]
    return pixels


def _nearest_lines(axis: tuple[float, ...], longer_extent: float) -> Ints:
    """For each pixel along `axis`, the grid line that it shows."""
    n_pixels = max(1, round(LONGER_SIDE * (axis[-1] - axis[0]) / longer_extent))
    centres = np.linspace(axis[0], axis[-1], n_pixels)
    return np.asarray(np.interp(centres, axis, range(len(axis))).round(), int)
