"""What a paired recording and its log must have."""

import numpy as np

from flumecast.errors import FlumecastError, listing
from flumecast.model import Model
from flumecast_offline.bases.basis import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.alignment import varies
from flumecast_offline.probes.signals import Signals

FEWEST_FRAMES = 30  # fewer could not be cross-validated
MOST_MEAN_SHIFT = 0.6  # of the r.m.s. fluctuation, between the two recordings' mean fields; more is another flow


def require_pairable(model: Model, flow: Flow, first: Basis, signals: Signals) -> None:
    """`first` is the model's basis, and `signals` are the log of the paired `flow`."""
    if len(flow.times) < FEWEST_FRAMES:
        raise FlumecastError(f"The paired recording has {len(flow.times)} frames; it needs {FEWEST_FRAMES} or more.")
    channels = model.manifest.sensing_channels
    if dead := [channel.name for channel, moves in zip(channels, varies(signals.values), strict=True) if not moves]:
        raise FlumecastError(f"The log has no changing values of {listing(dead)}. Pairing needs every channel working.")
    is_shared = flow.snapshots.fluid & (first.variance > 0)
    shift = np.sqrt(np.square(flow.pod.mean - first.mean)[is_shared].sum() / first.variance[is_shared].sum())
    if shift > MOST_MEAN_SHIFT:
        raise FlumecastError(
            f"The paired recording is not of the flow that {model.name} was trained on: their mean fields differ by "
            f"{shift:.2g} times the r.m.s. fluctuation. Record it at the same speed, in the same units and window."
        )
