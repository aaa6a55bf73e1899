"""The examples of a paired recording, standardised with the help of the first one."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast_offline.bases.basis import Basis
from flumecast_offline.commissioning.finding.windows import ChannelScaling
from flumecast_offline.commissioning.pairing.requirements import FEWEST_FRAMES
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.fit import Problem, spread_rows
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.signals import Signals, cut_signals

MOST_LOG_WINDOWS = 6000  # for the statistics of the probes, which need no frames
LEAST_SPREAD = 0.3  # of a described probe's usual r.m.s.; with less, it reads only its noise


@dataclass(frozen=True)
class PairedProblem(Problem):
    """Its examples are standardised by `scaling`, which the few frames would estimate poorly."""

    scaling: ChannelScaling

    def of_log(self) -> Examples:
        """Windows all along the log, as though each had a frame."""
        times = self.signals.t[spread_rows(len(self.signals.t), MOST_LOG_WINDOWS)]
        examples = Examples.of(self.signals, times, self.lags, lead=0)
        examples = replace(examples, centre=self.scaling.centre, deviation=self.scaling.deviation)
        return replace(examples, inputs=examples.inputs_at(examples.times))

    def examples(self, basis: Basis, lead: float) -> Examples:
        whole = self.of_log()
        paired = super().examples(basis, lead)
        return replace(whole, frames=paired.frames, times=paired.times, inputs=whole.inputs_at(paired.times))


def real_scaling(model: Model, flow: Flow, signals: Signals) -> ChannelScaling:
    """The first recording's mean and r.m.s. of each channel, as the real instrument would read them.

    Its gain and offset come from the paired frames, in which the probe that was described is read too.
    """
    usual = model.runtime.conditions[0].inputs
    channels = model.manifest.sensing_channels
    if not all(channel.place for channel in channels):
        return ChannelScaling(usual.centre, usual.deviation)
    real = signals.at(flow.times)
    described = np.where(np.isnan(real), np.nan, cut_signals(flow, channels, 0).values)
    if np.isfinite(real).sum(0).min() < FEWEST_FRAMES:
        raise FlumecastError(f"Fewer than {FEWEST_FRAMES} of the paired frames have samples in the log.")
    gain = np.nanstd(real, 0) / np.maximum(np.nanstd(described, 0), LEAST_SPREAD * usual.deviation)
    return ChannelScaling(
        np.nanmean(real, 0) + gain * (usual.centre - np.nanmean(described, 0)), gain * usual.deviation
    )
