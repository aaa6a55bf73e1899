"""Brings samples to the training speed: by what a free-stream channel reads, or by a speed that is followed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Role
from flumecast.model.estimates import Health
from flumecast.model.inference.trail import RunningSum


@dataclass(frozen=True, slots=True)
class Rescaled:
    """Samples as they would be at the training speed."""

    values: Floats  # (sample, sensing channel)
    lags: Floats  # how long ago to read them: (lag,), or (sample, lag) if that changes with the speed
    speed: Floats  # (sample,), over the training speed
    speed_health: Ints | None  # (sample,); None without a free-stream channel


class Rescaler:
    """Follows the free stream's mean over the settling time. Without such a channel it changes nothing."""

    def __init__(self, manifest: Manifest) -> None:
        self._training_speed = manifest.freestream
        self._rules = manifest.rules
        self._lags = np.array(manifest.memory.lags)
        self._manifest = manifest
        if manifest.freestream is None:
            return  # each `reconstruct` makes a stream, and going through 500 channels takes as long as a frame
        self._speed_columns = manifest.columns(Role.FREE_STREAM)
        self._sensing_columns = np.array(manifest.sensing_columns)
        self._sums = RunningSum((2,), manifest.memory.settle, 1 / manifest.rate)

    def rescale(self, t: Floats, samples: Floats) -> Rescaled:
        """`samples` `(sample, channel)` follow those of the last call."""
        if self._training_speed is None:
            return Rescaled(samples, self._lags, np.ones(len(t)), None)
        (column,) = self._speed_columns
        ratio = samples[:, column] / self._training_speed
        usable = (ratio >= self._rules.slowest) & (ratio <= self._rules.fastest)
        total, count = self._sums.add(t, np.column_stack((np.where(usable, ratio, 0), usable))).T
        speed = np.where(count > 0.5, total / np.maximum(count, 1), 1)
        health = np.where(usable, Health.OK, np.where(np.isnan(ratio), Health.MISSING, Health.SPIKE))
        return Rescaled(
            values=self.at_training_speed(samples.take(self._sensing_columns, 1), speed[:, None]),
            lags=self._lags / speed[:, None],
            speed=speed,
            speed_health=health.astype(np.uint8),
        )

    def at_training_speed(self, values: Floats, speed: Floats) -> Floats:
        """`values` `(..., sensing channel)` of a flow `speed` times as fast. An instrument's offset does not grow."""
        offsets, powers = self._offsets_and_powers
        return np.asarray((values - offsets) / speed**powers + offsets)

    @cached_property
    def _offsets_and_powers(self) -> Floats:
        return np.array([(each.instrument.offset, each.speed_power) for each in self._manifest.sensing_channels]).T

    def all_health(self, rescaled: Rescaled, sensing_health: Ints) -> Ints:
        """The `Health` of every channel, in feed order."""
        if rescaled.speed_health is None:
            return sensing_health
        health = np.empty((len(sensing_health), len(self._sensing_columns) + 1), np.uint8)
        health[:, self._sensing_columns] = sensing_health
        health[:, self._speed_columns] = rescaled.speed_health[:, None]
        return health
