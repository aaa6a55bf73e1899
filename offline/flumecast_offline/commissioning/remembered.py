"""A trained model's conditions as flows to fit again, from what its bundle keeps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Manifest, Model, Role
from flumecast.model.bundle.folder import PROBE_PICTURE, PROBE_TABLE, SURROUNDINGS, Bundle, graph_name
from flumecast.model.bundle.rules import RULES
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import Tiles
from flumecast_offline.export.graphs import stored_tensors
from flumecast_offline.export.probe_layout import probe_picture, probe_table
from flumecast_offline.export.training_frames import TRAINING_FRAMES, training_frames_graph
from flumecast_offline.fitting.condition import FittedCondition
from flumecast_offline.fitting.parameter import parameter_graphs
from flumecast_offline.fitting.record import FlowRecord
from flumecast_offline.fitting.refit import MOST_COMMISSIONED_CHANNELS, final_graphs
from flumecast_offline.flows.flow import Flow, Series
from flumecast_offline.recipe import Recipe

AGAIN = "Train it again with its probes as `installed=`"
KEPT_OPTIONS = ("effort", "seed", "history")  # of its recipe; the manifest has the others that still matter


def stored_records(model: Model, purpose: str) -> list[FlowRecord]:
    """One for each condition, or the reason why the model cannot be "commissioned" or "paired"."""
    bundle = model.runtime.bundle
    if bundle.has_graph(SURROUNDINGS, 0):
        return [FlowRecord.stored_in(bundle, index) for index in range(len(model.conditions))]
    if model.manifest.columns(Role.INPUT):
        cause = "it has inputs, which change the flow's statistics. Train with `probe_logs=` on the probes' own log"
    elif model.manifest.method != "auto":
        cause = f'{model.manifest.method} cannot be fitted to real probes. {AGAIN}, with `method="auto"`'
    elif len(model.manifest.sensing_columns) > MOST_COMMISSIONED_CHANNELS:
        cause = f"it has over {MOST_COMMISSIONED_CHANNELS} channels. Train with `probe_logs=` on paired PIV"
    elif "paired" in model.manifest.provenance:
        cause = "it was itself made by pairing. Start from the model that it was made from"
    else:
        cause = f"it is from a release that did not keep the flow around its probes. {AGAIN}"
    raise FlumecastError(f"{model.name} cannot be {purpose}: {cause}.")


def remembered_basis(model: Model, condition: int, coefficients: Floats, speed: float = 1) -> Basis:
    """Its exact modes, for a flow `speed` times as fast as in training."""
    tensors = stored_tensors(model.runtime.bundle.graph("global_basis", condition))
    fluctuation = model.runtime.conditions[condition].field.fluctuation
    return Basis(
        mean=np.nan_to_num(tensors["mean"]) * np.float32(speed),
        variance=np.square(np.nan_to_num(fluctuation) * speed, dtype=np.float32),
        modes=tensors["global_basis"],
        coefficients=coefficients,
    )


def remembered_flow(model: Model, condition: int, record: FlowRecord, speed: float = 1) -> Flow:
    """Of a `record` that is at `speed` already. It has no frames to read, only their coefficients."""
    fluid = np.isfinite(model.runtime.mean(condition)).ravel()
    outputs = model.manifest.fitted_outputs
    growth = speed ** np.array([output.speed_power or 0 for output in outputs])
    return Flow(
        name=model.conditions[condition],
        geometry=model.grid,
        snapshots=Snapshots(Tiles(Path(), rows=0, columns=len(fluid)), fluid),
        times=record.times,
        recordings=(range(len(record.times)),),
        origins=(0.0,),
        epochs=(None,),
        time_unit=model.time_unit,
        n_fitted=len(record.times),
        pod=remembered_basis(model, condition, record.coefficients, speed),
        rank=model.manifest.n_modes,
        probeable=fluid[: model.grid.n_points],
        timescale=record.timescale,
        notes=(),
        outputs=Series(outputs, record.outputs * growth) if outputs else None,
    )


def refit_recipe(manifest: Manifest, rate: float, is_logged: bool) -> Recipe:
    """The options of the model's training that bear on a refit for a feed at `rate`."""
    trained: Any = manifest.provenance.get("recipe", {})
    kept = {option: trained[option] for option in KEPT_OPTIONS if option in trained}
    source: dict[str, Any] = {"probe_logs": (Path(),)} if is_logged else {"channels": len(manifest.channels)}
    return Recipe(**source, **kept, lead=manifest.lead, screen=manifest.screen, probe_rate=rate)


def refitted_bundle(
    model: Model, conditions: Sequence[FittedCondition], errors: Sequence[float], changes: dict[str, Any]
) -> Bundle:
    """With these `conditions`, each of that relative error, and these `changes` to the manifest."""
    graphs, differences = final_graphs(conditions, errors)
    earlier = model.runtime.bundle.files
    graphs |= {name: earlier[name] for name in earlier if name.startswith(TRAINING_FRAMES)}
    if paired := conditions[0].problem.flow.fingerprints:
        graphs[graph_name(TRAINING_FRAMES, len(conditions))] = training_frames_graph(paired)
    refitted: dict[str, Channel] = {channel.name: channel for channel in conditions[0].problem.channels}
    tolerances = [condition.fit.estimator.network_tolerance for condition in conditions]
    provenance = {name: value for name, value in model.manifest.provenance.items() if name != "budget"}
    provenance |= {"error": list(errors), "fast_decoder_difference": differences} | changes.pop("provenance")
    shared = {
        "channels": tuple(refitted.get(channel.name, channel) for channel in model.channels),
        "rules": RULES,
        "network_tolerance": next(filter(None, tolerances), None),
        "scores": {},  # they were of the probes as described
        "output_scores": {},
        "provenance": provenance,
    }
    manifest = model.manifest.model_copy(update=shared | changes)
    graphs |= parameter_graphs(conditions, manifest)
    flow = replace(conditions[0].problem.flow, pod=conditions[0].fit.basis)
    return Bundle.sealed(
        manifest, graphs, {PROBE_TABLE: probe_table(manifest), PROBE_PICTURE: probe_picture(manifest, flow)}
    )
