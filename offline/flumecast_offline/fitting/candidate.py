"""A model fitted to all frames but the last block, and scored on that block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.cores import CORES
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Manifest, Model
from flumecast.model.bundle.folder import Bundle
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.engine import Engine
from flumecast_offline.bases import make_basis
from flumecast_offline.evaluation.scoring import Result, held_out_blocks, score
from flumecast_offline.fitting.assembly import Part, export_graphs
from flumecast_offline.fitting.condition import Fit, Task, fit_and_check, trimmed
from flumecast_offline.fitting.error_map import map_error
from flumecast_offline.fitting.limits import Limits, find_limits
from flumecast_offline.fitting.sizing import LOGGED_CHANNELS, require_modes, wanted_modes
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto.lags import choose_memory, feed_step
from flumecast_offline.probes.logged import logged_signals
from flumecast_offline.probes.placement.placing import count_channels, place
from flumecast_offline.probes.signals import NETWORK_TOLERANCE, Signals, cut_signals
from flumecast_offline.recipe import Recipe


@dataclass(frozen=True)
class Trial:
    model: Model
    parts: tuple[Part, ...]  # one a condition
    results: tuple[Result, ...]
    notes: tuple[str, ...]


def try_recipe(flows: Sequence[Flow], recipe: Recipe) -> Trial:
    """`flows` are the conditions. The held-out frames take no part in anything but the scores."""
    grid = flows[0].grid
    longest = min(max(map(len, flow.recordings)) * flow.timescale.step for flow in flows) / 4
    if recipe.lead > longest:
        raise FlumecastError(f"--lead is {recipe.lead:g}; it may be 0 to {longest:.3g}, a quarter of the recording.")
    wanted = wanted_modes(recipe, count_channels(grid, recipe) or LOGGED_CHANNELS, grid.size)
    bases = [make_basis(recipe, grid, flow.snapshots, flow.pod, wanted) for flow in flows]
    available = min(map(len, bases))
    require_modes(recipe, wanted, available, min(flow.n_fitted for flow in flows))
    bases = [basis.first(available) for basis in bases]
    if recipe.probe_logs:
        channels, signals, notes = _logged(flows, recipe)
    else:
        channels, notes = place(flows, bases[0], recipe), []
        signals = [cut_signals(flow, channels, flow.probe_noise(recipe.noise)) for flow in flows]
    memory, penalties = choose_memory(flows, signals, recipe)
    tasks = [
        Task(flow, channels, own, np.array(memory.lags), penalty, recipe)
        for flow, own, penalty in zip(flows, signals, penalties, strict=True)
    ]
    fitted = [fit_and_check(task, basis) for task, basis in zip(tasks, bases, strict=True)]
    if recipe.method == "auto" and not recipe.modes:
        fitted = trimmed(fitted)
    parts = tuple(
        Part(task, fit, limits_of(task, fit, memory), map_error(task.flow, fit, check))
        for task, (fit, check) in zip(tasks, fitted, strict=True)
    )
    manifest = _manifest(parts, memory)
    model = Model(Bundle(manifest, export_graphs(manifest, parts)), Engine(CORES))
    return Trial(model, parts, tuple(_score(model, part, index) for index, part in enumerate(parts)), tuple(notes))


def limits_of(task: Task, fit: Fit, memory: Memory) -> Limits:
    resolved = task.flow.timescale.resolved or len(memory.lags) > 1
    return find_limits(fit, memory, feed_step(task.signals, task.recipe), resolved, task.recipe.seed)


def _logged(flows: Sequence[Flow], recipe: Recipe) -> tuple[tuple[Channel, ...], list[Signals], list[str]]:
    count = sum(len(flow.recordings) for flow in flows)
    if len(recipe.probe_logs) != count:
        raise FlumecastError(
            f"There are {len(recipe.probe_logs)} probe logs for {count} recordings; give one each, in order."
        )
    labels = recipe.conditions or [flows[0].name] * count
    found = [
        logged_signals(
            flow, [log for log, label in zip(recipe.probe_logs, labels, strict=True) if label == flow.name], recipe
        )
        for flow in flows
    ]
    if any(channels != found[0][0] for channels, _, _ in found):
        raise FlumecastError("The conditions' probe logs must have the same columns, in the same order and units.")
    return found[0][0], [signals for _, signals, _ in found], [note for _, _, notes in found for note in notes]


def _manifest(parts: Sequence[Part], memory: Memory) -> Manifest:
    task, fit = parts[0].task, parts[0].fit
    recipe, grid, channels = task.recipe, task.flow.grid, task.channels
    if recipe.freestream:
        channels += (Channel.free_stream(grid.units[0]),)
    return Manifest(
        grid=grid,
        channels=channels,
        time_unit=task.flow.time_unit,
        rate=recipe.probe_rate or float(f"{1 / task.signals.step:.12g}"),
        lead=recipe.lead,
        basis="supplied" if recipe.basis_file else recipe.basis,
        placement="logged" if recipe.probe_logs else recipe.placement,
        method=recipe.method,
        refine=recipe.refine,
        n_modes=len(fit.basis),
        conditions=tuple(part.task.flow.name for part in parts),
        memory=memory,
        rules=RULES,
        screen=recipe.screen,
        sparsity=fit.estimator.sparsity,
        network_tolerance=NETWORK_TOLERANCE if any(part.fit.estimator.networks for part in parts) else None,
        freestream=recipe.freestream,
    )


def _score(model: Model, part: Part, condition: int) -> Result:
    flow, basis = part.task.flow, part.fit.basis
    best = basis.least_squares(flow.snapshots.project(flow.held_out, basis.mean, basis.modes))
    return score(model, held_out_blocks(model, flow, part.task.signals, best, part.task.recipe.seed), condition)
