"""What the probes read while the PIV ran."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.trail import read_at
from flumecast.model.sensing import ChannelReader, channel_noise
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.response import respond

MOST_INPUTS = 768  # channels times lags: imputing more would not keep up with the feed
LEAST_BRIDGE = 1.6  # steps: enough for jitter, too little for a lost sample
INPUT_NOISE = 0.005  # of its range, so that a model which learnt smooth commands is not thrown by a step
PRESENT = np.zeros(1)  # the lags of a method without history


@dataclass(frozen=True)
class Signals:
    """Samples on the frames' clock."""

    t: Floats  # (sample,)
    values: Floats  # (sample, channel) float64, NaN where missing
    step: float  # the usual time between samples
    noise: Floats | float = 0  # what each live probe will add, which `values` do not yet hold
    variants: tuple[Floats, ...] = ()  # what the probes may read instead, where their mounting is in doubt
    known: tuple[int, ...] = ()  # the channels that are known inputs, and not probes
    planned: float = 0  # how far ahead those are known, and so are read

    @property
    def sensed(self) -> Self:
        """Without the known inputs."""
        if not self.known:
            return self
        return self.of_channels([column for column in range(self.values.shape[1]) if column not in self.known])

    @property
    def typical_noise(self) -> float:
        """The probes' median."""
        return float(np.median(self.sensed.noise))

    def __getitem__(self, rows: slice) -> Self:
        return replace(
            self, t=self.t[rows], values=self.values[rows], variants=tuple(each[rows] for each in self.variants)
        )

    def of_channels(self, columns: Sequence[int]) -> Self:
        """Those alone."""
        noise = np.broadcast_to(self.noise, self.values.shape[1])[list(columns)]
        known = tuple(place for place, column in enumerate(columns) if column in self.known)
        return replace(self, values=self.values[:, list(columns)], noise=noise, known=known)

    def with_inputs(self, values: Floats, ranges: Floats, planned: float) -> Self:
        """With more channels, which are known: `values` `(sample, input)`, within `ranges` `(input, 2)`."""
        count = self.values.shape[1]
        noise = np.concatenate((np.broadcast_to(self.noise, count), INPUT_NOISE * np.ptp(ranges, axis=1)))
        known = tuple(range(count, len(noise)))
        return replace(self, values=np.hstack((self.values, values)), noise=noise, known=known, planned=planned)

    def until(self, end: float) -> Self:
        """Up to the sample nearest to `end`."""
        return self[: self.t.searchsorted(end + 0.5 * self.step)]

    def at(self, times: Floats, lags: Floats = PRESENT) -> Floats:
        """The values those `lags` before each of `times`, `(time, lag * channel)`; NaN where unknown."""
        windows, _ = read_at(self.t, self.values, times[:, None] - lags, LEAST_BRIDGE * self.step, RULES)
        if self.planned and self.known:
            ahead = replace(self.of_channels(self.known), planned=0).at(times + self.planned, lags)
            windows[..., self.known] = ahead.reshape(*windows.shape[:2], -1)
        return windows.reshape(len(times), -1)

    def noisy(self, seed: int) -> Floats:
        """The values as the live probes would give them."""
        return self.values + self.noise * np.random.default_rng(seed).standard_normal(self.values.shape)


def cut_signals(flow: Flow, channels: Sequence[Channel], noise: float) -> Signals:
    """Instruments simulated by reading the PIV frames. `noise` is that of those which state none."""
    reader = ChannelReader(flow.geometry, channels, flow.fluid)
    readings = reader.read(flow.snapshots.columns(range(len(flow.times)), reader.cells))
    step = flow.timescale.step
    return Signals(flow.times, respond(flow.times, readings, channels, step), step, channel_noise(channels, noise))
