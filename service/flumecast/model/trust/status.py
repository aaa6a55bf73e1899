"""A frame's one-word verdict, from its channels' health and its misfit."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.rules import Rules
from flumecast.model.estimates import Health, Status


def with_rejections(misfit: Floats, health: Ints, rules: Rules) -> Floats:
    """`misfit`, raised where too many sensing channels are implausible at once for the probes to be at fault."""
    if not health.any():
        return misfit
    rejected = (health > Health.MISSING).sum(1)
    received = (health != Health.MISSING).sum(1)
    excess = rejected / np.maximum(rules.most_rejected * received, rules.most_rejected)
    return np.maximum(misfit, np.where(rejected > 1, excess, 0))


def frame_status(misfit: Floats, health: Ints, sensing_health: Ints) -> Ints:
    """Each frame's `Status`. `health` is that of all channels."""
    status = np.zeros(len(health), np.uint8)
    if health.any():
        status[health.any(1)] = Status.DEGRADED
        status[sensing_health.all(1)] = Status.NO_DATA
    status[misfit > 1] = Status.OUT_OF_RANGE
    return status
