"""A frame's one-word verdict, from its channels' health and its misfit."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.bundle.rules import Rules
from flumecast.model.estimates import Doubt, Health, Status


def with_rejections(misfit: Floats, health: Ints, rules: Rules) -> Floats:
    """`misfit`, raised where too many of the probes' channels are implausible at once for the probes to be at fault."""
    if not health.any():
        return misfit
    rejected = (health > Health.MISSING).sum(1)
    received = (health != Health.MISSING).sum(1)
    excess = rejected / np.maximum(rules.most_rejected * received, rules.most_rejected)
    return np.maximum(misfit, np.where(rejected > 1, excess, 0))


def rate_doubt(intervals: Floats, history: Floats, manifest: Manifest) -> Ints:
    """`Doubt.RATE` where a sample's spacing is so far from the model's that its history is of no use."""
    rules = manifest.rules
    doubt = np.zeros(len(history), np.uint8)
    if rules.far_rate and history.min() < 1:
        is_slow = (intervals > max(manifest.memory.bridge, rules.far_rate / manifest.rate)) & (intervals < np.inf)
        is_fast = intervals * manifest.rate * rules.far_fast_rate < 1
        doubt[(is_slow | is_fast) & (history < 1)] = Doubt.RATE
    return doubt


def frame_status(misfit: Floats, health: Ints, probe_health: Ints, doubt: Ints) -> Ints:
    """Each frame's `Status`. `health` is that of all channels."""
    status = np.minimum(doubt, np.uint8(Status.DEGRADED))
    if health.any():
        status[health.any(1)] = Status.DEGRADED
        status[probe_health.all(1)] = Status.NO_DATA
    status[misfit > 1] = Status.OUT_OF_RANGE
    return status
