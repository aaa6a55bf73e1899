"""Samples to coefficients, as they arrive. However the samples are cut into pushes, the frames are the same."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from flumecast.model.agreement import MOST_SUSPECTS, Agreement, terms
from flumecast.model.arrays import Bools, Floats, Ints
from flumecast.model.condition import Condition
from flumecast.model.errors import FlumecastError
from flumecast.model.estimates import Estimates, Event, Health, Status
from flumecast.model.events import Reporter
from flumecast.model.manifest import Manifest
from flumecast.model.screening import MOST_STEPS, PREDECESSORS, Screen
from flumecast.model.trail import RunningSum, Trail, read_at

SLOWEST, FASTEST = 0.25, 4.0  # free-stream speeds, over the training speed, that can be rescaled
RECOGNITION = 3  # settling times: neighbouring conditions of a chaotic flow look alike for periods on end
INPUTS_A_STEP = 1 << 19
THREADED_FROM = 1 << 18  # multiplications, below which BLAS stays on one thread by itself
LARGEST_VALUE = float(np.finfo(np.float32).max)


def window_of(manifest: Manifest) -> float:
    """How far back a frame can depend on samples: the sum over the stages, each of which reads the one before."""
    memory = manifest.memory
    averages = 1 + MOST_SUSPECTS + RECOGNITION * (len(manifest.conditions) > 1) + (manifest.freestream is not None)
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


class Stream:
    """The state of one run. Not thread-safe."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition], report: bool = True) -> None:
        self._manifest, self._conditions, memory = manifest, conditions, manifest.memory
        statistics = [condition.statistics for condition in conditions]
        self._channels, self._lags, self._last = manifest.n_probing, np.array(memory.lags), -np.inf
        self._inputs = self._channels * len(self._lags)
        self._screen, self._agreement = (
            Screen(statistics, memory, 1 / manifest.rate),
            Agreement(conditions, memory.settle),
        )
        self._trail = Trail((self._channels,), memory.lags[-1] / SLOWEST + memory.bridge)
        self._surprise, self._speed = (
            RunningSum((len(conditions),), RECOGNITION * memory.settle),
            RunningSum((2,), memory.settle),
        )
        self._powers = np.array([channel.speed_power for channel in manifest.channels[: self._channels]])
        self._reporter = Reporter(manifest, conditions) if report else None

    def push(self, samples: ArrayLike, t: ArrayLike) -> Estimates:
        """One frame for each of `samples` `(time, channel)`, taken at ascending times `t`."""
        values, times = checked(samples, len(self._manifest.channels)), np.array(t, np.float64)
        if times.shape != values.shape[:1] or not len(times):
            raise FlumecastError(f"There are {len(values)} samples and t has shape {times.shape}; give one time each.")
        intervals = times - np.concatenate(((self._last,), times[:-1]))
        if not (intervals.min() > 0 and times[-1] < np.inf):
            row = int(np.argmin((intervals > 0) & np.isfinite(times)))
            raise FlumecastError(f"t must be finite and increase, but sample {row} has t = {times[row]:.15g}.")
        self._last, step = times[-1], max(1, INPUTS_A_STEP // self._inputs)
        # A threaded BLAS stalls for milliseconds when the cores are busy.
        with _blas().limit(limits=1) if len(times) * self._inputs**2 > THREADED_FROM else nullcontext():
            cuts = (slice(start, start + step) for start in range(0, len(times), step))
            return Estimates.join([self._advance(times[cut], values[cut], intervals[cut]) for cut in cuts])

    def events(self) -> list[Event]:
        """What has changed since the last call."""
        return self._reporter.drain() if self._reporter else []

    def _advance(self, t: Floats, values: Floats, intervals: Floats) -> Estimates:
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

        weight = np.minimum(intervals, memory.bridge) / memory.settle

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
        coefficients, variance = self._each(condition, Condition.estimate, inputs, absent, lost)

        status = _status(health, misfit, speed_health)
        if speed_health is not None:
            health, coefficients = np.column_stack((health, speed_health)), coefficients * speed[:, None].astype("f4")
        history = (covered.sum(1) - 1) / (len(self._lags) - 1) if len(self._lags) > 1 else np.ones(len(t))
        figures = np.array((speed, misfit, speed * np.sqrt(variance), history), np.float32)
        estimates = Estimates(t, coefficients, condition, figures[0], status, health, *figures[1:], absent=absent)  # type: ignore[misc]
        if self._reporter:
            self._reporter.observe(estimates, values, intervals)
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
