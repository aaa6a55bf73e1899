"""A recording in a few lines and one picture, for `flumecast inspect`."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flumecast.analysis.pictures import axis_label, draw_field
from flumecast.arrays import Floats
from flumecast.model.geometry.derived import has_velocity, vorticity, vorticity_unit
from flumecast.model.geometry.grid import Grid
from flumecast.model.samples.times import LONGEST_USUAL_INTERVAL
from flumecast.outputs.drafts import new_files
from flumecast_offline.data.precision import lost_fluctuation
from flumecast_offline.data.rates import LEAST_INTERVAL, frame_step
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.selection import describe_faults
from flumecast_offline.flows.survey import FEWEST_FRAMES_TO_TELL, Survey

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
WRITTEN_BY = "flumecast inspect"
PANELS_ACROSS = 3  # a component's first frame, mean and fluctuation
PANEL_INCHES = 3.4  # the width of a field that is no taller than wide
BESIDE_INCHES = 1.7  # for a panel's y labels and colour bar
ABOVE_AND_BELOW_INCHES = 0.95  # for its title and x labels
HEADING_INCHES = 0.4
ASPECT_LIMITS = (0.2, 2)  # height over width: a field beyond these is drawn smaller
DOTS_AN_INCH = 110
ARROWS_ACROSS = 22  # at least, along the longer side
FAST_QUANTILE = 0.99  # of the speeds, so that outliers do not shrink the other arrows
FAST_ARROW = 1.5  # its length, in spacings of the arrows

Fact = tuple[str, str]  # what it is about, and a phrase


def describe(recording: Recording) -> list[Fact]:
    """What is known without reading the frames."""
    facts = [("frames", f"{len(recording):,}"), *_grid_facts(recording.grid)]
    if len(recording) > 1:
        facts += [("rate", _describe_rate(recording)), ("frame gaps", _describe_gaps(recording.times))]
    return facts + [("note", note) for note in recording.notes]


def _grid_facts(grid: Grid) -> list[Fact]:
    components = [axis_label(name, unit or "no unit") for name, unit in zip(grid.components, grid.units, strict=True)]
    facts = [
        ("components", ", ".join(components)),
        ("grid", f"{grid.describe_points()} (y by x); y points {'down' if grid.y_down else 'up'}"),
    ]
    for name, line in (("x", grid.x), ("y", grid.y)):
        spacing = np.diff(line).mean()
        facts.append(
            (name, f"{line[0]:g} to {line[-1]:g}, {spacing:g} apart ({grid.coordinate_unit(name) or 'no unit'})")
        )
    return facts


def _describe_rate(recording: Recording) -> str:
    unit = recording.time_unit
    if unit is None:
        return "unknown"
    step = frame_step(recording.times)
    rate = f"{1 / step:.6g} Hz" if unit == "s" else f"a frame every {step:.6g} {unit or 'time units'}"
    if (shortest := np.diff(recording.times).min()) < LEAST_INTERVAL * step:
        rate += f" (uneven: some frames are only {shortest:.3g} apart)"
    return f"{rate}, from t = {recording.times[0]:.10g} to {recording.times[-1]:.10g}"


def _describe_gaps(times: Floats) -> str:
    step = frame_step(times)
    intervals = np.diff(times)
    gaps = np.flatnonzero(intervals > LONGEST_USUAL_INTERVAL * step)
    missing = int((np.rint(intervals[gaps] / step) - 1).sum())
    return f"{missing:,} frames missing, first after frame {gaps[0]}" if missing else "none"


def findings(recording: Recording, survey: Survey) -> list[Fact]:
    """What reading the frames showed."""
    if len(recording) < FEWEST_FRAMES_TO_TELL:
        return [
            ("vectors", f"{survey.damage.describe_missing()}; too few frames to look for outliers"),
            ("time-resolved", f"cannot tell from fewer than {FEWEST_FRAMES_TO_TELL} frames"),
        ]
    (faults,) = survey.damage.selection.faults
    facts = [
        ("bad frames", describe_faults(recording, faults) or "none"),
        ("vectors", survey.damage.describe()),
        ("time-resolved", _describe_resolution(recording, survey)),
    ]
    loss = lost_fluctuation(recording.name, recording.grid, survey.damage.sketch.values)
    return [*facts, ("precision", loss)] if loss else facts


def _describe_resolution(recording: Recording, survey: Survey) -> str:
    scale = survey.timescale
    if scale is None:
        return "no: all frames are alike"
    correlation = f"consecutive frames correlate by {scale.correlation:.2f}"
    if not scale.resolved:
        return f"no: {correlation}, so a model cannot use history"
    unit = "frames" if recording.time_unit is None else recording.time_unit or "time units"
    return f"yes: {correlation}; a period is about {scale.period:.3g} {unit}"


@dataclass(frozen=True)
class _OverviewPanel:
    title: str
    unit: str
    values: Floats  # (y, x)
    signed: bool | None = None  # whether zero is the middle of the colours; None leaves that to the values
    limits: tuple[float, float] | None = None
    arrows: Floats | None = None  # a field whose velocity is drawn on top


def draw(recording: Recording, survey: Survey, path: Path) -> None:
    """A row for each component (first frame, mean, fluctuation), and one for vorticity and where vectors are lost."""
    grid = recording.grid
    panels = _panels(recording, survey)
    rows = ceil(len(panels) / PANELS_ACROSS)
    figure = Figure(figsize=_figure_inches(grid, rows), layout="constrained")
    figure.suptitle(recording.name, parse_math=False)
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, PANELS_ACROSS, number)
        draw_field(
            axes, grid, panel.values, title=panel.title, label=panel.unit, limits=panel.limits, signed=panel.signed
        )
        if panel.arrows is not None:
            _draw_arrows(axes, grid, panel.arrows)
    kind = path.suffix.lower().removeprefix(".") or "png"
    mark: dict[str, Any] = (
        {"pil_kwargs": {"comment": WRITTEN_BY}} if kind in ("jpg", "jpeg") else {"metadata": {"Creator": WRITTEN_BY}}
    )
    with new_files([path]) as (draft,):
        figure.savefig(draft, format=kind, dpi=DOTS_AN_INCH, **mark)


def is_overview(path: Path) -> bool:
    """Whether `draw` wrote this picture. Each of its formats holds the mark as plain text."""
    return WRITTEN_BY.encode() in path.read_bytes()


def _panels(recording: Recording, survey: Survey) -> list[_OverviewPanel]:
    grid = recording.grid
    (kept,) = survey.damage.selection.kept
    first = recording.read(int(kept[0]), int(kept[0]) + 1)[0]
    which = "first good frame" if kept[0] else "first frame"
    is_series = len(recording) > 1
    signed = True if has_velocity(grid) else None
    panels = []
    for index, (name, unit) in enumerate(zip(grid.components, grid.units, strict=True)):
        panels.append(_OverviewPanel(f"{name}, {which}", unit, first[index], signed))
        if is_series:
            panels.append(_OverviewPanel(f"{name}, mean", unit, survey.mean[index], signed))
            panels.append(_OverviewPanel(f"{name}, r.m.s. fluctuation", unit, survey.fluctuation[index]))
    if has_velocity(grid):
        unit = vorticity_unit(grid)
        panels.append(_OverviewPanel(f"vorticity, {which}", unit, vorticity(grid, first), signed, arrows=first))
        if is_series:
            panels.append(_OverviewPanel("vorticity, mean", unit, vorticity(grid, survey.mean), signed))
    if is_series:
        lost = 100 * (1 - survey.damage.measured / len(kept))
        limits = (0, max(1.0, float(lost.max())))
        panels.append(_OverviewPanel("missing or outliers", "% of frames", lost, signed, limits))
    return panels


def _figure_inches(grid: Grid, rows: int) -> tuple[float, float]:
    aspect = float(np.clip(np.ptp(grid.y) / np.ptp(grid.x), *ASPECT_LIMITS))
    width = PANEL_INCHES / max(1, aspect**0.5)
    return PANELS_ACROSS * (width + BESIDE_INCHES), rows * (width * aspect + ABOVE_AND_BELOW_INCHES) + HEADING_INCHES


def _draw_arrows(axes: Axes, grid: Grid, field: Floats) -> None:
    u, v = (field[grid.component_index(name)] for name in "uv")
    speed = np.hypot(u, v)
    if not np.nan_to_num(speed).any():
        return
    stride = max(1, max(grid.point_shape) // ARROWS_ACROSS)
    fast = np.nanquantile(speed, FAST_QUANTILE) or 1
    fast_length = FAST_ARROW * stride * np.diff(grid.x).mean()
    drawn = (np.ma.masked_invalid(component[::stride, ::stride]) for component in (u, v))
    axes.quiver(grid.x[::stride], grid.y[::stride], *drawn, angles="xy", scale_units="xy", scale=fast / fast_length)
