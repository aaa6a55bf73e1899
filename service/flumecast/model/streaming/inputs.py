"""From rescaled samples to the estimator's inputs: screened, with their history, and complete."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.estimates import Health
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import Trail, read_at
from flumecast.model.inference.traits import frame_widening
from flumecast.model.streaming.commands import Commands
from flumecast.model.streaming.free_stream import Rescaled, Rescaler
from flumecast.model.streaming.parameter import ParameterVerdict, ParameterWatch
from flumecast.model.streaming.recognition import Recogniser, under_each_condition
from flumecast.model.trust.agreement import Agreement
from flumecast.model.trust.averages import frame_terms
from flumecast.model.trust.rig import RigVerdict, RigWatch, frame_sums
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
    strays: Bools | None = None  # (frame, command), those outside their training range; then any parameter
    widening: Floats | None = None  # (frame,), the error that such a window gives, over the usual
    rig: RigVerdict | None = None
    parameter: ParameterVerdict | None = None


class InputBuilder:
    """Holds the recent samples of one run."""

    def __init__(
        self,
        manifest: Manifest,
        conditions: Sequence[Condition],
        rescaler: Rescaler,
        commands: Commands | None,
        parameter: ParameterWatch | None,
    ) -> None:
        memory = manifest.memory
        self._commands = commands
        self._parameter = parameter
        self._rescaler = rescaler
        self._conditions = conditions
        self._memory = memory
        self._rules = manifest.rules
        self._n_channels = len(conditions[0].inputs.centre)
        self._is_command = np.zeros(self._n_channels, bool)
        if commands:
            self._is_command[commands.columns] = True
        self._longest_interval = max(memory.bridge, memory.settle / self._rules.samples_a_window)
        self._screen = Screen(manifest, conditions) if manifest.screen else None
        span = memory.lags[-1] / self._rules.slowest + memory.bridge
        self._trail = Trail((self._n_channels,), span, 1 / manifest.rate)
        self._recogniser = Recogniser(manifest, conditions)
        self._agreement = Agreement(manifest, conditions)
        self._finds_spikes = manifest.screen and any(condition.spikes for condition in conditions)
        self._has_traits = all(condition.frame_errors for condition in conditions)
        signs = [condition.rig_signs for condition in conditions if condition.rig_signs]
        self._watch = RigWatch(manifest, signs) if len(signs) == len(conditions) else None

    @property
    def calm(self) -> bool:
        """Whether no channel has been suspected yet."""
        return self._agreement.calm

    def build(
        self, t: Floats, intervals: Floats, samples: Rescaled, plan: Floats | None, given: Floats | None
    ) -> tuple[Inputs, Floats]:
        """The inputs of the next frames, and each one's misfit. `given` is the parameter, if a channel has it."""
        weight = np.minimum(intervals, self._longest_interval) / self._memory.settle
        inputs = self._with_history(t, weight, samples, plan, given)
        if self._has_traits:
            self._read_traits(t, weight, samples, inputs)
        misfit, suspects = self._compare_channels(t, weight, inputs)
        if suspects is not None:
            if self._screen:
                self._set_aside(inputs, suspects)
            else:
                misfit[suspects.any(1)] += 1  # the faulty channel stays in use, so the frame is out of range
        return inputs, misfit

    def _with_history(
        self, t: Floats, weight: Floats, samples: Rescaled, plan: Floats | None, given: Floats | None
    ) -> Inputs:
        health = self._screen.health(t, samples.values) if self._screen else missing(samples.values)
        if self._commands:
            health[:, self._commands.columns] = missing(samples.values[:, self._commands.columns])
        self._trail.extend(t, np.where(health, np.nan, samples.values))
        windows, covered = self._windows(t, samples.lags)
        if self._commands and plan is not None:
            self._commands.follow_plan(windows, t, self._trail, plan)
        strays = self._commands.strays(windows) if self._commands else None
        readings = windows.reshape(len(t), -1)
        absent = np.isnan(readings)
        parameter = self._parameter.judge(t, weight, windows[:, 0], given) if self._parameter else None
        settled = parameter.condition if parameter else None
        condition, standardised, added_variance = self._recogniser.recognise(t, readings, absent, settled)
        if parameter:
            strays = parameter.strays[:, None] if strays is None else np.column_stack((strays, parameter.strays))
        inputs = Inputs(
            readings=readings,
            absent=absent,
            standardised=standardised,
            added_variance=added_variance,
            condition=condition,
            health=health,
            covered=covered,
            strays=strays,
            parameter=parameter,
        )
        self._despike(inputs)
        return inputs

    def _windows(self, t: Floats, lags: Floats) -> tuple[Floats, Bools]:
        return read_at(self._trail.times, self._trail.rows, t[:, None] - lags, self._memory.bridge, self._rules)

    def _despike(self, inputs: Inputs) -> None:
        if not self._finds_spikes:
            return
        exempt = inputs.absent | self._at_every_lag(self._is_command) if self._commands else inputs.absent
        (spikes,) = under_each_condition(self._conditions, inputs.condition, _spikes, inputs.standardised, exempt)
        if spikes.any():
            inputs.health[spikes[:, : self._n_channels]] = Health.SPIKE
            inputs.absent |= spikes
            self._impute(inputs)

    def _read_traits(self, t: Floats, weight: Floats, samples: Rescaled, inputs: Inputs) -> None:
        """The frames' widening, and the verdict on the rig, whose speed is then followed."""
        present = 1 - inputs.absent.mean(1, keepdims=True) if inputs.absent.any() else np.ones((len(t), 1))
        inputs.widening, sums = self._traits(inputs, present)
        if not self._watch:
            return
        counts = present[:, 0] >= 1 - self._rules.most_imputed
        inputs.rig = self._watch.judge(t, inputs.condition, sums, weight * counts)
        if inputs.rig and (inputs.rig.speed != 1).any():
            self._follow(t, samples, inputs, inputs.rig.speed[:, None])
            inputs.widening, _ = self._traits(inputs, 1 - inputs.absent.mean(1, keepdims=True))

    def _traits(self, inputs: Inputs, present: Floats) -> tuple[Floats, Floats]:
        work = partial(_widening_and_sums, is_watched=self._watch is not None)
        return under_each_condition(self._conditions, inputs.condition, work, inputs.standardised, present)

    def _follow(self, t: Floats, samples: Rescaled, inputs: Inputs, speed: Floats) -> None:
        """Read the windows again, as they would be at the training speed."""
        windows, inputs.covered = self._windows(t, samples.lags / speed)
        inputs.readings = self._rescaler.at_training_speed(windows, speed[..., None]).reshape(len(t), -1)
        inputs.absent = np.isnan(inputs.readings)
        inputs.health *= inputs.absent[:, : self._n_channels]  # spikes that the windows showed are looked for again
        self._impute(inputs)
        self._despike(inputs)

    def _compare_channels(self, t: Floats, weight: Floats, inputs: Inputs) -> tuple[Floats, Ints | None]:
        def terms_without(rows: Ints, channels: Bools) -> Floats:
            absent = inputs.absent[rows] | self._at_every_lag(channels)
            standardised, _ = self._standardise(inputs.condition[rows], inputs.readings[rows], absent)
            return self._terms(inputs.condition[rows], standardised, absent, weight[rows])

        terms = self._terms(inputs.condition, inputs.standardised, inputs.absent, weight)
        return self._agreement.judge(t, inputs.condition, terms, terms_without)

    def _set_aside(self, inputs: Inputs, suspects: Ints) -> None:
        inputs.health = np.where(suspects > 0, suspects, inputs.health)
        inputs.absent |= self._at_every_lag(suspects > 0)
        self._impute(inputs)

    def _impute(self, inputs: Inputs) -> None:
        inputs.standardised, inputs.added_variance = self._standardise(inputs.condition, inputs.readings, inputs.absent)

    def _terms(self, condition: Ints, standardised: Floats, absent: Bools, weight: Floats) -> Floats:
        residual, blame = under_each_condition(self._conditions, condition, _residuals, standardised)
        newest = slice(self._n_channels)
        judged = ~(absent[:, newest] | self._is_command)
        return frame_terms(standardised[:, newest], residual, blame, judged, weight, self._rules)

    def _standardise(self, condition: Ints, readings: Floats, absent: Bools) -> tuple[Floats, Floats]:
        return under_each_condition(self._conditions, condition, Condition.standardise, readings, absent)

    def _at_every_lag(self, channels: Bools) -> Bools:
        return np.tile(channels, len(self._memory.lags))


def _residuals(condition: Condition, standardised: Floats) -> tuple[Floats, Floats]:
    return condition.residuals(standardised)


def _spikes(condition: Condition, standardised: Floats, absent: Bools) -> tuple[Bools]:
    found = condition.spikes(standardised, absent) if condition.spikes else None
    return (np.zeros(absent.shape, bool) if found is None else found,)


def _widening_and_sums(
    condition: Condition, standardised: Floats, present: Floats, is_watched: bool
) -> tuple[Floats, Floats]:
    """The rig is not watched if any condition lacks its signs."""
    assert condition.traits
    assert condition.frame_errors
    traits = condition.traits(standardised, np.maximum(present, 1 / standardised.shape[1]))
    signs = condition.rig_signs if is_watched else None
    sums = frame_sums(traits, signs, len(condition.inputs.centre)) if signs else present
    return frame_widening(traits, condition.frame_errors) ** present[:, 0], sums
