"""The probes and the day, as a refit takes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast.model.instrument import Tolerance
from flumecast_offline.commissioning.finding.belief import MOUNTING
from flumecast_offline.commissioning.finding.finding import RigFinding
from flumecast_offline.commissioning.finding.unknowns import Quantity

VARIANTS = 20  # on which the networks practise


@dataclass(frozen=True)
class FoundRig:
    """The mean of the rigs that the log allows."""

    finding: RigFinding
    stated_delay: float  # which all the probes share
    speed: float
    noise_factors: Floats  # (channel,), over the noise in training
    rate: float

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """The sensing ones. They are now mounted, so they have no tolerance."""
        rig = self.finding.unknowns.rig(self.finding.expected, -self.stated_delay)
        return tuple(_mounted(channel, float(factor)) for channel, factor in zip(rig, self.noise_factors, strict=True))

    def variants(self) -> list[tuple[Channel, ...]]:
        """Other rigs that the log allows as well, in opposite pairs; none if no probe is in doubt."""
        unknowns = self.finding.unknowns
        if not self.finding.belief.sizes[unknowns.of_quantity(*MOUNTING)].any():
            return []
        is_varied = unknowns.of_quantity(*MOUNTING, Quantity.LAG)
        steps = is_varied * (self.finding.allowed()[: VARIANTS // 2] - self.finding.expected)
        varied = self.finding.expected + np.vstack((steps, -steps))
        return [unknowns.rig(vector, -self.stated_delay) for vector in varied]


def _mounted(channel: Channel, noise_factor: float) -> Channel:
    instrument = channel.instrument
    changed = {"tolerance": Tolerance(), "noise": instrument.noise and instrument.noise * noise_factor}
    return channel.model_copy(update={"instrument": instrument.model_copy(update=changed)})
