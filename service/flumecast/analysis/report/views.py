"""The figures of an analysis."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.labelled import Labelled
from flumecast.analysis.pages import charts
from flumecast.analysis.pages.drawing import STACKED_BAR_WIDTH, arrangement, draw_alike, field_panels
from flumecast.analysis.pictures import axis_label, draw_probes
from flumecast.analysis.spectra.held_out import COHERENT
from flumecast.analysis.statistics.result import CI
from flumecast.arrays import Floats
from flumecast.model import Channel, Geometry

MOST_PHASES_SHOWN = 12
SPECTRUM_DECADES = 7  # below its top; rounding lies further down
MOST_LINES_DRAWN = 600  # of a spectrum; its higher ones are averaged, since the axis is logarithmic
BAND_COLOUR = "#e3f3ec"


def maps(
    geometry: Geometry,
    layers: Mapping[str, tuple[str, Floats]],
    *,
    limits: tuple[float, float] | None = None,
    signed: bool | None = None,
    channels: tuple[Channel, ...] = (),
) -> Figure:
    """Layers by name, each with its unit and its own colour bar."""
    rows, columns = arrangement(geometry, len(layers), columns=2)
    figure, panels = field_panels(geometry, rows, columns, bars_width=STACKED_BAR_WIDTH * columns)
    for axes, (name, (unit, values)) in zip(panels.flat, layers.items(), strict=False):
        layer = {name: values.reshape(geometry.point_shape)}
        draw_alike([axes], geometry, layer, limits=limits or colour_limits(values, signed), label=unit)
        draw_probes(axes, channels, named=False)
    for axes in panels.flat[len(layers) :]:
        axes.remove()
    return figure


def phase_maps(geometry: Geometry, phases: Labelled, name: str, about_mean: bool) -> Figure:
    """One layer at each phase, on one colour scale."""
    _, values, unit = phases.variables[name]
    is_filled = phases.variables["frames_by_phase"].values > 0
    if about_mean:
        values = values - values[is_filled].mean(0)
    shown = slice(None, None, -(-len(values) // MOST_PHASES_SHOWN))
    degrees = phases.coordinates["phase"].values
    layers = {f"{phase:g}°": layer for phase, layer in zip(degrees[shown], values[shown], strict=True)}
    figure, panels = field_panels(geometry, *arrangement(geometry, len(layers), columns=4))
    label = axis_label(f"{name} - mean" if about_mean else name, unit)
    draw_alike(panels.ravel(), geometry, layers, limits=colour_limits(values, about_mean or None), label=label)
    return figure


def phase_curves(phases: Labelled, names: list[str]) -> Figure:
    """Outputs along the cycle, each in its confidence band."""
    figure, panels = charts.chart_panels(len(names), 1, height=2.0, sharex=True)
    degrees = phases.coordinates["phase"].values
    for axes, name in zip(panels.flat, names, strict=True):
        _, mean, unit = phases.variables[name]
        doubt = phases.variables[name + CI].values
        axes.fill_between(degrees, mean - doubt, mean + doubt, color=charts.BLUE, alpha=0.2, linewidth=0)
        axes.plot(degrees, mean, "o-", color=charts.BLUE)
        axes.set_ylabel(axis_label(name, unit))
    panels[-1, 0].set_xlabel("phase (degrees)")
    return figure


def spectra_charts(spectra: Labelled, signals: Mapping[str, tuple[str, int | None]]) -> Figure:
    """A chart for each of `signals`, which gives a variable's name and its point by the chart's title."""
    columns = min(2, len(signals))
    figure, panels = charts.chart_panels(-(-len(signals) // columns), columns, height=2.9)
    for axes, (title, (name, point)) in zip(panels.flat, signals.items(), strict=False):
        _draw_spectrum(axes, spectra, name, point)
        axes.set_title(title)
    for axes in panels.flat[len(signals) :]:
        axes.remove()
    charts.legend_below(figure)
    return figure


def _draw_spectrum(axes: Axes, spectra: Labelled, name: str, point: int | None) -> None:
    def part(ending: str) -> Floats:
        values = spectra.variables[name + ending].values
        return values if point is None else values[..., point]

    _, frequency, per_time = spectra.coordinates["frequency"]
    starts = np.unique(np.geomspace(1, len(frequency), MOST_LINES_DRAWN).astype(int)) - 1

    def drawn(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, starts) / np.diff(starts, append=len(values)))

    axes.set(xlabel=axis_label("frequency", per_time), ylabel=axis_label("density", spectra.variables[name].unit))
    if not (part("") > 0).any():
        return
    at = drawn(frequency)
    is_coherent = drawn(part("_coherence")) >= COHERENT
    whole_height = axes.get_xaxis_transform()
    axes.fill_between(at, 0, 1, is_coherent, transform=whole_height, color=BAND_COLOUR, label="coherent", zorder=0)
    axes.plot(at, drawn(part("")), color=charts.BLUE, label="with the unresolved part")
    axes.plot(at, drawn(part("_resolved")), color=charts.ORANGE, linewidth=1, label="resolved")
    if np.isfinite(part("_peak")):
        axes.axvline(float(part("_peak")), **charts.GUIDE_LINE, label="peak")
    top = float(np.nanmax(part("")))
    axes.set(ylim=(max(float(np.nanmin(part("_resolved"))), top / 10**SPECTRUM_DECADES) / 2, 2 * top))
    charts.make_logarithmic(axes, "x", "y")
