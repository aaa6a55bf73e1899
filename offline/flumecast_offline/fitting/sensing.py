"""A model's sensing channels and their signals: placed in the PIV frames, or logged beside them."""

from collections.abc import Callable, Sequence

from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast_offline.bases.basis import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.logged import logged_signals
from flumecast_offline.probes.placement.placing import place
from flumecast_offline.probes.signals import Signals, cut_signals
from flumecast_offline.recipe import Recipe


def sense(
    flows: Sequence[Flow], basis: Basis, recipe: Recipe, note: Callable[[str], None]
) -> tuple[tuple[Channel, ...], list[Signals]]:
    """The channels that all conditions share, and each one's signals. `basis` is the first flow's."""
    if recipe.probe_logs:
        return _from_logs(flows, recipe, note)
    channels = place(flows, basis, recipe, with_history=recipe.make_method().reads_history)
    return channels, [cut_signals(flow, channels, flow.probe_noise(recipe.noise)) for flow in flows]


def _from_logs(
    flows: Sequence[Flow], recipe: Recipe, note: Callable[[str], None]
) -> tuple[tuple[Channel, ...], list[Signals]]:
    n_recordings = sum(len(flow.recordings) for flow in flows)
    if len(recipe.probe_logs) != n_recordings:
        raise FlumecastError(
            f"There are {len(recipe.probe_logs)} probe logs for {n_recordings} recordings; give one each, in order."
        )
    labels = recipe.conditions or [flows[0].name] * n_recordings
    all_channels = set()
    all_signals = []
    for flow in flows:
        logs = [log for log, label in zip(recipe.probe_logs, labels, strict=True) if label == flow.name]
        channels, signals = logged_signals(flow, logs, recipe, note)
        all_channels.add(channels)
        all_signals.append(signals)
    if len(all_channels) > 1:
        raise FlumecastError("The conditions' probe logs must have the same columns, in the same order and units.")
    return all_channels.pop(), all_signals
