"""Samples to coefficients, as they arrive. However the samples are cut into pushes, the frames are the same."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.estimates import Estimates, Event, Health, Status
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import RunningSum, Trail, read_at
from flumecast.model.trust.agreement import SAMPLES_A_WINDOW, Agreement, terms
from flumecast.model.trust.events import Reporter
from flumecast.model.trust.screening import MOST_STEPS, PREDECESSORS, Screen

T = TypeVar("T")
SLOWEST, FASTEST = 0.25, 4.0  # free-stream speeds, over the training speed, that can be rescaled
RECOGNITION = 8  # settling times: neighbouring conditions of a chaotic flow look alike for periods on end
INPUTS_A_STEP, VALUES_A_STEP = 1 << 17, 1 << 14  # so that a step stays in the cache
THREADED_FROM = 1 << 18  # multiplications, below which BLAS stays on one thread by itself
LARGEST_VALUE = float(np.finfo(np.float32).max)


def window_of(manifest: Manifest, suspects: int) -> float:
    """How far back a frame can depend on samples: the sum over the stages, each of which reads the one before."""
    memory = manifest.memory
    averages = 1 + suspects + RECOGNITION * (len(manifest.conditions) > 1) + (manifest.freestream is not None)
    lags = memory.lags[-1] / (SLOWEST if manifest.freestream else 1) + memory.bridge
    return averages * memory.settle + lags + max(2 * memory.stuck, PREDECESSORS * MOST_STEPS / manifest.rate)


def checked(samples: ArrayLike, channels: int) -> Floats:
    """`samples` as `(time, channel)`, rounded to the float32 that the wire and the record hold."""
    try:
        values = np.asarray(samples, np.float64)
    except (TypeError, ValueError) as error:
        raise FlumecastError(f"Samples must be numbers, with NaN for a missing one: {error}.") from None
    if values.ndim != 2 or values.shape[1] != channels:
        raise FlumecastError(f"Samples have shape {values.shape}; this model needs (time, {channels}).")
    if (np.abs(values) > LARGEST_VALUE).any():
        row, column = np.argwhere(np.abs(values) > LARGEST_VALUE)[0]
        raise FlumecastError(f"Sample {row}, channel {column} is infinite in float32. Use NaN for a missing value.")
    return values.astype(np.float32).astype(np.float64)


@dataclass(frozen=True, slots=True)
class _Screened:
    """Samples made ready for the estimator, one row a frame."""

    t: Floats
    intervals: Floats
    values: Floats  # at the training speed
    speed: Floats
    speed_health: Ints | None
    health: Ints
    covered: Bools
    absent: Bools
    condition: Ints
    inputs: Floats
    lost: Floats
    misfit: Floats


class Stream:
    """The state of one run. Not thread-safe."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition], report: bool = True) -> None:
        self._manifest, self._conditions, memory = manifest, conditions, manifest.memory
        self._channels, self._lags, self._last = manifest.n_probing, np.array(memory.lags), -np.inf
        self._inputs = self._channels * len(self._lags)
        self._screen = Screen([condition.statistics for condition in conditions], memory, 1 / manifest.rate)
        self._agreement = Agreement(conditions, memory.settle)
        self._trail = Trail((self._channels,), memory.lags[-1] / SLOWEST + memory.bridge)
        self._surprise = RunningSum((len(conditions),), RECOGNITION * memory.settle)
        self._speed = RunningSum((2,), memory.settle)
        self._powers = np.array([channel.speed_power for channel in manifest.channels[: self._channels]])
        self._reporter = Reporter(manifest, conditions) if report else None
        self._blas = _blas()

    @property
    def calm(self) -> bool:
        """No channel has been suspected yet, so `Model.calm_window` of earlier samples was enough."""
        return self._agreement.calm

    def push(self, samples: ArrayLike, t: ArrayLike) -> Estimates:
        """One frame for each of `samples` `(time, channel)`, taken at ascending times `t`."""
        return Estimates.join(self._take(samples, t, self._estimate))

    def prime(self, samples: ArrayLike, t: ArrayLike) -> None:
        """As `push`, for earlier samples whose frames and events are not wanted."""
        self._take(samples, t, lambda _: None)

    def events(self) -> list[Event]:
        """What has changed since the last call."""
        return self._reporter.drain() if self._reporter else []

    def _take(self, samples: ArrayLike, t: ArrayLike, finish: Callable[[_Screened], T]) -> list[T]:
        values, times = checked(samples, len(self._manifest.channels)), np.array(t, np.float64)
        if times.shape != values.shape[:1] or not len(times):
            raise FlumecastError(f"There are {len(values)} samples and t has shape {times.shape}; give one time each.")
        intervals = times - np.concatenate(((self._last,), times[:-1]))
        if not (intervals.min() > 0 and times[-1] < np.inf):
            row = int(np.argmin((intervals > 0) & np.isfinite(times)))
            raise FlumecastError(f"t must be finite and increase, but sample {row} has t = {times[row]:.15g}.")
        self._last, step = times[-1], max(1, min(INPUTS_A_STEP // self._inputs, VALUES_A_STEP // self._channels))
        # A threaded BLAS stalls for milliseconds when the cores are busy.
        with self._blas.limit(limits=1) if len(times) * self._inputs**2 > THREADED_FROM else nullcontext():
            cuts = (slice(start, start + step) for start in range(0, len(times), step))
            return [finish(self._screened(times[cut], values[cut], intervals[cut])) for cut in cuts]

    def _screened(self, t: Floats, values: Floats, intervals: Floats) -> _Screened:
        manifest, memory = self._manifest, self._manifest.memory
        speed: Floats = np.ones(len(t))
        lags, speed_health = self._lags, None
        if manifest.freestream:
            speed, speed_health = self._free_stream(t, values[:, -1] / manifest.freestream)
            values, lags = values[:, :-1] / speed[:, None] ** self._powers, lags / speed[:, None]
        health = self._screen.health(t, values) if manifest.screen else np.isnan(values).view(np.uint8)
        self._trail.extend(t, np.where(health, np.nan, values))
        readings, covered = read_at(self._trail.times, self._trail.rows, t[:, None] - lags, memory.bridge)
        readings = readings.reshape(len(t), -1)
        absent = np.isnan(readings)
        condition, inputs, lost = self._recognise(t, readings, absent)
        weight = np.minimum(intervals, max(memory.bridge, memory.settle / SAMPLES_A_WINDOW)) / memory.settle

        def without(rows: Ints, channels: Bools) -> Floats:
            gone = absent[rows] | np.tile(channels, len(self._lags))
            filled, _ = self._each(condition[rows], Condition.standardise, readings[rows], gone)
            return self._terms(condition[rows], filled, gone, weight[rows])

        misfit, verdict = self._agreement.judge(t, condition, self._terms(condition, inputs, absent, weight), without)
        if verdict is not None and verdict.any():
            if manifest.screen:
                health = np.where(verdict > 0, verdict, health)
                absent |= np.tile(verdict > 0, len(self._lags))
                inputs, lost = self._each(condition, Condition.standardise, readings, absent)
            else:
                misfit[verdict.any(1)] += 1
        return _Screened(
            t, intervals, values, speed, speed_health, health, covered, absent, condition, inputs, lost, misfit
        )

    def _estimate(self, own: _Screened) -> Estimates:
        coefficients, variance = self._each(own.condition, Condition.estimate, own.inputs, own.absent, own.lost)
        status, health, lags = _status(own.health, own.misfit, own.speed_health), own.health, len(self._lags)
        history = (own.covered.sum(1) - 1) / (lags - 1) if lags > 1 else np.ones(len(own.t))
        scale, misfit, uncertainty, history = np.array(
            (own.speed, own.misfit, own.speed * np.sqrt(variance), history), "f4"
        )
        if own.speed_health is not None:
            health, coefficients = np.column_stack((health, own.speed_health)), coefficients * scale[:, None]
        estimates = Estimates(
            own.t, coefficients, own.condition, scale, status, health, misfit, uncertainty, history, own.absent
        )
        if self._reporter:
            self._reporter.observe(estimates, own.values, own.intervals)
        return estimates

    def _free_stream(self, t: Floats, ratio: Floats) -> tuple[Floats, Ints]:
        """The recent mean speed over the training speed, and the health of the channel that reads it."""
        usable = (ratio >= SLOWEST) & (ratio <= FASTEST)
        total, count = self._speed.add(t, np.column_stack((np.where(usable, ratio, 0), usable))).T
        health = np.where(usable, Health.OK, np.where(np.isnan(ratio), Health.MISSING, Health.SPIKE))
        return np.where(count > 0.5, total / np.maximum(count, 1), 1), health.astype(np.uint8)

    def _recognise(self, t: Floats, readings: Floats, absent: Bools) -> tuple[Ints, Floats, Floats]:
        """The likeliest condition of late, and the inputs and loss under it."""
        tried = [condition.standardise(readings, absent) for condition in self._conditions]
        if len(tried) == 1:
            return np.zeros(len(t), np.uint8), *tried[0]
        surprise = [c.surprise(inputs, absent) for c, (inputs, _) in zip(self._conditions, tried, strict=True)]
        best = self._surprise.add(t, np.column_stack(surprise)).round(6).argmin(1)
        inputs, lost = (np.stack(part)[best, np.arange(len(t))] for part in zip(*tried, strict=True))
        return best.astype(np.uint8), inputs, lost

    def _terms(self, condition: Ints, inputs: Floats, absent: Bools, weight: Floats) -> Floats:
        distance, blame = self._each(condition, lambda own, rows: own.gaussian.residuals(rows), inputs)
        return terms(inputs[:, : self._channels], (distance, blame), ~absent[:, : self._channels], weight)

    def _each(self, condition: Ints, method: Any, *columns: Floats | Bools) -> Sequence[Floats]:
        """`method` of each frame's own condition, on that frame's row of each column."""
        if len(self._conditions) == 1:
            results: Sequence[Floats] = method(self._conditions[0], *columns)
            return results
        parts = [method(self._conditions[c], *(a[condition == c] for a in columns)) for c in np.unique(condition)]
        order = condition.argsort(kind="stable").argsort()
        return [np.concatenate(part)[order] for part in zip(*parts, strict=True)]


def _status(health: Ints, misfit: Floats, speed_health: Ints | None) -> Ints:
    """Also raises `misfit` where too many channels are implausible at once for the probes to be at fault."""
    status = np.zeros(len(health), np.uint8)
    if speed_health is not None:
        status[speed_health > 0] = Status.DEGRADED
    if health.any():
        status[health.any(1)] = Status.DEGRADED
        status[health.all(1)] = Status.NO_DATA
        rejected, received = (health > Health.MISSING).sum(1), (health != Health.MISSING).sum(1)
        np.maximum(misfit, np.where(rejected > 1, 2 * rejected / np.maximum(received, 1), 0), out=misfit)
    status[misfit > 1] = Status.OUT_OF_RANGE
    return status


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
