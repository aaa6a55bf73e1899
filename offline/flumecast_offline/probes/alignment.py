"""Puts a probe log on the clock of the frames that it was recorded with, for training and for evaluation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model.samples.times import usual_step
from flumecast_offline.probes.clock import find_offset
from flumecast_offline.probes.signals import Signals

LONGEST_HOLE = 10  # of a column's own steps; a longer one is not interpolated


def clock_offset(
    log: Signals,
    name: str,
    stated: float | None,
    frames: Callable[[], tuple[Floats, Floats]],
    time_unit: str | None,
) -> tuple[float, str]:
    """Log time less frame time, and a note of it. Unless it is `stated`, it is found from `frames()`.

    That gives the frames' times and their coefficients `(frame, mode)`, which take a pass over them.
    """
    offset = stated
    how = "as given"
    if offset is None:
        varying = varies(log.values)
        if not varying.any():
            raise FlumecastError(f"No channel of {name} varies, so it cannot be aligned with the frames.")
        times, coefficients = frames()
        even = evenly_sampled(replace(log, values=log.values[:, varying]))
        offset, explained = find_offset(times, coefficients, even, name)
        how = f"at which the frames explain {explained:.0%} of the log"
    return offset, f"Clock offset of {name}: log time = PIV time {offset:+.9g} {time_unit or 'frames'}, {how}."


def varies(values: Floats) -> Bools:
    """Which columns of `values` `(sample, column)` hold two different numbers."""
    return np.asarray(np.fmax.reduce(values) > np.fmin.reduce(values))


def evenly_sampled(log: Signals) -> Signals:
    """At every `log.step` from its start; NaN in long holes."""
    steps = (log.t[-1] - log.t[0]) / log.step
    t = log.t[0] + log.step * np.arange(int(steps + 1.01))  # rounding must not cost the last sample
    return replace(log, t=t, values=np.column_stack([_resampled(log.t, column, t) for column in log.values.T]))


def _resampled(t: Floats, column: Floats, wanted: Floats) -> Floats:
    present = np.isfinite(column)
    t = t[present]
    if len(t) < 2:
        return np.full(len(wanted), np.nan)
    hole = np.diff(t).take(t.searchsorted(wanted) - 1, mode="clip")
    return np.where(hole <= LONGEST_HOLE * usual_step(t), np.interp(wanted, t, column[present]), np.nan)
