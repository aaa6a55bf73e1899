"""Whether a log's times can be right, by how fast its own signals change."""

from dataclasses import dataclass

import numpy as np

from flumecast.analysis.checking.log import SensedLog
from flumecast.model.trust.causes.excerpt import Excerpt, knows_its_pace
from flumecast.model.trust.causes.wording import rates_in_words

FAR = 3.0  # a rate so many times higher or lower than the model's is explained
IMPOSSIBLE = 10.0  # no speed that a model can follow changes the flow's pace so much
CHANGED = 0.5  # the mean square change, over that between unrelated samples, by which the pace is measured
CHANGES_A_SETTLING_TIME = 9  # a sine changes so much in a sixth of its period, and a settling time is 1.5 periods
FEWEST_SAMPLES = 8
MOST_SAMPLES = 20_000
STEPS_TRIED = 40


@dataclass(frozen=True)
class TimeUnitVerdict:
    """Both are "" for a log at about the model's rate."""

    fault: str = ""
    note: str = ""


def judge_time_unit(log: SensedLog) -> TimeUnitVerdict:
    """A genuinely slow log has unrelated samples, and a genuinely fast one needs many for each change."""
    manifest = log.manifest
    if len(log.t) < 2:
        return TimeUnitVerdict()
    interval = float(np.median(np.diff(log.t)))
    ratio = 1 / interval / manifest.rate
    is_too_slow = manifest.memory.has_history and interval > manifest.memory.bridge
    if 1 / FAR < ratio < FAR and not is_too_slow:
        return TimeUnitVerdict()
    rates = rates_in_words(manifest, interval)
    cost = " That is too slow for the model's memory; train with `probe_rate=` for this rate." if is_too_slow else ""
    steps = _steps_to_change(log)
    usual = manifest.memory.settle / CHANGES_A_SETTLING_TIME
    if steps is None:
        return TimeUnitVerdict(note=f"The log has {rates}. It is too short to show whether its times are right.{cost}")

    slowness = steps * interval / usual
    is_sluggish = ratio < 1 and steps > 1 and slowness > IMPOSSIBLE
    is_hasty = ratio > 1 and knows_its_pace(log.condition) and slowness < 1 / IMPOSSIBLE
    if is_sluggish or is_hasty:
        pace = "slowly" if is_sluggish else "quickly"
        return TimeUnitVerdict(
            fault=f"the log has {rates}, and by its times the flow changes far too {pace}: another time unit?"
        )
    if knows_its_pace(log.condition):
        return TimeUnitVerdict(note=f"The log has {rates}. Its signals change as they would at that rate.{cost}")
    return TimeUnitVerdict(note=f"The log has {rates}. The model knows no period, so make sure of the log's time unit.")


def _steps_to_change(log: SensedLog) -> int | None:
    """The samples over which the signals change by half as much as they can; None if the log does not show it."""
    excerpt = Excerpt(log.manifest, log.t[:MOST_SAMPLES], log.fluctuating[:MOST_SAMPLES])
    values = excerpt.values
    if len(values) < FEWEST_SAMPLES or not len(excerpt.columns):
        return None
    variance = values.var(0)
    if excerpt.duration < log.manifest.memory.settle:  # it may have seen only part of a swing
        variance = np.maximum(variance, log.condition.inputs.deviation[excerpt.columns] ** 2)
    for steps in np.unique(np.geomspace(1, len(values) // 2, STEPS_TRIED).astype(int)):
        changes = np.square(values[steps:] - values[:-steps]).mean(0)
        if np.mean(changes > 2 * CHANGED * variance) >= 0.5:
            return int(steps)
    return None
