"""From recordings to a model."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from flumecast.errors import FlumecastError, listing
from flumecast.model import Model
from flumecast.model.bundle.folder import (
    PROBE_PICTURE,
    PROBE_TABLE,
    Bundle,
    graph_name,
    require_model_output,
    write_bundle,
)
from flumecast.model.inference.engine import THREADS, Engine
from flumecast.outputs.guard import OutputGuard
from flumecast.progress import to_standard_error
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording, files_of
from flumecast_offline.export.probe_layout import probe_picture, probe_table
from flumecast_offline.export.training_frames import TRAINING_FRAMES, training_frames_graph
from flumecast_offline.fitting.budget import tolerance_budget
from flumecast_offline.fitting.candidate import try_recipe
from flumecast_offline.fitting.parameter import parameter_graphs, unlike_neighbours
from flumecast_offline.fitting.refit import final_graphs, refitted
from flumecast_offline.fitting.sizing import pod_rank
from flumecast_offline.fitting.unresolved.tensors import of_candidate
from flumecast_offline.flows.flow import ONLY_CONDITION, Flow, prepare, require_alike
from flumecast_offline.readers import as_recordings
from flumecast_offline.recipe import Recipe, make_recipe

Say = Callable[[str], None]


def train(
    data: Any,
    recipe: Recipe | str | PathLike[str] | None = None,
    folder: str | PathLike[str] | None = None,
    scratch: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    say: Say = to_standard_error,
    *,
    overwrite: bool = False,
    **options: Any,
) -> Model:
    """Learn a flow and place the probes. The model is scored on the last frames, then refitted on all of them.

    >>> model = train(dataset, probes=7)
    >>> model = train("piv/", channels=14, rate=750, forbid=[(0, 5, 0, 40)], folder="models/jet")

    Args:
        data: a Dataset, an array `(time, component, y, x)`, a path, a recording, or a list of these.
        recipe: a `Recipe` or its TOML file.
        folder: where to write the model. Without it nothing is written until `model.save`.
        scratch: where a copy of the frames may go meanwhile; by default the system's temporary folder.
        scheduler: the address of a Dask scheduler, for the passes over the frames.
        say: is given each note on the data, such as what was cleaned or assumed.
        overwrite: allows a `folder` that holds more than an earlier model.
        options: override the recipe. They are those of `flumecast train --help`, with `_` for `-`.
    """
    recipe = make_recipe(recipe, options)
    path = None if folder is None else Path(folder)
    recordings = as_recordings(data, recipe.read)
    if path:
        require_model_output(path, OutputGuard([*files_of(recordings), *recipe.probe_logs], overwrite))
    for recording in recordings:
        say(f"{recording.name}: {len(recording):,} frames of {recording.grid.describe()}.")
        for note in recording.notes:
            say(note)
    with workspace(None if scratch is None else Path(scratch), scheduler) as staging:
        bundle = _fit_bundle(_prepare_conditions(recordings, recipe, staging, say), recordings, recipe, say)
    if path:
        write_bundle(path, bundle)
    return Model(bundle, Engine(THREADS), path)


def _prepare_conditions(recordings: Sequence[Recording], recipe: Recipe, staging: Path, say: Say) -> list[Flow]:
    require_alike(recordings)
    if recipe.probe_rate and recordings[0].time_unit is None:
        raise FlumecastError("`probe_rate=` needs the PIV's own rate, which the data does not state. Give `rate=`.")
    labels = recipe.conditions or (ONLY_CONDITION,) * len(recordings)
    if len(labels) != len(recordings):
        raise FlumecastError(
            f"There are {len(labels)} condition labels for {len(recordings)} recordings; give one each."
        )
    rank = pod_rank(recipe, recordings[0].grid)
    flows = []
    for name in dict.fromkeys(labels):
        labelled = [recording for recording, label in zip(recordings, labels, strict=True) if label == name]
        flows.append(prepare(labelled, recipe, staging, rank, name))
        for note in flows[-1].notes:
            say(f"{name}: {note}" if recipe.conditions else note)
    return flows


def _fit_bundle(flows: Sequence[Flow], recordings: Sequence[Recording], recipe: Recipe, say: Say) -> Bundle:
    if parameter := recipe.parameter:
        between = listing([f"{value:g}" for value in parameter.values[parameter.n_recorded :]])
        say(f"The labels are numbers, so the model also learns {between}. `interpolate=False` takes them as names.")
    candidate = try_recipe(flows, recipe, say, parameter)
    manifest = candidate.model.manifest
    conditions = candidate.conditions
    scores = candidate.scores
    for note in unlike_neighbours(parameter, [held_out.error for held_out in scores]) if parameter else ():
        say(note)
    budget = tolerance_budget(conditions[: len(flows)], scores[: len(flows)])
    unresolved = [of_candidate(candidate, index, recipe.seed) for index in range(len(conditions))]
    del candidate  # its decoder is as large as the one to come

    with ThreadPoolExecutor(1) as aside:  # drawing takes a second, mostly in Python, while the refit is mostly not
        picture = aside.submit(probe_picture, manifest, flows[0])
        conditions = tuple(
            replace(refitted(condition, held_out, manifest.memory, recipe), unresolved=tensors)
            for condition, held_out, tensors in zip(conditions, scores, unresolved, strict=True)
        )
    graphs, differences = final_graphs(conditions, [held_out.error for held_out in scores])
    graphs |= parameter_graphs(conditions, manifest)
    for index, flow in enumerate(flows):
        if flow.fingerprints:
            graphs[graph_name(TRAINING_FRAMES, index)] = training_frames_graph(flow.fingerprints)

    provenance: dict[str, JsonValue] = {
        "flumecast": version("flumecast"),
        "data": [Path(recording.name).name for recording in recordings],
        "frames": [len(flow.times) for flow in flows],
        "held_out": [len(flow.held_out) for flow in flows],
        "error": [held_out.error for held_out in scores],
        "noise": [condition.problem.signals.typical_noise for condition in conditions],
        "time_resolved": flows[0].timescale.resolved,
        "fast_decoder_difference": differences,
        "recipe": recipe.without_folders(),
        "budget": budget,
    }
    recorded = {flow.name: held_out for flow, held_out in zip(flows, scores, strict=False)}
    by_condition = {name: held_out.by_component for name, held_out in recorded.items()}
    of_outputs = {name: held_out.outputs for name, held_out in recorded.items() if held_out.outputs}
    changes = {"scores": by_condition, "output_scores": of_outputs, "provenance": provenance}
    manifest = manifest.model_copy(update=changes)
    return Bundle.sealed(manifest, graphs, {PROBE_TABLE: probe_table(manifest), PROBE_PICTURE: picture.result()})
