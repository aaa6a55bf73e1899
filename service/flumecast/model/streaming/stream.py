"""The state of one run: samples in, estimates out, the same however the samples are cut."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Role
from flumecast.model.estimates import Doubt, Estimates, Event, Status
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.moments import CurveReader
from flumecast.model.samples.reading import Samples, timed_samples
from flumecast.model.sensing import Laws
from flumecast.model.streaming.commands import Commands
from flumecast.model.streaming.free_stream import Rescaler
from flumecast.model.streaming.inputs import InputBuilder, Inputs
from flumecast.model.streaming.parameter import ParameterWatch
from flumecast.model.streaming.recognition import under_each_condition
from flumecast.model.trust.events import Reporter
from flumecast.model.trust.screening import missing
from flumecast.model.trust.status import frame_status, rate_doubt, with_rejections

INPUTS_A_STEP = 1 << 17  # so that a step's windows stay in the cache
VALUES_A_STEP = 1 << 14  # and its running sums, of which each value has several
THREADED_FROM = 1 << 18  # multiplications, below which BLAS stays on one thread by itself


class Stream:
    """Live inference for one run, from `Model.stream`. Not thread-safe.

    >>> stream = model.stream()
    >>> field = model.decode(stream.push(samples[:1], t=[0.0]))
    """

    def __init__(
        self,
        manifest: Manifest,
        conditions: Sequence[Condition],
        laws: Laws,
        commands: Commands | None,
        curve: CurveReader | None,
        report: bool,
    ) -> None:
        self._manifest = manifest
        self._conditions = conditions
        self._laws = laws
        self._commands = commands
        self._rescaler = Rescaler(manifest)
        watch = ParameterWatch(manifest, curve) if curve else None
        self._builder = InputBuilder(manifest, conditions, self._rescaler, commands, watch)
        self._is_given_parameter = bool(curve and manifest.columns(Role.PARAMETER))
        self._output_powers = np.array([output.speed_power or 0 for output in manifest.fitted_outputs])
        self._reporter = Reporter(manifest, conditions) if report else None
        self._last_t = -np.inf
        self._n_inputs = len(conditions[0].inputs.covariance)
        n_channels = len(conditions[0].inputs.centre)
        self._step = max(1, min(INPUTS_A_STEP // self._n_inputs, VALUES_A_STEP // n_channels))
        self._blas = _blas()

    def __repr__(self) -> str:
        return f"<Stream at t = {self._last_t:g}>" if self._last_t > -np.inf else "<Stream with no samples yet>"

    @property
    def calm(self) -> bool:
        """Whether no channel has been suspected yet, so that the frames depend on a shorter window."""
        return self._builder.calm

    def push(self, samples: Samples, t: ArrayLike | None = None) -> Estimates:
        """One frame for each of `samples` `(time, channel)`, at ascending times `t` or those of a table."""
        return Estimates.join(self._in_steps(samples, t, self._estimate))

    def prime(self, samples: Samples, t: ArrayLike | None = None) -> None:
        """As `push`, for earlier samples whose frames and events are not wanted."""
        self._in_steps(samples, t, self._remember)

    def carry_on(self, latest: Event | None) -> None:
        """For a run that an earlier stream began: `events` then tells what has changed since its `latest`."""
        if latest and self._reporter:
            self._reporter.carry_on(latest)

    def events(self) -> list[Event]:
        """What has changed in the status, the channels or the condition since the last call."""
        return self._reporter.drain() if self._reporter else []

    def _in_steps[T](
        self, samples: Samples, t: ArrayLike | None, work: Callable[[Floats, Floats, Floats], T]
    ) -> list[T]:
        values, times = timed_samples(samples, t, self._manifest)
        if times is None or not len(times):
            raise FlumecastError("A stream takes one sample or more, each with its time: give `t=`.")
        intervals = times - np.concatenate(((self._last_t,), times[:-1]))
        if not (intervals.min() > 0 and times[-1] < np.inf):
            row = int(np.argmin((intervals > 0) & np.isfinite(times)))
            raise FlumecastError(f"t must be finite and increase, but sample {row} has t = {times[row]:.15g}.")
        self._last_t = times[-1]
        values = self._laws.velocities(values)
        steps = [slice(start, start + self._step) for start in range(0, len(times), self._step)]
        # A threaded BLAS stalls for milliseconds when the cores are busy.
        with self._blas.limit(limits=1) if len(times) * self._n_inputs**2 > THREADED_FROM else nullcontext():
            return [work(times[step], intervals[step], values[step]) for step in steps]

    def _split(self, samples: Floats) -> tuple[Floats, Floats | None, Floats | None]:
        """Into what is rescaled, any plan, and any parameter."""
        samples, plan = self._commands.split(samples) if self._commands else (samples, None)
        return (samples[:, :-1], plan, samples[:, -1]) if self._is_given_parameter else (samples, plan, None)

    def _remember(self, t: Floats, intervals: Floats, samples: Floats) -> None:
        samples, plan, given = self._split(samples)
        self._builder.build(t, intervals, self._rescaler.rescale(t, samples), plan, given)

    def _estimate(self, t: Floats, intervals: Floats, samples: Floats) -> Estimates:
        samples, plan, given = self._split(samples)
        rescaled = self._rescaler.rescale(t, samples)
        inputs, misfit = self._builder.build(t, intervals, rescaled, plan, given)
        coefficients, variance = under_each_condition(
            self._conditions,
            inputs.condition,
            Condition.estimate,
            inputs.standardised,
            inputs.absent,
            inputs.added_variance,
        )
        probe_health = np.delete(inputs.health, self._commands.columns, 1) if self._commands else inputs.health
        misfit = with_rejections(misfit, probe_health, self._manifest.rules)
        health = self._rescaler.all_health(rescaled, inputs.health)
        if given is not None:
            health = np.column_stack((health, missing(given)))
        if plan is not None:
            health = np.hstack((health, missing(plan)))
        earlier_lags = inputs.covered.shape[1] - 1
        history = (inputs.covered.sum(1) - 1) / earlier_lags if earlier_lags else np.ones(len(t))

        speed = rescaled.speed
        widening = np.ones(len(t)) if inputs.widening is None else inputs.widening
        speed_error = np.zeros(len(t), np.float32)
        doubt = rate_doubt(intervals, history, self._manifest)
        if rig := inputs.rig:
            speed = speed * rig.speed
            widening = np.sqrt(widening**2 + rig.added_variance)
            speed_error = rig.speed_error.astype(np.float32)
            doubt = np.where(doubt, doubt, rig.doubt)
        if inputs.parameter:
            widening = np.sqrt(widening**2 + inputs.parameter.added_variance / variance)
        variance = variance * widening**2
        if inputs.rig:
            variance += speed_error**2 * np.array([each.mean_square for each in self._conditions])[inputs.condition]
        if inputs.strays is not None:
            is_stray = inputs.strays.any(1)
            doubt[is_stray] = Doubt.INPUT
            misfit[is_stray] += 1 + self._manifest.rules.input_margin

        outputs, output_uncertainty = self._outputs(inputs, speed, widening, speed_error)
        if parameter := inputs.parameter:
            outputs = np.column_stack((outputs, parameter.value.astype(np.float32)))
            output_uncertainty = np.column_stack((output_uncertainty, parameter.deviation.astype(np.float32)))
        scale = speed.astype(np.float32)
        status = frame_status(misfit, health, probe_health, doubt)
        misfit[status == Status.NO_DATA] = np.nan  # nothing was there to fit
        estimates = Estimates(
            t=t,
            coefficients=coefficients * scale[:, None],
            condition=inputs.condition,
            scale=scale,
            status=status,
            health=health,
            misfit=misfit.astype(np.float32),
            uncertainty=(speed * np.sqrt(variance)).astype(np.float32),
            history=history.astype(np.float32),
            absent=inputs.absent,
            doubt=doubt,
            widening=widening.astype(np.float32),
            speed_error=speed_error,
            outputs=outputs,
            output_uncertainty=output_uncertainty,
        )
        if self._reporter:
            self._reporter.observe(estimates, rescaled.values, intervals, inputs.strays)
        return estimates

    def _outputs(self, inputs: Inputs, speed: Floats, widening: Floats, speed_error: Floats) -> tuple[Floats, Floats]:
        """At the day's speed, with the standard deviations of their errors."""
        if not len(self._output_powers):
            nothing = np.empty((len(speed), 0), np.float32)
            return nothing, nothing
        values, variance = under_each_condition(
            self._conditions, inputs.condition, Condition.estimate_outputs, inputs.standardised, inputs.absent
        )
        growth = speed[:, None] ** self._output_powers
        of_speed = speed_error[:, None] * self._output_powers * values
        deviation = np.hypot(np.sqrt(variance) * widening[:, None], of_speed)
        return (growth * values).astype(np.float32), (growth * deviation).astype(np.float32)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
