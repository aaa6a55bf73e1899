"""Several recordings on one clock."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.samples.times import usual_step

EVEN_ENOUGH = 0.1  # intervals within this share of a step, such as months or rounded stamps, count as one step
GAP = 4  # between recordings, in their total length: further than any memory or logged margin reaches


def one_clock(all_times: Sequence[Floats]) -> Floats:
    """The first recording starts at zero, and each later one long after the one before."""
    all_times = [_evened(times) for times in all_times]
    gap = GAP * sum(times[-1] - times[0] + 1 for times in all_times)
    start = 0.0
    joined = []
    for times in all_times:
        joined.append(times - times[0] + start)
        start = joined[-1][-1] + gap
    return np.concatenate(joined)


def _evened(times: Floats) -> Floats:
    step = usual_step(times)
    steps = np.diff(times) / step
    if (np.abs(steps - np.maximum(steps.round(), 1)) > EVEN_ENOUGH).any():
        return times
    return np.concatenate(([0], steps.round().cumsum())) * step
