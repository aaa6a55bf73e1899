"""A recording in a few lines and one picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from flumecast.analysis.pictures import draw_field, with_unit
from flumecast.errors import FlumecastError
from flumecast.model.geometry.derived import has_velocity, vorticity, vorticity_unit
from flumecast.model.samples.times import usual_step
from flumecast_offline.data.recording import Recording
from flumecast_offline.flows.survey import FEWEST_FRAMES_TO_TELL, Survey

PANEL_INCHES = 3.4
ARROWS_ACROSS = 22


def describe(recording: Recording) -> list[tuple[str, str]]:
    """What is known without reading the frames."""
    grid, times, unit = recording.grid, recording.times, recording.time_unit
    rows = [
        ("frames", f"{len(recording):,}"),
        (
            "components",
            ", ".join(with_unit(c, u or "no unit") for c, u in zip(grid.components, grid.units, strict=True)),
        ),
        ("grid", f"{len(grid.y)} by {len(grid.x)} points (y by x); y points {'down' if grid.y_down else 'up'}"),
    ]
    for name, line in (("x", grid.x), ("y", grid.y)):
        rows.append(
            (name, f"{line[0]:g} to {line[-1]:g}, {np.diff(line).mean():g} apart ({grid.length_unit or 'no unit'})")
        )
    if len(times) > 1:
        step = usual_step(times)
        rate = f"{1 / step:.6g} Hz" if unit == "s" else f"a frame every {step:.6g} {unit or 'time units'}"
        rows.append(("rate", "unknown" if unit is None else f"{rate}, from t = {times[0]:.10g} to {times[-1]:.10g}"))
        jumps = np.flatnonzero(np.diff(times) > 1.5 * step)
        lost = int((np.rint(np.diff(times)[jumps] / step) - 1).sum())
        rows.append(("frame gaps", f"{lost:,} frames missing, first after frame {jumps[0]}" if lost else "none"))
    return rows + [("note", note) for note in recording.notes]


def findings(recording: Recording, found: Survey) -> list[tuple[str, str]]:
    scale, unit = found.timescale, "frames" if recording.time_unit is None else recording.time_unit or "time units"
    vectors = found.damage.describe()
    if scale is None:
        few = len(recording) < FEWEST_FRAMES_TO_TELL
        resolved = f"cannot tell from fewer than {FEWEST_FRAMES_TO_TELL} frames" if few else "no: all frames are alike"
        vectors = vectors.rpartition(" and ")[0] + "; too few frames to look for outliers" if few else vectors
    elif scale.resolved:
        resolved = (
            f"yes: consecutive frames correlate by {scale.correlation:.2f}; a period is about {scale.period:.3g} {unit}"
        )
    else:
        resolved = f"no: consecutive frames correlate by {scale.correlation:.2f}, so a model cannot use history"
    return [("vectors", vectors), ("time-resolved", resolved)]


def draw(recording: Recording, found: Survey, path: Path) -> None:
    """A row for each component (first frame, mean, fluctuation), and one for vorticity and where vectors are lost."""
    grid, first = recording.grid, recording.read(0, 1)[0]
    layers = {"first frame": first} | (
        {"mean": found.mean, "r.m.s. fluctuation": found.fluctuation} if len(recording) > 1 else {}
    )
    panels = [
        (f"{name}, {title}", unit, fields[index])
        for index, (name, unit) in enumerate(zip(grid.components, grid.units, strict=True))
        for title, fields in layers.items()
    ]
    if has_velocity(grid):
        panels += [
            (f"vorticity, {title}", vorticity_unit(grid), vorticity(grid, layers[title])) for title in list(layers)[:2]
        ]
    if len(recording) > 1:
        panels.append(("missing or outliers", "% of frames", 100 * (1 - found.damage.measured / len(recording))))
    rows = -(-len(panels) // 3)
    aspect = float(np.clip(np.ptp(grid.y) / np.ptp(grid.x), 0.2, 2))
    width = PANEL_INCHES / max(1, aspect**0.5)
    figure = Figure(figsize=(3 * (width + 1.7), rows * (width * aspect + 0.95) + 0.4), layout="constrained")
    figure.suptitle(recording.name, parse_math=False)
    for number, (title, unit, values) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, 3, number)
        limits = (0, max(1.0, float(values.max()))) if unit == "% of frames" else None
        signed = (has_velocity(grid) and "fluctuation" not in title) or None
        draw_field(axes, grid, values, title=title, label=unit, limits=limits, signed=signed)
        if title == "vorticity, first frame" and np.nan_to_num(first[:2]).any():
            every = slice(None, None, max(1, max(grid.shape[1:]) // ARROWS_ACROSS))
            u, v = (np.ma.masked_invalid(first[grid.component_index(name), every, every]) for name in "uv")
            fast, spacing = np.nanquantile(np.hypot(*first[:2]), 0.99) or 1, 1.5 * every.step * np.diff(grid.x).mean()
            axes.quiver(grid.x[every], grid.y[every], u, v, angles="xy", scale_units="xy", scale=fast / spacing)
    if path.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise FlumecastError(f"{path} is no picture's name. End it in .png, .svg or .pdf.")
    figure.savefig(path, dpi=110)
