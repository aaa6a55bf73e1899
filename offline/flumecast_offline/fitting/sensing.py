"""A model's sensing channels and their signals: placed in the PIV frames, or logged beside them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast.model.channels import repeated_name
from flumecast.model.sensing import channel_noise
from flumecast_offline.bases.basis import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.logged import Logged, read_logs
from flumecast_offline.probes.placement.placing import place
from flumecast_offline.probes.placement.sites.reversal import reversed_share
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.simulated import Frames, simulate
from flumecast_offline.recipe import Recipe

MOUNTING_STREAM = 101  # joins the seed, so that the mountings are drawn apart from all else


def sense(
    flows: Sequence[Flow], logged: Sequence[Logged] | None, basis: Basis, recipe: Recipe, note: Callable[[str], None]
) -> tuple[tuple[Channel, ...], list[Signals]]:
    """The channels that all conditions share, and each one's signals. `basis` is the first flow's."""
    if logged and recipe.has_logged_instruments:
        channels, signals = logged_instruments(logged, recipe)
    else:
        channels, signals = _placed(flows, basis, recipe, note)
    if not (logged and flows[0].inputs):
        return channels, signals
    inputs = flows[0].inputs.described
    if name := repeated_name((*channels, *inputs)):
        raise FlumecastError(f"The input {name} has the name of a probe's channel. Rename it with `map=`.")
    ranges = np.array([channel.range for channel in inputs])
    planned = recipe.lead if recipe.plan else 0
    signals = [
        own.with_inputs(logs.inputs.at(own.t), ranges, planned) for own, logs in zip(signals, logged, strict=True)
    ]
    return (*channels, *inputs), signals


def logs_of(flows: Sequence[Flow], recipe: Recipe, note: Callable[[str], None]) -> list[Logged]:
    """Each flow's, for a recipe with probe logs."""
    n_recordings = sum(len(flow.recordings) for flow in flows)
    if len(recipe.probe_logs) % n_recordings:
        raise FlumecastError(
            f"There are {len(recipe.probe_logs)} probe logs for {n_recordings} recordings; give one each, in order."
        )
    by_recording = list(batched(recipe.probe_logs, len(recipe.probe_logs) // n_recordings, strict=True))
    labels = recipe.conditions or [flows[0].name] * n_recordings
    logged = []
    for flow in flows:
        paths = [own for own, label in zip(by_recording, labels, strict=True) if label == flow.name]
        logged.append(read_logs(flow, paths, recipe, note))
    if len({logs.columns for logs in logged}) > 1:
        raise FlumecastError("The conditions' probe logs must have the same columns, in the same order and units.")
    return logged


def logged_instruments(logged: Sequence[Logged], recipe: Recipe) -> tuple[tuple[Channel, ...], list[Signals]]:
    """Their channels, and each flow's signals."""
    return logged[0].columns.instruments, [replace(logs.instruments, noise=recipe.noise or 0) for logs in logged]


def _placed(
    flows: Sequence[Flow], basis: Basis, recipe: Recipe, note: Callable[[str], None]
) -> tuple[tuple[Channel, ...], list[Signals]]:
    channels = place(flows, basis, recipe, with_history=recipe.make_method().reads_history)
    random = np.random.default_rng([recipe.seed, MOUNTING_STREAM])
    signals = [
        simulate(Frames.of(flow), channels, channel_noise(channels, flow.probe_noise(recipe.noise)), random)
        for flow in flows
    ]
    installed_places = {(probe.x, probe.y) for probe in recipe.rig.installed}
    for channel in channels:
        if channel.place in installed_places and (share := max(reversed_share(flow, channel) for flow in flows)):
            note(
                f"The flow reverses at the installed {channel.instrument.kind} {channel.probe} in {share:.1%} of the "
                "frames, which it cannot tell. The scores allow for that; it would tell more elsewhere."
            )
    return channels, signals
