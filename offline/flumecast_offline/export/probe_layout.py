"""Where to put the probes, as the table and the picture in a model's folder."""

import csv
import io
from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from flumecast.analysis.spreadsheets import as_cell
from flumecast.model import Channel, Manifest
from flumecast.model.channels import PROBE_COLUMNS
from flumecast_offline.flows.flow import Flow

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH_INCHES = 8.0  # about a page's
DOTS_AN_INCH = 120  # about a screen's
FIELD_SHARE = 0.78  # of the width, beside the colour bar and the labels
LABEL_INCHES = 1  # above and below the field
FLATTEST = 0.15  # height over width: a longer or taller field gets margins instead of an awkward picture
TALLEST = 1.2
KIND_MARKERS = "osD^vPX"
KIND_COLOURS = ("white", "tab:red", "tab:cyan", "tab:orange", "tab:pink")  # none of them in the field's colours
LEGEND_COLUMNS = 4


def has_kinds(channels: Sequence[Channel]) -> bool:
    """Whether the instruments were described."""
    return any(channel.instrument.kind for channel in channels)


def measured(channel: Channel) -> str:
    """Such as "u", "speed", or "|u|" for a component without its sign."""
    return f"|{channel.component}|" if channel.instrument.measures == "unsigned" else channel.component


def mark_kinds(axes: Axes, channels: Sequence[Channel]) -> None:
    """Give each kind its own marker, in place of those that were drawn last, and a legend."""
    if not has_kinds(channels):
        return
    plain: Any = axes.collections[-1]
    plain.set_visible(False)
    kinds = list(dict.fromkeys(channel.instrument.kind for channel in channels if channel.place))
    markers = []
    for kind, marker, colour in zip(kinds, cycle(KIND_MARKERS), cycle(KIND_COLOURS), strict=False):
        x, y = np.array([channel.place for channel in channels if channel.instrument.kind == kind]).T
        markers.append(
            axes.scatter(
                x, y, s=plain.get_sizes(), c=colour, marker=marker, edgecolors="black", clip_on=False, zorder=3
            )
        )
    legend = axes.figure.legend(markers, kinds, loc="outside lower center", ncols=LEGEND_COLUMNS, frameon=False)
    for label in legend.get_texts():
        label.set_parse_math(False)


def probe_table(manifest: Manifest) -> bytes:
    """CSV, one row a channel in feed order."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow((*PROBE_COLUMNS, "length_unit", "kind", "measures"))
    for channel in manifest.channels:
        row = [getattr(channel, column) for column in PROBE_COLUMNS]
        writer.writerow(map(as_cell, (*row, manifest.grid.length_unit, channel.instrument.kind, measured(channel))))
    return text.getvalue().encode()


def probe_picture(manifest: Manifest, flow: Flow) -> bytes:
    """PNG: the probes over the r.m.s. fluctuation."""
    from matplotlib.figure import Figure

    from flumecast.analysis.model_plot import draw_layout

    geometry = flow.geometry
    width, height = np.ptp(geometry.positions(), axis=0)
    aspect = np.clip(height / (width or 1), FLATTEST, TALLEST)
    figure = Figure(figsize=(WIDTH_INCHES, FIELD_SHARE * WIDTH_INCHES * aspect + LABEL_INCHES), layout="constrained")
    fluctuation = np.where(flow.snapshots.fluid, np.sqrt(flow.pod.variance), np.nan).reshape(geometry.shape)
    axes = figure.add_subplot()
    draw_layout(axes, geometry, manifest.channels, fluctuation)
    mark_kinds(axes, manifest.channels)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=DOTS_AN_INCH)
    return picture.getvalue()
