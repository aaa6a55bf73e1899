"""Recordings to a bundle on disk."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from pydantic import JsonValue

from flumecast.errors import FlumecastError
from flumecast.model import Model, load
from flumecast.model.bundle.folder import (
    PROBE_PICTURE,
    PROBE_TABLE,
    Bundle,
    graph_name,
    require_replaceable,
    write_bundle,
)
from flumecast.model.bundle.manifest import Memory
from flumecast_offline.bases import make_basis
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording
from flumecast_offline.fitting.assembly import Part, export_fast_decoder, export_graphs
from flumecast_offline.fitting.candidate import limits_of, try_recipe
from flumecast_offline.fitting.condition import refit
from flumecast_offline.fitting.sizing import LOGGED_CHANNELS, pod_rank
from flumecast_offline.flows.flow import Flow, prepare, require_alike
from flumecast_offline.probes.placement.placing import count_channels
from flumecast_offline.recipe import Recipe
from flumecast_offline.report.probe_layout import probe_picture, probe_table

ONLY_CONDITION = "flow"
BAND_DOUBT = 0.5


def train(
    recordings: Sequence[Recording],
    recipe: Recipe,
    folder: Path,
    scratch: Path | None = None,
    scheduler: str | None = None,
    say: Callable[[str], None] = lambda note: None,
) -> Model:
    """Score `recipe` on the last block of frames, refit its weights on all of them, and write the model to `folder`."""
    require_replaceable(Path(folder))
    with workspace(scratch, scheduler) as staging:
        _write(_prepare_conditions(recordings, recipe, staging, say), recordings, recipe, Path(folder), say)
    return load(folder)


def _prepare_conditions(
    recordings: Sequence[Recording], recipe: Recipe, staging: Path, say: Callable[[str], None]
) -> list[Flow]:
    require_alike(recordings)
    labels, grid = recipe.conditions or (ONLY_CONDITION,) * len(recordings), recordings[0].grid
    if len(labels) != len(recordings):
        raise FlumecastError(
            f"There are {len(labels)} condition labels for {len(recordings)} recordings; give one each."
        )
    rank, flows = pod_rank(recipe, count_channels(grid, recipe) or LOGGED_CHANNELS, grid.size), []
    for label in dict.fromkeys(labels):
        own = [recording for recording, given in zip(recordings, labels, strict=True) if given == label]
        flows.append(prepare(own, recipe, staging, rank, label))
        for note in flows[-1].notes:
            say(f"{label}: {note}" if recipe.conditions else note)
    return flows


def _write(
    flows: Sequence[Flow], recordings: Sequence[Recording], recipe: Recipe, folder: Path, say: Callable[[str], None]
) -> None:
    trial = try_recipe(flows, recipe)
    for note in trial.notes:
        say(note)
    manifest, results, parts = trial.model.manifest, trial.results, trial.parts
    del trial  # its decoder is as large as the one to come
    with ThreadPoolExecutor(1) as aside:  # drawing takes a second, mostly in Python, while the refit is mostly not
        picture = aside.submit(probe_picture, manifest, flows[0].pod, flows[0].fluid)
        parts = tuple(
            _refitted(part, manifest.memory, result.band_factor) for part, result in zip(parts, results, strict=True)
        )
    graphs, differences = export_graphs(manifest, parts), list[JsonValue]()
    for index, part in enumerate(parts):
        if fast := export_fast_decoder(manifest, part, results[index].error):
            graphs[graph_name("fast_decoder", index)] = fast[0]
            differences.append(fast[1])
    provenance: dict[str, JsonValue] = {
        "flumecast": version("flumecast"),
        "data": [Path(recording.name).name for recording in recordings],
        "frames": [len(flow.times) for flow in flows],
        "held_out": [len(flow.held_out) for flow in flows],
        "error": [result.error for result in results],
        "noise": [part.task.signals.noise for part in parts],
        "time_resolved": flows[0].timescale.resolved,
        "fast_decoder_difference": differences,
        "recipe": recipe.without_folders(),
    }
    scores = {flow.name: result.by_component for flow, result in zip(flows, results, strict=True)}
    manifest = manifest.model_copy(update={"scores": scores, "provenance": provenance})
    extras = {PROBE_TABLE: probe_table(manifest), PROBE_PICTURE: picture.result()}
    write_bundle(folder, Bundle.sealed(manifest, graphs, extras))


def _refitted(part: Part, memory: Memory, band_factor: float) -> Part:
    task, flow, count = part.task, part.task.flow, len(part.fit.basis)
    basis = make_basis(task.recipe, flow.grid, flow.snapshots, flow.whole_pod, count).padded(count)
    fit = refit(task, part.fit, basis)
    if fit.estimator.networks:
        band_factor **= 0.5  # its validation block was unseen too, and counts as much as the held-out one
    # Too narrow a band is the worse fault, so it gains the standard error of a factor found on so few frames.
    error = part.error.widened(band_factor * (1 + BAND_DOUBT / len(flow.held_out) ** 0.5))
    return replace(part, fit=fit, limits=limits_of(task, fit, memory), error=error)
