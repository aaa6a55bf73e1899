"""Plays two flows at the pace half-way between theirs, one after the other on a new clock."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.signals import LEAST_BRIDGE

LEADING_MODES = 2  # a travelling wave's pair; weaker ones hold noise, which would pass for speed
SAME_PACE = 0.03  # in its logarithm: less is not worth what interpolating frames loses
SAME_STEP = 0.005  # as a share: two recordings' times are rounded differently
FURTHEST_PACE = 1.5  # flows further apart than the square of this are not one flow at two paces
FEWEST_STEPS_A_PERIOD = 12  # a straight line between coarser frames would flatten the waves


@dataclass(frozen=True)
class Replay:
    """One flow's clock on the new one."""

    pace: float  # its own time that passes in a unit of the new
    start: float = 0  # the new time of its zero

    def new_times(self, own_times: Floats) -> Floats:
        return self.start + own_times / self.pace

    def sampled(self, own_times: Floats, own_step: float, step: float) -> Floats:
        """The own times that are `step` apart on the new clock. Gaps among `own_times` stay gaps."""
        if np.isclose(step * self.pace, own_step, rtol=SAME_STEP, atol=0):
            return own_times
        runs = np.split(own_times, np.flatnonzero(np.diff(own_times) > LEAST_BRIDGE * own_step) + 1)
        spacing = step * self.pace
        return np.concatenate([run[0] + spacing * np.arange((run[-1] - run[0]) // spacing + 1) for run in runs])


def can_be_resampled(flow: Flow) -> bool:
    """Whether a straight line between its frames is as good as a frame."""
    return flow.timescale.resolved and flow.timescale.period >= FEWEST_STEPS_A_PERIOD * flow.timescale.step


def paces(first: Flow, second: Flow) -> tuple[float, float]:
    """At which each has the mean of their frequencies. Both are 1 if the frames do not show those."""
    if not (can_be_resampled(first) and can_be_resampled(second)):
        return 1, 1
    frequencies = np.array([_frequency(first), _frequency(second)])
    wanted = np.clip(frequencies.mean() / frequencies, 1 / FURTHEST_PACE, FURTHEST_PACE)
    return (1, 1) if np.abs(np.log(wanted)).max() < SAME_PACE else (float(wanted[0]), float(wanted[1]))


def _frequency(flow: Flow) -> float:
    """The r.m.s. one, in radians: unlike a peak of the spectrum, it is steady in a chaotic flow."""
    series = flow.pod.coefficients[:, :LEADING_MODES].astype(np.float64)
    step = flow.timescale.step
    changes = np.diff(series, axis=0)[np.diff(flow.times[: len(series)]) < LEAST_BRIDGE * step]
    return float(np.sqrt(np.square(changes).mean() / np.square(series).mean())) / step
