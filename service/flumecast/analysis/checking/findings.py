"""The verdict on a log: ready, not ready, or too short to tell."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike

from flumecast.analysis.checking.departures import Departures, find_departures
from flumecast.analysis.checking.gross import gross_faults, stray_inputs
from flumecast.analysis.checking.log import SensedLog
from flumecast.analysis.checking.time_unit import judge_time_unit
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Health, Model, Role, Status
from flumecast.model.samples.reading import Samples, timed_samples
from flumecast.model.trust.causes import diagnose
from flumecast.model.trust.causes.diagnosis import ELSEWHERE
from flumecast.model.trust.causes.wording import DOUBTS, FOLLOWED, speed_in_words

MOST_DOUBTED = 0.5  # of the frames
USUAL_SETTLING_TIMES = 40  # what a chaotic flow needs; asked for when the log is too short to say
USUAL_SAMPLES = 300  # the same, for samples so slow that each is independent


class Verdict(Enum):
    """What a log says of the rig."""

    READY = "ready"
    NOT_READY = "not ready"
    TOO_SHORT = "too short to tell"


@dataclass(frozen=True)
class ChannelFindings:
    """One channel in the log, beside the same channel in training. Both are velocities, if its instrument has a law."""

    name: str
    mean: float
    rms: float
    training_mean: float
    training_rms: float
    unused: dict[Health, float]  # the share of its values that was left out, for each reason that occurs


@dataclass(frozen=True)
class LogFindings:
    """All that `flumecast check` reports. Times are in the model's unit."""

    n_samples: int
    duration: float
    needed_duration: float  # of a log that could show a 30% gain error; `duration` if this one can, or shows a fault
    channels: list[ChannelFindings]
    statuses: dict[Status, float]  # the share of the frames, for each that occurs
    condition: int  # the commonest
    condition_share: float
    faults: list[str]  # a phrase each
    notes: list[str]  # a sentence each, on what is unusual but no fault
    speed: float | None  # over the training speed, if the flow is at another and no channel says so
    has_wrong_times: bool
    may_be_miscalibrated: bool  # offsets, gains or rotations might mend the faults
    may_be_mismounted: bool  # or commissioning might

    @property
    def verdict(self) -> Verdict:
        """A fault counts however short the log."""
        if self.faults:
            return Verdict.NOT_READY
        return Verdict.TOO_SHORT if self.needed_duration > self.duration else Verdict.READY


def check_log(model: Model, samples: Samples, t: ArrayLike | None = None) -> LogFindings:
    """Whether probes and flow are as in training. `samples` and `t` are as for `Model.reconstruct`.

    >>> findings = check_log(model, pandas.read_csv("trial.csv", index_col="time"))
    >>> findings.verdict is Verdict.READY or print(findings.faults)
    """
    values, times = timed_samples(samples, t, model)
    if not len(values):
        raise FlumecastError("The log has no samples.")
    frames = model.estimate(values, times)
    log = SensedLog.of(model, values, frames)
    time_unit = judge_time_unit(log)
    departures = Departures(faults=[time_unit.fault]) if time_unit.fault else _departures(log, frames)
    duration = float(np.ptp(frames.t))
    can_be_mended = not model.manifest.columns(Role.INPUT)  # from a log alone
    return LogFindings(
        n_samples=len(frames),
        duration=duration,
        needed_duration=duration if departures.faults else _needed_duration(model, frames.t, departures.lengthening),
        channels=_channel_findings(model, values, frames, log.condition_index),
        statuses={status: float(np.mean(frames.status == status)) for status in Status if status in frames.status},
        condition=log.condition_index,
        condition_share=float(np.mean(frames.condition == log.condition_index)),
        faults=departures.faults,
        notes=[time_unit.note] if time_unit.note else [],
        speed=departures.speed,
        has_wrong_times=bool(time_unit.fault),
        may_be_miscalibrated=departures.may_be_miscalibrated and can_be_mended,
        may_be_mismounted=departures.may_be_mismounted and can_be_mended,
    )


def _departures(log: SensedLog, frames: Estimates) -> Departures:
    """What the runtime and the statistics find. A cause that explains them stands in place of its symptoms."""
    if strays := stray_inputs(log, frames):
        return Departures(faults=strays)
    departures = _with_watch(find_departures(log), log, frames)
    gross = gross_faults(log, frames)
    faults = departures.faults or gross.rejections
    if faults and not departures.is_explained:
        cause = diagnose(log.manifest, log.condition, log.t, log.values).cause
        if cause not in ("", ELSEWHERE):
            return replace(departures, faults=[cause, *gross.missing], may_be_mismounted=False)
        if cause and gross.rejections and not departures.is_of_one_probe:
            return replace(departures, faults=[cause, *gross.missing], may_be_mismounted=True)
    return replace(departures, faults=faults + gross.missing)


def _with_watch(departures: Departures, log: SensedLog, frames: Estimates) -> Departures:
    """Adds what the runtime's own watch on the rig has found, by the later half of the log, when it has settled."""
    if departures.is_explained or departures.is_of_one_probe:
        return departures
    later = frames[len(frames) // 2 :]
    doubts = [phrase for doubt, phrase in DOUBTS.items() if np.mean(later.doubt == doubt) > MOST_DOUBTED]
    if doubts:
        return replace(departures, faults=doubts + departures.faults, may_be_mismounted=True)
    speed = float(np.median(later.scale))
    if log.manifest.freestream or abs(speed - 1) < FOLLOWED:
        return departures
    faults = [speed_in_words(speed), *find_departures(log.slowed(speed)).faults]
    return Departures(faults=faults, speed=speed, is_explained=len(faults) == 1, may_be_mismounted=True)


def _needed_duration(model: Model, t: Floats, lengthening: float) -> float:
    """`lengthening` is inf for a log that is too short to say."""
    duration = float(np.ptp(t))
    if np.isfinite(lengthening):
        return duration * lengthening
    interval = duration / (len(t) - 1) if len(t) > 1 else 1 / model.rate
    return max(USUAL_SETTLING_TIMES * model.manifest.memory.settle, USUAL_SAMPLES * interval, 2 * duration)


def _channel_findings(model: Model, samples: Floats, frames: Estimates, condition: int) -> list[ChannelFindings]:
    values = np.ma.masked_invalid(model.runtime.laws.velocities(samples).astype(np.float64))
    means = values.mean(0).filled(np.nan)
    deviations = values.std(0).filled(np.nan)

    # The training statistics are of the sensing channels. The free stream had one speed.
    training = model.runtime.conditions[condition].inputs
    training_means = np.full(len(model.channels), np.nan)
    training_means[model.manifest.columns(Role.FREE_STREAM)] = model.manifest.freestream or np.nan
    training_means[model.manifest.sensing_columns] = training.centre
    training_deviations = np.zeros(len(model.channels))
    training_deviations[model.manifest.sensing_columns] = training.deviation

    findings = []
    for column, channel in enumerate(model.channels):
        shares = np.bincount(frames.health[:, column], minlength=len(Health)) / len(frames)
        findings.append(
            ChannelFindings(
                name=channel.name,
                mean=means[column],
                rms=deviations[column],
                training_mean=training_means[column],
                training_rms=training_deviations[column],
                unused={health: shares[health] for health in Health if health is not Health.OK and shares[health]},
            )
        )
    return findings
