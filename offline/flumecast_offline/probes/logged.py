"""Training on the instruments themselves: a log recorded alongside the PIV, on a clock of its own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast.model.samples.times import usual_step
from flumecast_offline.flows.flow import Flow
from flumecast_offline.logs import Log, read_log
from flumecast_offline.probes.clock import find_offset
from flumecast_offline.probes.signals import Signals
from flumecast_offline.recipe import MOST_CHANNELS, Recipe

LONGEST_HOLE = 10  # of a column's own steps; a longer one is not interpolated
PRESSURE_UNITS = ("pa", "hpa", "kpa", "mpa", "bar", "mbar", "psi")


def logged_signals(flow: Flow, paths: Sequence[Path], recipe: Recipe) -> tuple[tuple[Channel, ...], Signals, list[str]]:
    """The logs' channels, their signals on the flow's clock, and notes of the clock offsets. One log a recording."""
    if flow.time_unit is None:
        raise FlumecastError("The PIV frames have no times, so a probe log cannot be aligned with them. Give --rate.")
    logs = [read_log(path, recipe.log) for path in paths]
    channels = _channels(logs[0], paths[0], recipe)
    times, values, notes, step = [], [], [], 0.0
    for path, log, frames, origin in zip(paths, logs, flow.recordings, flow.origins, strict=True):
        if log.t is None:
            raise FlumecastError(f"{path} has no times. Give --log-rate.")
        if missing := [channel.name for channel in channels if channel.name not in log.names]:
            raise FlumecastError(f"{path} lacks the column {missing[0]}, which {paths[0]} has.")
        step = step or usual_step(log.t)
        t = log.t[0] + step * np.arange(int((log.t[-1] - log.t[0]) / step + 1.01))
        even = np.column_stack([_resample(log.t, log.values[:, log.names.index(c.name)], t) for c in channels])
        own = flow.times[frames.start : frames.stop] - flow.times[frames.start] + origin
        offset, how = recipe.clock_offset, "as given"
        if offset is None:
            coefficients = flow.snapshots.project(frames, flow.pod.mean, flow.pod.modes)
            fitted = flow.n_fitted - frames.start if flow.n_fitted - frames.start > len(frames) // 2 else len(frames)
            offset, explained = find_offset(own[:fitted], coefficients[:fitted], Signals(t, even, step, 0), path.name)
            how = f"at which the frames explain {explained:.0%} of the log"
        notes += [
            *log.notes,
            f"Clock offset of {path.name}: log time = PIV time {offset:+.9g} {flow.time_unit}, {how}.",
        ]
        near = np.abs(t - offset - own.mean()) <= 1.5 * np.ptp(own)
        times.append(t[near] - offset - origin + flow.times[frames.start])
        values.append(even[near])
    if not all(map(len, times)):
        raise FlumecastError(f"With a clock offset of {recipe.clock_offset:g}, a log does not overlap its PIV frames.")
    return channels, Signals(np.concatenate(times), np.vstack(values), step, recipe.noise or 0), notes


def _channels(log: Log, path: Path, recipe: Recipe) -> tuple[Channel, ...]:
    channels = []
    for name, unit, column in zip(log.names, log.units, log.values.T, strict=True):
        known = column[np.isfinite(column)]
        if len(known) < 2 or not np.ptp(known):
            continue
        pressure = unit.lower() in PRESSURE_UNITS
        if recipe.freestream and not pressure and "/" not in unit:
            raise FlumecastError(
                f"--freestream can rescale speeds and pressures, but {name} is in {unit or 'no unit'}."
            )
        channels.append(Channel(name=name, probe=name, component="signal", unit=unit, speed_power=1 + pressure))
    if not 1 <= len(channels) <= MOST_CHANNELS:
        raise FlumecastError(f"{path} has {len(channels)} columns that vary; a model takes 1 to {MOST_CHANNELS}.")
    return tuple(channels)


def _resample(t: Floats, column: Floats, at: Floats) -> Floats:
    t, column = t[np.isfinite(column)], column[np.isfinite(column)]
    if len(t) < 2:
        return np.full(len(at), np.nan)
    hole = np.diff(t).take(t.searchsorted(at) - 1, mode="clip")
    return np.where(hole <= LONGEST_HOLE * usual_step(t), np.interp(at, t, column), np.nan)
