"""Applies the options that mean the same for every format: frames, rate, scale, units and the direction of y."""

from dataclasses import replace
from typing import Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.labels import SECONDS_IN
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers.rounded_times import lost_to_float32, unrounded

PARSING_OPTIONS = ("variables", "coordinates", "columns", "axes", "flags")  # too late once a recording is open
NO_RATE = "No frame rate: time is counted in frames. `rate=` gives one."
SHORTEST_MONTH = 28 * 86_400  # seconds
ROUNDED = "The times were stored too coarsely for their rate, and are taken to be even."


def adjust(recording: Recording, options: ReadOptions) -> Recording:
    """A recording as a reader parsed it with `options`, with the rest of them applied."""
    recording = _with_exact_times(recording, options)
    if not options.rate:
        recording = _with_rising_times(recording)
    return replace(_apply(recording, options), options=options)


def readjust(recording: Recording, options: ReadOptions) -> Recording:
    """An open recording with those of `options` applied that it was not read with."""
    applied = recording.options.model_dump(exclude_defaults=True)
    wanted = options.model_dump(exclude_defaults=True)
    pending = {name: value for name, value in wanted.items() if applied.get(name) != value}
    if not pending:
        return recording
    _require_applicable(recording, pending, applied)
    # A new scale makes the unit unknown unless it is stated, so units are applied even a second time.
    units = {"length_unit": options.length_unit, "velocity_unit": options.velocity_unit}
    adjusted = _apply(recording, ReadOptions(**(pending | units)))
    return replace(adjusted, options=ReadOptions(**(applied | pending)))


def usual_interval(intervals: Floats) -> float:
    """The time from one frame to the next: the lower quartile, since missing frames only lengthen intervals."""
    return float(np.quantile(intervals, 0.25, method="lower"))


def _require_applicable(recording: Recording, pending: dict[str, Any], applied: dict[str, Any]) -> None:
    remedy = "Open it with all the options at once, or give the data itself in place of the recording."
    for name, value in pending.items():
        if name in applied:
            raise FlumecastError(
                f"{recording.name} was read with `{name}={applied[name]!r}`, "
                f"which conflicts with `{name}={value!r}`. {remedy}"
            )
        if name in PARSING_OPTIONS:
            raise FlumecastError(f"`{name}=` says how to parse data, but {recording.name} is already open. {remedy}")
    kept = recording.options.frame_slice
    if "rate" in pending and (kept.start or kept.step not in (None, 1)):
        raise FlumecastError(
            f"`rate=` counts from the first stored frame, but {recording.name} was read with "
            f"`frames={applied['frames']!r}`. {remedy}"
        )


def _apply(recording: Recording, options: ReadOptions) -> Recording:
    if options.rate:
        recording = _at_rate(recording, options.rate)
    recording = _pick_frames(recording, options)
    recording = _scale_values(recording, options.velocity_scale)
    return replace(recording, grid=_adjusted_grid(recording.grid, options))


def _rises(times: Floats) -> bool:
    return bool(np.isfinite(times).all() and (np.diff(times) > 0).all())


def _with_exact_times(recording: Recording, options: ReadOptions) -> Recording:
    """Months and the like are uneven by nature, and frame numbers are exact."""
    times = recording.times
    unit = recording.time_unit
    if unit is None or len(times) < 2:
        return recording
    is_long = np.median(np.diff(times)) * SECONDS_IN.get(unit.lower(), 0) >= SHORTEST_MONTH
    if is_long or unit.lower().startswith(("month", "year")):
        return recording
    if lost_to_float32(times):
        if not options.rate:
            raise FlumecastError(
                f"{recording.name}: its times are float32 numbers near {times[-1]:.6g}, too coarse there to tell one "
                "frame from the next. Give `rate=` to number the frames as they are stored."
            )
        return replace(recording, times=np.arange(float(len(times))), time_unit=None)
    even = unrounded(times) if _rises(times) else None
    if even is None:
        return recording
    return replace(recording, times=even, notes=recording.notes if options.rate else (*recording.notes, ROUNDED))


def _with_rising_times(recording: Recording) -> Recording:
    """Times that are all alike say nothing, so such frames are numbered."""
    times = recording.times
    if not _rises(times):
        if len(np.unique(times)) > 1:
            at = int(np.argmin(np.diff(times) > 0)) + 1
            raise FlumecastError(
                f"{recording.name}: frame {at} is at time {times[at]:g}, after a frame at {times[at - 1]:g}. "
                "Times must rise. Give `rate=` to number the frames as they are stored."
            )
        recording = replace(recording, times=np.arange(float(len(times))), time_unit=None)
    if recording.time_unit is None and len(times) > 1:
        return replace(recording, notes=(*recording.notes, NO_RATE))
    return recording


def _at_rate(recording: Recording, rate: float) -> Recording:
    """Missing frames keep their place."""
    steps = np.diff(recording.times)
    if not len(steps) or not _rises(recording.times):
        steps = np.ones(len(steps))
    elif recording.time_unit is not None:
        steps = np.maximum(1, np.rint(steps / usual_interval(steps)))
    notes = tuple(note for note in recording.notes if note != NO_RATE)
    epoch = recording.epoch
    if epoch is not None:
        epoch += float(recording.times[0]) * SECONDS_IN.get(recording.time_unit or "s", 1)
    return replace(recording, times=np.append(0, np.cumsum(steps)) / rate, time_unit="s", notes=notes, epoch=epoch)


def _pick_frames(recording: Recording, options: ReadOptions) -> Recording:
    picked = options.pick(len(recording))
    if not picked:
        raise FlumecastError(
            f"`frames={options.frames!r}` leaves none of {recording.name}'s frames, 0:{len(recording)}."
        )
    if len(picked) == len(recording):
        return recording

    def read(start: int, stop: int) -> Floats:
        frames = picked[start:stop]
        if picked.step == 1 or not frames:
            return recording.read(frames.start, frames.start + len(frames))
        return np.concatenate([recording.read(frame, frame + 1) for frame in frames])

    return replace(recording, times=recording.times[np.array(picked)], read=read, picked=picked)


def _scale_values(recording: Recording, scale: float) -> Recording:
    if scale == 1:
        return recording

    def read(start: int, stop: int) -> Floats:
        fields = recording.read(start, stop)
        # A reader gives a new array. One that a user wrote may give a view of their data, which must not change.
        return np.multiply(fields, scale, out=fields if fields.flags.owndata else None)

    return replace(recording, read=read)


def _adjusted_grid(grid: Grid, options: ReadOptions) -> Grid:
    return Grid(
        components=grid.components,
        x=tuple(x * options.length_scale for x in grid.x),
        y=tuple(y * options.length_scale for y in grid.y),
        units=tuple(_scaled_unit(unit, options.velocity_scale, options.velocity_unit) for unit in grid.units),
        length_unit=_scaled_unit(grid.length_unit, options.length_scale, options.length_unit),
        y_unit=grid.y_unit if options.length_unit is None and options.length_scale == 1 else "",
        y_down=options.y_direction == "down" if options.y_direction else grid.y_down,
    )


def _scaled_unit(unit: str, scale: float, stated: str | None) -> str:
    if stated is not None:
        return stated
    return unit if scale == 1 else ""
