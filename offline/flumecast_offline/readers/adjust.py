"""Applies the options that mean the same for every format: frames, rate, scale, units and the direction of y."""

from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording


def adjust(recording: Recording, options: ReadOptions) -> Recording:
    recording = _pick_frames(_set_times(recording, options.rate), options)
    grid, read, scale = recording.grid, recording.read, options.velocity_scale

    def scaled(start: int, stop: int) -> Floats:
        fields = read(start, stop)
        fields *= scale
        return fields

    def unit(given: str | None, own: str, factor: float) -> str:
        return given if given is not None else own if factor == 1 else ""

    grid = Grid(
        components=grid.components,
        x=tuple(x * options.length_scale for x in grid.x),
        y=tuple(y * options.length_scale for y in grid.y),
        units=tuple(unit(options.velocity_unit, own, scale) for own in grid.units),
        length_unit=unit(options.length_unit, grid.length_unit, options.length_scale),
        y_down=options.y_direction == "down" if options.y_direction else grid.y_down,
    )
    return replace(recording, grid=grid, read=read if scale == 1 else scaled)


def _set_times(recording: Recording, rate: float | None) -> Recording:
    times, steps = recording.times, np.diff(recording.times)
    ascending = bool(np.isfinite(times).all() and (steps > 0).all())
    if rate and ascending and len(steps):  # missing frames keep their place
        whole = (
            steps
            if recording.time_unit is None
            else np.maximum(1, np.rint(steps / np.quantile(steps, 0.25, method="lower")))
        )
        return replace(recording, times=np.append(0, np.cumsum(whole)) / rate, time_unit="s")
    if rate:
        return replace(recording, times=np.arange(len(times)) / rate, time_unit="s")
    if not ascending and len(np.unique(times)) > 1:
        at = int(np.argmin(steps > 0)) + 1
        raise FlumecastError(
            f"{recording.name}: frame {at} is at time {times[at]:g}, after a frame at {times[at - 1]:g}. "
            "Times must rise. Give --rate to number the frames as they are stored."
        )
    if not ascending:
        recording = replace(recording, times=np.arange(float(len(times))), time_unit=None)
    if recording.time_unit is None and len(times) > 1:
        note = "No frame rate: time is counted in frames. --rate HZ gives one."
        return replace(recording, notes=(*recording.notes, note))
    return recording


def _pick_frames(recording: Recording, options: ReadOptions) -> Recording:
    picked = options.pick(len(recording))
    if not picked:
        raise FlumecastError(f"--frames {options.frames} leaves none of {recording.name}'s frames, 0:{len(recording)}.")
    if len(picked) == len(recording):
        return recording

    def read(start: int, stop: int) -> Floats:
        frames = picked[start:stop]
        if picked.step == 1 or not frames:
            return recording.read(frames.start, frames.start + len(frames))
        return np.concatenate([recording.read(frame, frame + 1) for frame in frames])

    return replace(recording, times=recording.times[np.array(picked)], read=read)
