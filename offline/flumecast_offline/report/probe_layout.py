"""Where to put the probes, as a table and a picture."""

import csv
import io

import numpy as np

from flumecast.arrays import Bools
from flumecast.model import Manifest
from flumecast_offline.bases import Basis

COLUMNS = ("name", "probe", "component", "x", "y", "angle", "unit")
WIDTH_INCHES = 8.0


def probe_table(manifest: Manifest) -> bytes:
    """CSV, one row a channel in feed order."""
    text = io.StringIO()
    rows = [[getattr(channel, column) for column in COLUMNS] for channel in manifest.channels]
    csv.writer(text).writerows(
        [(*COLUMNS, "length_unit"), *(map(as_cell, (*row, manifest.grid.length_unit)) for row in rows)]
    )
    return text.getvalue().encode()


def as_cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula stays text."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def probe_picture(manifest: Manifest, basis: Basis, fluid: Bools) -> bytes:
    """PNG: the probes over the r.m.s. fluctuation."""
    from matplotlib.figure import Figure

    from flumecast.analysis.pictures import draw_field, draw_probes, with_unit

    grid = manifest.grid
    aspect = np.clip(np.ptp(grid.y) / (np.ptp(grid.x) or 1), 0.15, 1.2)
    figure = Figure(figsize=(WIDTH_INCHES, 0.78 * WIDTH_INCHES * aspect + 1), layout="constrained")
    axes, fluctuation = figure.add_subplot(), np.sqrt(basis.variance.reshape(grid.shape).sum(0))
    label = with_unit("r.m.s. fluctuation", grid.units[0])
    draw_field(axes, grid, np.where(fluid, fluctuation, np.nan), title="Where to put the probes", label=label)
    draw_probes(axes, manifest.channels)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
