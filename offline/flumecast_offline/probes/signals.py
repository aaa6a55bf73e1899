"""What the probes read while the PIV ran, and the estimator's inputs made of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast.model.bundle.rules import RULES
from flumecast.model.channels import channel_weights
from flumecast.model.inference.trail import read_at
from flumecast_offline.flows.flow import Flow

MOST_INPUTS = 768  # channels times lags: imputing more would not keep up with the feed
LEAST_BRIDGE = 1.6  # steps: enough for jitter, too little for a lost sample
NETWORK_TOLERANCE = 0.35  # the largest share of imputed inputs that a network practises on
FEWEST_EXAMPLES = 6


@dataclass(frozen=True)
class Signals:
    """On the flow's clock. `noise` is what the live probes will add, which `values` do not yet hold."""

    t: Floats  # (sample,)
    values: Floats  # (sample, channel) float64, NaN where missing
    step: float
    noise: float

    def until(self, end: float) -> "Signals":
        count = self.t.searchsorted(end + 0.5 * self.step)
        return Signals(self.t[:count], self.values[:count], self.step, self.noise)

    def at(self, times: Floats, lags: Floats) -> Floats:
        """`(time, lag * channel)`."""
        return read_at(self.t, self.values, times[:, None] - lags, LEAST_BRIDGE * self.step, RULES)[0].reshape(
            len(times), -1
        )

    def noisy(self, seed: int) -> Floats:
        return self.values + self.noise * np.random.default_rng(seed).standard_normal(self.values.shape)


def cut_signals(flow: Flow, channels: Sequence[Channel], noise: float) -> Signals:
    """Probes simulated by reading the PIV frames."""
    cells, weights = channel_weights(flow.grid, channels, flow.fluid.ravel())
    needed, where = np.unique(cells, return_inverse=True)
    mixing = np.zeros((len(needed), len(channels)))
    np.add.at(mixing, (where.reshape(cells.shape), np.arange(len(channels))[:, None]), weights)
    return Signals(
        flow.times, flow.snapshots.columns(range(len(flow.times)), needed) @ mixing, flow.timescale.step, noise
    )


@dataclass(frozen=True)
class Examples:
    """The frames whose whole window of samples is known, with that window standardised."""

    signals: Signals
    lags: Floats
    frames: Ints  # (example,)
    times: Floats  # (example,), when the newest sample was taken
    inputs: Floats  # (example, lag * channel)
    centre: Floats  # (channel,)
    deviation: Floats  # (channel,)

    @classmethod
    def of(cls, signals: Signals, frame_times: Floats, lags: Floats, lead: float) -> "Examples":
        signals = signals.until(frame_times[-1])
        readings = signals.at(frame_times - lead, lags)
        frames = np.flatnonzero(~np.isnan(readings).any(1))
        if len(frames) < FEWEST_EXAMPLES:
            raise FlumecastError(
                f"Only {len(frames)} frames have probe samples from {lead + lags[-1]:g} before them; "
                f"training needs {FEWEST_EXAMPLES} or more."
            )
        present = readings[frames, : signals.values.shape[1]]
        centre, deviation = present.mean(0), np.hypot(present.std(0), signals.noise)
        deviation = np.where(deviation > 0, deviation, deviation.max() or 1)
        inputs = (readings[frames] - np.tile(centre, len(lags))) / np.tile(deviation, len(lags))
        return cls(signals, lags, frames, frame_times[frames] - lead, inputs, centre, deviation)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def noise(self) -> Floats:
        """Each input's noise, standardised."""
        return np.tile(self.signals.noise / self.deviation, len(self.lags))

    def inputs_at(self, times: Floats, stretch: float = 1) -> Floats:
        """Standardised windows ending at any `times`, NaN where unknown, with the lags longer by `stretch`."""
        readings = self.signals.at(times, self.lags * stretch)
        return (readings - np.tile(self.centre, len(self.lags))) / np.tile(self.deviation, len(self.lags))
