"""A first look at a recording, for `flumecast inspect`."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.pod import pod
from flumecast_offline.data.damage import Damage, examine
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.data.timescale import MOST_SERIES, Timescale, timescale
from flumecast_offline.flows.mending import mend

FEWEST_FRAMES_TO_TELL = 12


@dataclass(frozen=True)
class Survey:
    damage: Damage
    mean: Floats  # (component, y, x), NaN in the mask
    fluctuation: Floats  # (component, y, x), r.m.s.
    timescale: Timescale | None  # None if the frames are too few, or all alike


def survey(recording: Recording) -> Survey:
    frames = len(recording)
    with workspace() as folder:
        snapshots, damage = examine([recording], folder, frames, outliers=frames >= FEWEST_FRAMES_TO_TELL)
        mend(snapshots, damage, frames, by_pod=False, seed=0)
        mean, variance = snapshots.moments(range(frames))
        scale = None
        if frames >= FEWEST_FRAMES_TO_TELL and variance.any():
            scale = timescale(recording.times, pod(snapshots, frames, MOST_SERIES).coefficients)
    mean, variance = (np.where(damage.fluid, a.reshape(recording.grid.shape), np.nan) for a in (mean, variance))
    return Survey(damage, mean, np.sqrt(variance), scale)
