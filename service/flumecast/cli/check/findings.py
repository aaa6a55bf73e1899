"""Judges a short probe log against a model. Nothing is printed here."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Estimates, Health, Model, Status
from flumecast.model.trust.causes import UNFAMILIAR

MOST_OUT_OF_RANGE = 0.05  # of the frames
MOST_REJECTED = 0.05  # of a channel's values
MOST_UNUSED = 0.5  # of a channel's values, rejected or missing


@dataclass(frozen=True)
class ChannelFindings:
    """One channel in the log, beside the same channel in training."""

    name: str
    mean: float
    rms: float
    training_mean: float
    training_rms: float
    unused: dict[Health, float]  # the share of its values that was left out, for each reason that occurs


@dataclass(frozen=True)
class LogFindings:
    """All that `flumecast check` reports."""

    n_samples: int
    channels: list[ChannelFindings]
    statuses: dict[Status, float]  # the share of the frames, for each that occurs
    condition: int  # the commonest
    condition_share: float
    is_too_slow: bool  # for the model's memory, which costs accuracy but is no fault
    faults: list[str]  # a phrase each; none if the rig is ready


def judge(model: Model, samples: Floats, t: Floats) -> LogFindings:
    """`samples` are `(time, channel)`."""
    frames = model.estimate(samples, t)
    condition = int(np.bincount(frames.condition).argmax())
    channels = _channel_findings(model, samples, frames, condition)
    statuses = {status: float(np.mean(frames.status == status)) for status in Status if status in frames.status}

    faults = [
        f"{channel.name} is set aside or missing in {sum(channel.unused.values()):.0%} of the samples"
        for channel in channels
        if _is_faulty(channel)
    ]
    if statuses.get(Status.OUT_OF_RANGE, 0) > MOST_OUT_OF_RANGE:
        faults = [model.runtime.diagnose(samples, t, condition) or UNFAMILIAR]
    elif faults:
        cause = model.runtime.diagnose(samples, t, condition)
        if cause not in ("", UNFAMILIAR):
            faults.append(cause)

    memory = model.manifest.memory
    is_too_short = np.ptp(t) < memory.settle
    if is_too_short:
        faults.append(f"the log lasts {np.ptp(t):.3g}, and the tests need {memory.settle:.3g} or more")
    return LogFindings(
        n_samples=len(t),
        channels=channels,
        statuses=statuses,
        condition=condition,
        condition_share=float(np.mean(frames.condition == condition)),
        is_too_slow=bool(memory.has_history and not is_too_short and np.median(np.diff(t)) > memory.bridge),
        faults=faults,
    )


def _channel_findings(model: Model, samples: Floats, frames: Estimates, condition: int) -> list[ChannelFindings]:
    values = np.ma.masked_invalid(samples.astype(np.float64))
    means = values.mean(0).filled(np.nan)
    deviations = values.std(0).filled(np.nan)

    # The training statistics are of the sensing channels. The free stream had one speed.
    training = model.runtime.conditions[condition].inputs
    training_means = model.runtime.whole_samples(training.centre[None])[0]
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


def _is_faulty(channel: ChannelFindings) -> bool:
    rejected = sum(share for health, share in channel.unused.items() if health is not Health.MISSING)
    return rejected > MOST_REJECTED or sum(channel.unused.values()) > MOST_UNUSED
