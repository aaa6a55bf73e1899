"""Which departures from the training flow a log shows beyond doubt, and whether it could have shown one."""

from dataclasses import dataclass, field

import numpy as np

from flumecast.analysis.checking.comparison import ProbeComparer, ProbeComparison
from flumecast.analysis.checking.log import SensedLog
from flumecast.analysis.checking.probes import ALL_SCATTER, DRIFT, departing, isolate, probe_faults
from flumecast.analysis.checking.speed import find_common_factor
from flumecast.model.trust.causes.pace import TELLING_CHANGE

# What two recordings of one rig may differ by, over all channels.
SPEED = 0.02
LIVELINESS = 0.06
PACE = 0.05

# What a log must be able to rule out.
GAIN_ERROR = 0.3
SPEED_ERROR = 0.1
PACE_ERROR = 0.2
DRIFT_ERROR = 1.0  # in deviations, over the log
TELLING_MEAN = 1.0  # in deviations: without such a mean, a speed shows only as a gain


@dataclass(frozen=True)
class Departures:
    """None of them, by default."""

    faults: list[str] = field(default_factory=list)
    speed: float | None = None  # over the training speed, if another one explains the log
    is_explained: bool = False  # by a speed or a gain common to all channels
    is_of_one_probe: bool = False
    may_be_miscalibrated: bool = False
    may_be_mismounted: bool = False
    lengthening: float = 1  # so many times as long a log could show what this one cannot


def find_departures(log: SensedLog) -> Departures:
    """`lengthening` is inf if the log is too short for any statistics."""
    comparer = log.comparer()
    if not comparer.is_possible:
        return Departures(lengthening=np.inf)
    distrusted, comparison = isolate(log, comparer)
    has_means = bool(np.abs(comparer.means).max() > TELLING_MEAN)
    has_other_means = has_means and comparison.speed.exceeds(SPEED)
    if has_other_means and (common := find_common_factor(log, distrusted, 1 + float(comparison.speed.value))):
        return Departures(
            faults=common.faults,
            speed=common.factor if common.is_speed else None,
            is_explained=True,
            may_be_miscalibrated=not common.is_speed,
            may_be_mismounted=True,
        )

    of_size = _of_size(log, comparison, has_means)
    of_timing = _of_timing(log, comparison)
    departs = departing(log, comparison)
    is_steadily_off = bool(of_size) or bool((departs & ~comparison.drift.exceeds(DRIFT)).any())
    faults = probe_faults(log, comparison) + of_size + of_timing
    if has_means and comparison.speed_drift.exceeds(SPEED):
        faults.append(f"all values drift together, by {comparison.speed_drift.value:+.0%} over the log")
    return Departures(
        faults=faults,
        is_of_one_probe=len(set(comparer.probes[departs])) == 1 and not of_size,
        may_be_miscalibrated=is_steadily_off,
        may_be_mismounted=is_steadily_off or bool(of_timing),
        lengthening=_lengthening(comparer, comparison, has_means),
    )


def _of_size(log: SensedLog, comparison: ProbeComparison, has_means: bool) -> list[str]:
    faults = []
    if has_means and comparison.speed.exceeds(SPEED):
        faults.append("the means are unlike the training flow's")
    liveliness = comparison.liveliness
    if liveliness.exceeds(LIVELINESS + log.noiseless_loss[comparison.columns].mean() * (liveliness.value < 0)):
        faults.append(f"the fluctuations are {np.exp(liveliness.value):.2f} times the training flow's")
    return faults


def _of_timing(log: SensedLog, comparison: ProbeComparison) -> list[str]:
    faults = []
    pace = comparison.pace
    of_noise = log.noise_shares[comparison.columns].mean() / TELLING_CHANGE  # today's may be none, or twice as much
    if pace.exceeds(PACE + float(of_noise)):
        guess = "another speed, or noise" if pace.value > 0 else "sluggish instruments, or another speed"
        faults.append(f"the signals change {np.exp(pace.value):.2f} times as quickly as in training: {guess}?")
    if comparison.all_scatter.is_above(ALL_SCATTER):
        faults.append("the probes follow each other less closely than in training")
    return faults


def _lengthening(comparer: ProbeComparer, comparison: ProbeComparison, has_means: bool) -> float:
    # A gain error shows in a channel's fluctuation or in its mean, and either will do.
    of_gains = np.minimum(
        comparison.gain.lengthening(np.log1p(GAIN_ERROR)),
        comparison.offset.lengthening(GAIN_ERROR * np.abs(comparer.means)),
    )
    if has_means:
        of_all = comparison.speed.lengthening(SPEED_ERROR)
    else:
        of_all = comparison.liveliness.lengthening(np.log1p(GAIN_ERROR))
    of_drifts = comparison.drift.lengthening(DRIFT_ERROR)
    return float(max(of_gains.max(), of_drifts.max(), of_all, comparison.pace.lengthening(PACE_ERROR)))
