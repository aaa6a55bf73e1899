"""Where to put the probes, as the table and the picture in a model's folder."""

import csv
import io

import numpy as np

from flumecast.analysis.spreadsheets import as_text
from flumecast.model import Manifest
from flumecast.model.channels import PROBE_COLUMNS
from flumecast_offline.flows.flow import Flow

WIDTH_INCHES = 8.0  # about a page's
DOTS_AN_INCH = 120  # about a screen's
FIELD_SHARE = 0.78  # of the width, beside the colour bar and the labels
LABEL_INCHES = 1  # above and below the field
FLATTEST = 0.15  # height over width: a longer or taller field gets margins instead of an awkward picture
TALLEST = 1.2


def probe_table(manifest: Manifest) -> bytes:
    """CSV, one row a channel in feed order."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow((*PROBE_COLUMNS, "length_unit"))
    for channel in manifest.channels:
        row = [getattr(channel, column) for column in PROBE_COLUMNS]
        writer.writerow(map(as_cell, (*row, manifest.grid.length_unit)))
    return text.getvalue().encode()


def as_cell(value: object) -> object:
    """A number without its rounding noise, and text that stays text in a spreadsheet."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return as_text(value) if isinstance(value, str) else value


def probe_picture(manifest: Manifest, flow: Flow) -> bytes:
    """PNG: the probes over the r.m.s. fluctuation."""
    from matplotlib.figure import Figure

    from flumecast.analysis.model_plot import draw_layout

    geometry = flow.geometry
    width, height = np.ptp(geometry.positions(), axis=0)
    aspect = np.clip(height / (width or 1), FLATTEST, TALLEST)
    figure = Figure(figsize=(WIDTH_INCHES, FIELD_SHARE * WIDTH_INCHES * aspect + LABEL_INCHES), layout="constrained")
    fluctuation = np.where(flow.snapshots.fluid, np.sqrt(flow.pod.variance), np.nan).reshape(geometry.shape)
    draw_layout(figure.add_subplot(), geometry, manifest.channels, fluctuation)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=DOTS_AN_INCH)
    return picture.getvalue()
