"""Which sums of a window's features make the signs.

The speed's and the lag's answer to their own fault, ignore the others, and wander least over many periods of the
training flow (generalised least squares). A loose probe can push a feature either way, so the mounting's sign is the
length of several such sums, after they have been averaged.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from flumecast.arrays import Floats
from flumecast.model.bundle.rules import RULES
from flumecast_offline.fitting.responsive.faulty_rigs import FaultyRigs
from flumecast_offline.fitting.responsive.features import NudgedWindows, WindowFeatures
from flumecast_offline.methods.fit import spread_rows

# Further off, the readings alone no longer place a speed.
SPEEDS = (0.7, 0.8, 0.9, 0.95, 1.0, 1.05, 1.1, 1.25, 1.4)
SPEED_NUDGE = 1.05
NOISE_FACTORS = (0, 0.5, 1.5)  # probes may be quieter or noisier than was stated, and that is no fault
DEAD_CHANNELS = 4  # that are tried, one at a time
PATTERNS = 18  # sums in the mounting's sign; a rig's faults mostly lie in so few
WANDER_SPAN = 1.5  # settling times: the wandering over the whole watch is worked out from that over this
SHRINKAGE = 0.3  # of its covariance towards the diagonal, since few such spans went into it
WATCH_BLOCKS = 25  # of the validation: each loses a whole watch besides, and a readout of less wanders much more

# Beside the wandering, the weights of what a sign should not answer to.
HARMLESS_WEIGHT = 1.0  # each harmless change
RIG_WEIGHT = 0.04  # loose rigs, for the speed and the lag; little, since a rig that is this loose is doubted
BEND_WEIGHT = 0.25  # how the features bend with the speed, so that its sign stays straight; less beyond
BEND_REACH = 0.1  # this, in the speed's logarithm
OTHER_FAULT_WEIGHT = 0.1  # speeds and lags, for the mounting


@dataclass(frozen=True)
class FeatureShifts:
    """What each change does to the features' means over a watch: `(change, watch, feature)`."""

    by_speed: Floats  # for each of `SPEEDS`
    nudged: Floats  # slower, then faster
    by_lag: Floats  # the second makes a sign of 1
    shaping: Floats  # the loose rigs that made the forms
    loose: Floats  # others
    harmless: Floats

    @classmethod
    def of(
        cls,
        features: WindowFeatures,
        rigs: FaultyRigs,
        nudged: NudgedWindows,
        sluggish: list[Floats],
        loose: list[Floats],
        watch: float,
    ) -> Self:
        """`watch` is a time."""
        sound = features(nudged.sound)

        def shifts(all_windows: list[Floats]) -> Floats:
            return np.array([running_means(rigs.times, features(windows) - sound, watch) for windows in all_windows])

        is_watched_without_one = features.n_channels * RULES.most_imputed >= 1
        dead = spread_rows(features.n_channels, DEAD_CHANNELS * is_watched_without_one).tolist()
        return cls(
            by_speed=shifts([rigs.faster(speed) for speed in SPEEDS]),
            nudged=shifts([nudged.slower, nudged.faster]),
            by_lag=shifts(sluggish),
            shaping=shifts(list(nudged.loose)),
            loose=shifts(loose),
            harmless=shifts([*map(rigs.sound, NOISE_FACTORS), rigs.between_samples(), *map(rigs.without, dead)]),
        )


def running_means(times: Floats, values: Floats, span: float) -> Floats:
    """Over as many rows as usually fill `span`."""
    count = int(np.clip(span / np.median(np.diff(times)), 1, len(times) // 2))
    totals = values.cumsum(0)
    return np.asarray((totals[count:] - totals[:-count]) / count)


class Readouts:
    """For features that answer to faults by `shifts`."""

    def __init__(self, shifts: FeatureShifts) -> None:
        slower, faster = shifts.nudged.mean(1)
        of_speed = (faster - slower) / (2 * np.log(SPEED_NUDGE))
        by_speed = shifts.by_speed[1:-1]
        by_lag = shifts.by_lag.mean(1)
        self._slopes = np.column_stack((of_speed, by_lag[1]))
        self._of_rigs = _mean_square(shifts.shaping.mean(1))

        # In a regular flow, features that hardly wander at the training speed may wander widely at another.
        unsteady = _mean_square(by_speed - by_speed.mean(1, keepdims=True))
        harmless = HARMLESS_WEIGHT * len(shifts.harmless) * _mean_square(shifts.harmless) + unsteady
        bends = by_speed.mean(1) - np.outer(np.log(SPEEDS[1:-1]), of_speed)
        bends /= np.maximum(np.abs(np.log(SPEEDS[1:-1]))[:, None] / BEND_REACH, 1) ** 2
        others = np.vstack((by_speed.mean(1), by_lag[:-1]))
        self._ignored_by_sums = harmless + RIG_WEIGHT * self._of_rigs + BEND_WEIGHT * bends.T @ bends
        self._ignored_by_patterns = harmless + OTHER_FAULT_WEIGHT * others.T @ others

    def given(self, spans: Floats) -> Floats:
        """`(feature, sum)`, for a flow whose features have these means over `WANDER_SPAN`. A pattern wanders by 1."""
        wander = _mean_square(spans) * WANDER_SPAN / RULES.rig_watch
        wander += np.diag(SHRINKAGE * wander.diagonal() + 1e-9 * wander.diagonal().max())
        weighed = np.linalg.solve(wander + self._ignored_by_sums, self._slopes)
        _, patterns = eigh(self._of_rigs, wander + self._ignored_by_patterns)
        return np.hstack((weighed @ np.linalg.pinv(self._slopes.T @ weighed), patterns[:, ::-1][:, :PATTERNS]))

    def unseen_sums(self, spans: Floats, watches: Floats) -> Floats:
        """`(watch, sum)` of the features' means over whole `watches`, each by a readout that was chosen without it.

        Its zero is found without it too. Measured from the mean of all, the others would betray where it lies.
        """
        overhang = len(spans) - len(watches)
        sums = []
        for block in np.array_split(np.arange(len(watches)), min(WATCH_BLOCKS, len(watches))):
            others = np.delete(spans, slice(block[0], block[-1] + overhang + 1), 0)
            zero = others.mean(0)
            sums.append((watches[block] - zero) @ self.given(others - zero))
        return np.vstack(sums)


def _mean_square(shifts: Floats) -> Floats:
    rows = shifts.reshape(-1, shifts.shape[-1])
    return rows.T @ rows / len(rows)
