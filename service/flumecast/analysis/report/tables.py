"""The tables of an analysis."""

from collections.abc import Mapping

import numpy as np

from flumecast.analysis.labelled import Labelled, time_unit
from flumecast.analysis.pages.contents import ReportTable
from flumecast.analysis.pictures import axis_label
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.statistics.result import SHARE, Statistics
from flumecast.arrays import Floats

NAMES = ("frames", "statistics", "conditional", "difference", "peaks", "spectra", "phases", "markers")
Charted = Mapping[str, tuple[str, int | None]]  # by its title, a signal's variable and its point


def charted(signals: Signals) -> Charted:
    """Each layer at each point, and then the outputs."""
    titles = {
        f"{layer} at {_place(place)}": (layer, point)
        for point, place in enumerate(signals.places)
        for layer in signals.layers
    }
    return {**titles, **{name: (name, None) for name in signals.named}}


def frames_table(statistics: Statistics) -> ReportTable:
    """What went into the report."""
    rows = [(name.replace("_", " "), str(fact)) for name, fact in statistics.facts.items()]
    return ReportTable("frames", "The interval and the model.", ("", "value"), rows)


def statistics_table(name: str, caption: str, statistics: Statistics, signals: Signals) -> ReportTable:
    """The outputs' statistics, and those of the field at the virtual probes."""
    rows: list[tuple[object, ...]] = []

    def add(label: str, where: str, unit: str, *numbers: Floats) -> None:
        rows.append((label, where, unit, *(float(number) if np.isfinite(number) else None for number in numbers)))

    def share_name(label: str) -> str:
        return SHARE if label == "energy" else SHARE + label.removeprefix("rms") if label.startswith("rms_") else ""

    unknown = np.full(statistics.geometry.n_points, np.nan)
    for label, each in statistics.outputs.statistics.items():
        share = statistics.outputs.shares.get(share_name(label), unknown[0])
        add(label, "", each.unit, each.values, each.half_width, share)
    fluid = np.isfinite(statistics.variances()[0])
    points, weights = statistics.geometry.stencil(signals.places, fluid)
    for place, neighbours, by in zip(signals.places, points, weights, strict=True):
        for label, each in statistics.fields.statistics.items():
            layers = each.values, each.half_width, statistics.fields.shares.get(share_name(label), unknown)
            add(label, _place(place), each.unit, *(layer[neighbours] @ by for layer in layers))
    return ReportTable(name, caption, ("statistic", "at", "unit", "value", "± (95%)", "resolved share"), rows)


def spectra_tables(spectra: Labelled, signals: Charted) -> list[ReportTable]:
    """The peaks, which are shown, and the spectra themselves."""

    def part(name: str, point: int | None) -> Floats:
        values = spectra.variables[name].values
        return values if point is None else values[..., point]

    _, frequency, per_time = spectra.coordinates["frequency"]
    endings = {"peak": "_peak", "coherent from": "_coherent_from", "coherent to": "_coherent_to"}
    peaks = [
        (
            title,
            *(
                float(value) if np.isfinite(value) else None
                for value in (part(name + each, point) for each in endings.values())
            ),
        )
        for title, (name, point) in signals.items()
    ]
    columns = {axis_label("frequency", per_time): frequency}
    for title, (name, point) in signals.items():
        for ending in ("", "_resolved", "_coherence"):
            label = axis_label(title + ending.replace("_", ", "), spectra.variables[name + ending].unit)
            columns[label] = part(name + ending, point)
    headings = ("signal", *(axis_label(label, per_time) for label in endings))
    return [
        ReportTable("peaks", "The peaks, and the coherent band about each.", headings, peaks),
        ReportTable(
            "spectra", "The spectra.", list(columns), np.column_stack([*columns.values()]).tolist(), shown=False
        ),
    ]


def phases_table(phases: Labelled) -> ReportTable:
    """The frames and the outputs at each phase."""
    along = {name: each for name, each in phases.everything().items() if each.dimensions == ("phase",)}
    columns = [axis_label(name.replace("_by_phase", ""), each.unit) for name, each in along.items()]
    rows = list(zip(*(each.values.tolist() for each in along.values()), strict=True))
    return ReportTable("phases", "Each phase.", columns, rows, shown=len(columns) > 2, rounded=False)


def markers_table(selection: Selection) -> list[ReportTable]:
    """One table, or none if the run has no markers."""
    unit = time_unit(selection.model)
    rows = [
        (marker.name, str(marker.start), "" if marker.end is None else str(marker.end))
        for marker in selection.source.markers()
    ]
    columns = ("name", axis_label("start", unit), axis_label("end", unit))
    return [ReportTable("markers", "The run's markers.", columns, rows)] if rows else []


def _place(place: Floats) -> str:
    return f"({', '.join(f'{at:.4g}' for at in place)})"
