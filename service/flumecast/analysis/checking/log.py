"""A log as the tests of its statistics need it."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from flumecast.analysis.checking.comparison import ProbeComparer
from flumecast.arrays import Floats
from flumecast.model import Estimates, Health, Manifest, Model, Role
from flumecast.model.inference.condition import Condition
from flumecast.model.sensing import channel_noise
from flumecast.model.streaming.free_stream import Rescaler
from flumecast.model.trust.causes.excerpt import Excerpt

MOSTLY_NOISE = 0.5  # of a channel's variance in training: its fluctuation then says little of the flow
FEW_SPIKES = 0.2  # of a channel's values; more are a lasting fault, which the statistics must see


@dataclass(frozen=True)
class SensedLog:
    """The sensing channels in velocities, as they would be at the training speed if a channel reads today's."""

    manifest: Manifest
    condition: Condition  # the commonest
    condition_index: int
    t: Floats
    values: Floats  # (time, sensing channel)

    @classmethod
    def of(cls, model: Model, samples: Floats, frames: Estimates) -> Self:
        """From raw `samples` `(time, channel)` and the `frames` that the model made of them."""
        manifest = model.manifest
        index = int(np.bincount(frames.condition).argmax())
        is_spike = frames.health == Health.SPIKE
        is_spike &= is_spike.mean(0) < FEW_SPIKES
        values = np.where(is_spike, np.nan, model.runtime.laws.velocities(samples)).astype(np.float64)
        log = cls(manifest, model.runtime.conditions[index], index, frames.t, values[:, manifest.sensing_columns])
        if manifest.freestream:
            log = log.slowed(frames.scale.astype(np.float64))
        rows = frames.condition == index
        return replace(log, t=log.t[rows], values=log.values[rows])

    @property
    def duration(self) -> float:
        """From its first sample to its last."""
        return float(self.t[-1] - self.t[0])

    @property
    def noise_shares(self) -> Floats:
        """`(sensing channel,)`, the part of the training variance that was the probes' stated noise."""
        stated = self.manifest.provenance.get("noise")
        usual_noise = stated[self.condition_index] if isinstance(stated, list) else 0
        noises = channel_noise(self.manifest.sensing_channels, cast(float, usual_noise))
        return np.asarray(np.minimum(np.square(noises / self.condition.inputs.deviation), 1))

    @property
    def noiseless_loss(self) -> Floats:
        """`(sensing channel,)`, by how much its log r.m.s. falls if the probe is free of that noise."""
        return np.asarray(-np.log1p(-np.minimum(self.noise_shares, MOSTLY_NOISE)) / 2)

    @property
    def fluctuating(self) -> Floats:
        """`values`, NaN in the channels that hardly fluctuated in training."""
        variances = self.condition.inputs.covariance.diagonal()[: self.values.shape[1]]
        is_probe = [channel.role is not Role.INPUT for channel in self.manifest.sensing_channels]
        is_quiet = (self.noise_shares > MOSTLY_NOISE) | (variances < MOSTLY_NOISE)
        return np.where(is_quiet & is_probe, np.nan, self.values)

    def slowed(self, speed: Floats | float) -> Self:
        """As it would be at the training speed, if it was taken at `speed` times that: one number, or one a sample."""
        speeds = np.broadcast_to(speed, self.t.shape)
        # Samples that were close enough to interpolate stay so.
        memory = self.manifest.memory
        memory = memory.model_copy(update={"bridge": memory.bridge * float(np.median(speeds))})
        return replace(
            self.shrunk(speed),
            manifest=self.manifest.model_copy(update={"memory": memory}),
            t=np.cumsum(speeds * np.diff(self.t, prepend=self.t[0])),
        )

    def shrunk(self, speed: Floats | float) -> Self:
        """The same for the values alone."""
        return replace(self, values=Rescaler(self.manifest).at_training_speed(self.values, np.reshape(speed, (-1, 1))))

    def comparer(self) -> ProbeComparer:
        """Of its fluctuating channels."""
        excerpt = Excerpt(self.manifest, self.t, self.fluctuating, with_inputs=True)
        return ProbeComparer(self.manifest, self.condition.inputs, excerpt)
