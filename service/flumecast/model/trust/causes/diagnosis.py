"""Weighs the hypotheses, and keeps silent unless one is clearly right."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Role
from flumecast.model.inference.condition import Condition
from flumecast.model.trust.causes.excerpt import Excerpt
from flumecast.model.trust.causes.hypotheses import Hypotheses, hypotheses
from flumecast.model.trust.causes.suspect_frames import FRAMES, Plausibility, SuspectFrames

UNFAMILIAR = "the samples are unlike the training flow"  # which names no cause
STILL_WATER = "every value is near zero: still water, or probes out of the flow"
STEADY = "no value fluctuates: a steady flow, or stuck instruments"
ELSEWHERE = f"{UNFAMILIAR}, though units and wiring seem right: another condition, or probes that have moved?"
BY_ELIMINATION = (STILL_WATER, STEADY, ELSEWHERE)

# Settling times of samples that it takes to name a cause. Each is just under a time at which the reporter looks.
FOR_GROSS = 0.45
FOR_SUBTLE = 1.4
FOR_ELSEWHERE = 2.4
FEWEST_FRAMES = 4

DRAWS_A_SETTLING_TIME = 4  # independent frames
LEAD = 4.0  # in log-likelihood, over every other hypothesis
LEAD_ON_UNCHANGED = 12.0  # the best of so many hypotheses gains something by chance
MOST_DISTANCE = 4.0  # of mended readings
MOST_RESIDUAL = 1.3  # of a mended channel
MOST_SHIFT = 0.5  # of the means; more is not the training flow
MOVED = 0.3  # of most means, over a long excerpt: more than their own wandering
OTHER_PACE = 0.25  # its logarithm, from which a speed or the instruments are likelier than a place or a condition
FLOW_PACE = 0.4  # within this of the usual, in the logarithm, quiet signals are still the flow's
LEAST_LIVELINESS = 0.15  # of a mended channel: lifeless signals fit any flow
STILL = 0.15  # of the training flow's r.m.s. reading: water that is not driven
LIFELESS = 0.15  # of the training flow's fluctuation: a few times the probes' own noise
ODD_SIZE = 5.0  # a channel that fluctuates this many times more or less is at fault itself, in any condition


@dataclass(frozen=True)
class _Leader:
    """The likeliest hypothesis."""

    cause: str
    is_gross: bool
    is_miswiring: bool  # of units, signs or order
    is_delay: bool
    is_common_gain: bool  # a rival of all channels alike, which mends them
    lead: float  # over the next that is another cause or a rival
    lead_on_unchanged: float
    mends: bool

    @property
    def is_clear(self) -> bool:
        return bool(self.lead > LEAD and self.lead_on_unchanged > LEAD_ON_UNCHANGED)


@dataclass(frozen=True)
class Diagnosis:
    """Of one stretch of samples."""

    cause: str = ""  # a phrase, if one is clear
    is_open: bool = False  # a cause may yet become clear, so a vaguer one should wait
    pace: float | None = None  # as `SuspectFrames.pace`


def diagnose(manifest: Manifest, condition: Condition, t: Floats, values: Floats) -> Diagnosis:
    """Of the misfit in `values` `(time, sensing channel)`."""
    settle = manifest.memory.settle
    age = float(t[-1] - t[0]) / settle
    if age < FOR_GROSS or len(t) < FEWEST_FRAMES:
        return Diagnosis(is_open=True)
    values = np.where([channel.role is Role.INPUT for channel in manifest.sensing_channels], np.nan, values)
    excerpt = Excerpt(manifest, t, values)
    if not len(excerpt.columns):
        return Diagnosis(_without_flow(condition, values))
    frames = SuspectFrames(manifest, condition, excerpt)
    if len(frames.readings) < FEWEST_FRAMES:
        return Diagnosis()

    draws = min(DRAWS_A_SETTLING_TIME * age, FRAMES, len(frames.readings))
    leader = _leader(frames, list(hypotheses(frames, settle)), draws)
    if leader.cause and leader.mends:
        is_named = leader.is_clear and (leader.is_gross or age >= FOR_SUBTLE)
        is_open = not leader.is_delay and leader.lead_on_unchanged > LEAD
        return Diagnosis(leader.cause * is_named, is_open, frames.pace)
    if lifeless := _without_flow(condition, values[len(t) // 2 :]):
        # A flow in too large a unit is as quiet, but it keeps the flow's pace.
        has_lasted = age >= FOR_ELSEWHERE and bool(_without_flow(condition, values))
        is_flow = frames.pace is not None and abs(frames.pace) < FLOW_PACE
        is_noise = frames.is_noise(np.ones(len(frames.channels), bool))
        return Diagnosis(lifeless * (is_noise or (has_lasted and not is_flow)), is_open=True)
    is_miswired = leader.is_miswiring and leader.is_clear
    is_elsewhere = age >= FOR_ELSEWHERE and not leader.is_common_gain and not is_miswired and _is_elsewhere(frames)
    return Diagnosis(ELSEWHERE * is_elsewhere, is_miswired, frames.pace)


def _leader(frames: SuspectFrames, tried: list[Hypotheses], draws: float) -> _Leader:
    tried = [each for each in tried if each.causes]
    surprises = [draws * frames.surprise(each.readings, each.gains) + each.price for each in tried]
    unchanged = draws * frames.surprise(frames.readings, np.ones(len(frames.channels)))
    family = int(np.argmin([each.min() for each in surprises]))
    best = tried[family]
    index = int(surprises[family].argmin())
    least = surprises[family][index]

    is_same_cause = np.array([best.is_graded and bool(cause) for cause in best.causes])
    is_same_cause[index] = True
    surprises[family] = surprises[family][~is_same_cause]
    mended = frames.plausibility(best.readings[index])
    mends = _is_mended(mended, best.changed[index]) and not (best.is_gross and frames.is_noise(best.changed[index]))
    return _Leader(
        cause=best.causes[index],
        is_gross=best.is_gross,
        lead=np.concatenate(surprises).min() - least,
        lead_on_unchanged=float(unchanged - least),
        is_miswiring=bool(best.causes[index]) and not best.is_graded,
        is_delay=best.is_graded and not best.changed[index].all(),
        is_common_gain=mends and bool(best.changed[index].all()),
        mends=mends,
    )


def _is_mended(mended: Plausibility, changed: Bools) -> bool:
    is_lively = np.median(mended.liveliness[changed]) > LEAST_LIVELINESS
    agrees = mended.misfit < 1 and mended.residuals[changed].mean() < MOST_RESIDUAL
    is_centred = not changed.all() or mended.shift < MOST_SHIFT
    return bool(is_lively and agrees and is_centred and mended.distance < MOST_DISTANCE)


def _is_elsewhere(frames: SuspectFrames) -> bool:
    """Whether the means have moved, as they do not for a fault of timing, and no channel is of another size."""
    liveliness = frames.plausibility(frames.readings).liveliness
    is_of_usual_size = ((liveliness > 1 / ODD_SIZE) & (liveliness < ODD_SIZE)).all()
    has_other_pace = abs(frames.pace or 0) > OTHER_PACE
    return bool(is_of_usual_size and not has_other_pace and frames.usual_shift() > MOVED)


def _without_flow(condition: Condition, values: Floats) -> str:
    """The cause of values that do not fluctuate; "" if they do."""
    alive = np.isfinite(values).any(0)
    received = values[:, alive].astype(np.float64)
    usual_variance = np.square(condition.inputs.deviation[alive]).sum()
    if not alive.any() or np.nanvar(received, 0).sum() > LIFELESS**2 * usual_variance:
        return ""
    usual_square = np.square(condition.inputs.centre[alive]).sum() + usual_variance
    return STILL_WATER if np.nanmean(np.square(received), 0).sum() < STILL**2 * usual_square else STEADY
