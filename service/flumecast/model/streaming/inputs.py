"""From rescaled samples to the estimator's inputs: screened, with their history, and complete."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import Trail, read_at
from flumecast.model.streaming.free_stream import Rescaled
from flumecast.model.streaming.recognition import Recogniser, under_each_condition
from flumecast.model.trust.agreement import Agreement
from flumecast.model.trust.averages import frame_terms
from flumecast.model.trust.screening import Screen, missing


@dataclass(slots=True, kw_only=True)
class Inputs:
    """One row a frame. Channels are the sensing ones."""

    readings: Floats  # (frame, input), NaN where the feed gave no usable value
    absent: Bools  # (frame, input), those that are imputed
    standardised: Floats  # (frame, input), complete
    added_variance: Floats  # (frame,), the mean square error that imputing adds
    condition: Ints  # (frame,)
    health: Ints  # (frame, channel)
    covered: Bools  # (frame, lag), whether the feed had a sample at that time


class InputBuilder:
    """Holds the recent samples of one run."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition]) -> None:
        memory = manifest.memory
        self._conditions = conditions
        self._memory = memory
        self._rules = manifest.rules
        self._n_channels = len(conditions[0].inputs.centre)
        self._longest_interval = max(memory.bridge, memory.settle / self._rules.samples_a_window)
        self._screen = Screen(manifest, conditions) if manifest.screen else None
        span = memory.lags[-1] / self._rules.slowest + memory.bridge
        self._trail = Trail((self._n_channels,), span, 1 / manifest.rate)
        self._recogniser = Recogniser(manifest, conditions)
        self._agreement = Agreement(manifest, conditions)

    @property
    def calm(self) -> bool:
        """Whether no channel has been suspected yet."""
        return self._agreement.calm

    def build(self, t: Floats, intervals: Floats, samples: Rescaled) -> tuple[Inputs, Floats]:
        """The inputs of the next frames, and each one's misfit."""
        inputs = self._with_history(t, samples)
        misfit, suspects = self._compare_channels(t, intervals, inputs)
        if suspects is not None:
            if self._screen:
                self._set_aside(inputs, suspects)
            else:
                misfit[suspects.any(1)] += 1  # the faulty channel stays in use, so the frame is out of range
        return inputs, misfit

    def _with_history(self, t: Floats, samples: Rescaled) -> Inputs:
        health = self._screen.health(t, samples.values) if self._screen else missing(samples.values)
        self._trail.extend(t, np.where(health, np.nan, samples.values))
        wanted = t[:, None] - samples.lags
        windows, covered = read_at(self._trail.times, self._trail.rows, wanted, self._memory.bridge, self._rules)
        readings = windows.reshape(len(t), -1)
        absent = np.isnan(readings)
        condition, standardised, added_variance = self._recogniser.recognise(t, readings, absent)
        return Inputs(
            readings=readings,
            absent=absent,
            standardised=standardised,
            added_variance=added_variance,
            condition=condition,
            health=health,
            covered=covered,
        )

    def _compare_channels(self, t: Floats, intervals: Floats, inputs: Inputs) -> tuple[Floats, Ints | None]:
        weight = np.minimum(intervals, self._longest_interval) / self._memory.settle

        def terms_without(rows: Ints, channels: Bools) -> Floats:
            absent = inputs.absent[rows] | self._at_every_lag(channels)
            standardised, _ = self._standardise(inputs.condition[rows], inputs.readings[rows], absent)
            return self._terms(inputs.condition[rows], standardised, absent, weight[rows])

        terms = self._terms(inputs.condition, inputs.standardised, inputs.absent, weight)
        return self._agreement.judge(t, inputs.condition, terms, terms_without)

    def _set_aside(self, inputs: Inputs, suspects: Ints) -> None:
        inputs.health = np.where(suspects > 0, suspects, inputs.health)
        inputs.absent |= self._at_every_lag(suspects > 0)
        inputs.standardised, inputs.added_variance = self._standardise(inputs.condition, inputs.readings, inputs.absent)

    def _terms(self, condition: Ints, standardised: Floats, absent: Bools, weight: Floats) -> Floats:
        residual, blame = under_each_condition(self._conditions, condition, _residuals, standardised)
        newest = slice(self._n_channels)
        return frame_terms(standardised[:, newest], residual, blame, ~absent[:, newest], weight, self._rules)

    def _standardise(self, condition: Ints, readings: Floats, absent: Bools) -> tuple[Floats, Floats]:
        return under_each_condition(self._conditions, condition, Condition.standardise, readings, absent)

    def _at_every_lag(self, channels: Bools) -> Bools:
        return np.tile(channels, len(self._memory.lags))


def _residuals(condition: Condition, standardised: Floats) -> tuple[Floats, Floats]:
    return condition.residuals(standardised)
