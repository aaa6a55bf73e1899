"""How quickly signals change, whatever their size: another speed alters it, and a gain does not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.bundle.tensors import InputStatistics
from flumecast.model.trust.causes.excerpt import Excerpt

TELLING_CHANGE = 0.4  # a mean square, in variances: far more than noise gives, and far less than unrelated samples
FEWEST_FRAMES = 12
LIVE_FRAMES = 200  # which take well under a millisecond
SHARE_OF_PACE = 0.6  # of what a speed calls for, which the signals must show
CLEAR_PACE = 0.25  # or so much: the measure of pace saturates
LEAST_PACE = 0.1  # and at least what the flow's own spells give
TINY = 1e-12


def is_pace_of(pace: float, speed: float) -> bool:
    """Whether this logarithm of the signals' pace bears out a flow so many times as fast."""
    return bool(pace * np.sign(speed - 1) >= np.clip(SHARE_OF_PACE * abs(np.log(speed)), LEAST_PACE, CLEAR_PACE))


@dataclass(frozen=True)
class PaceMoments:
    """Of an excerpt's columns, over the one of the model's lags that tells most."""

    moments: Floats  # (frame, 3, column): the standardised value, its square, and the square of its change
    usual: Floats  # (column,) the mean of the last in training

    @classmethod
    def of(
        cls, manifest: Manifest, usual: InputStatistics, excerpt: Excerpt, most_frames: int = LIVE_FRAMES
    ) -> Self | None:
        """None if the model has no history, or the samples are too slow or too few for it."""
        if not (manifest.memory.has_history and excerpt.is_bridged):
            return None
        columns = excerpt.columns
        earlier = np.arange(1, len(manifest.memory.lags))[:, None] * len(usual.centre) + columns
        usual_changes = 2 - 2 * usual.covariance[columns, earlier]  # (lag, column)
        lag = np.abs(usual_changes.mean(1) - TELLING_CHANGE).argmin()
        ends = excerpt.t[:: 1 + len(excerpt.t) // most_frames]
        readings = excerpt.read(ends[:, None] - [0, manifest.memory.lags[1 + lag]])
        readings = readings[np.isfinite(readings).all((1, 2))]
        if len(readings) < FEWEST_FRAMES:
            return None
        now, before = ((readings - usual.centre[columns]) / usual.deviation[columns]).swapaxes(0, 1)
        return cls(np.stack((now, now**2, (now - before) ** 2), 1), np.maximum(usual_changes[lag], TINY))

    def pace(self, means: Floats) -> Floats:
        """From the `means` of some `moments`: the logarithm of each column's pace over its usual one."""
        mean, square, change = means
        return np.asarray(np.log(np.maximum(change, TINY) / np.maximum(square - mean**2, TINY) / self.usual) / 2)
