"""Fitting a trained model to the probes as they are in the rig."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeFloat

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.frozen import Frozen
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import read_samples
from flumecast.model import Model, load
from flumecast.model.bundle.folder import require_model_output, write_bundle
from flumecast.model.inference.engine import THREADS, Engine
from flumecast.model.samples.reading import timed_samples
from flumecast.model.samples.times import usual_step
from flumecast.outputs.guard import OutputGuard
from flumecast.progress import to_standard_error
from flumecast_offline.commissioning.commissioning import commission_model
from flumecast_offline.commissioning.outcome import Commissioning
from flumecast_offline.commissioning.pairing.pairing import pair_model
from flumecast_offline.commissioning.remembered import stored_records
from flumecast_offline.data.passes import workspace
from flumecast_offline.data.recording import Recording, files_of
from flumecast_offline.flows.flow import Flow, prepare
from flumecast_offline.flows.options import FlowOptions
from flumecast_offline.logs import read_log
from flumecast_offline.options.keywords import overridden, validated
from flumecast_offline.probes.logged import joined, on_flow_clock
from flumecast_offline.probes.options import SignalOptions
from flumecast_offline.probes.signals import Signals
from flumecast_offline.readers import as_recordings
from flumecast_offline.training import Say

ALIGNING_MODES = 128  # of the paired frames' own, which only their clock needs
AnyPath = str | PathLike[str]


class CommissionOptions(Frozen):
    delay: NonNegativeFloat = 0
    log: LogOptions = LogOptions()


class PairOptions(FlowOptions):
    clock_offset: float | None = None
    scratch: Path | None = None
    read: ReadOptions = ReadOptions()
    log: LogOptions = LogOptions()


def commission(
    model: Model | AnyPath,
    log: Any,
    folder: AnyPath | None = None,
    *,
    t: ArrayLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Commissioning:
    """Find how the probes really are from a log with no PIV beside it, and refit the model to them.

    >>> found = commission("models/jet", "probes.csv", "models/jet-rig")
    >>> found.probes[0].shift, found.model.reconstruct(samples)

    Args:
        model: a model, or its folder.
        log: the path of a log, a list of paths to merge, or raw samples as `Model.reconstruct` takes them.
        folder: where to write the new model. Without it nothing is written until `found.model.save`.
        t: the times of samples that are an array.
        overwrite: allows a `folder` that holds more than an earlier model.
        options: `delay`, which all the probes share and no log can show, and those of reading a log, such as `map`.
    """
    chosen = validated(CommissionOptions, overridden(CommissionOptions, {}, options))
    model = model if isinstance(model, Model) else load(model)
    paths = _paths(log)
    path = _claimed(folder, model, paths, overwrite)
    notes: list[str] = []
    if paths:
        times, samples, notes = read_samples(paths, model.channels, model.rate, model.time_unit, chosen.log)
    else:
        times, samples = _in_memory(model, log, t)
    found = commission_model(model, times, samples, chosen.delay, [each.name for each in paths], notes)
    return replace(found, model=_written(found.model, path))


def pair(
    model: Model | AnyPath,
    data: Any,
    probe_logs: AnyPath | Sequence[AnyPath],
    folder: AnyPath | None = None,
    *,
    say: Say = to_standard_error,
    overwrite: bool = False,
    **options: Any,
) -> Model:
    """Refit a model to a short PIV recording taken while its probes logged. They keep their names and places.

    >>> model = pair("models/jet", "paired/", "probes.csv", "models/jet-paired", rate=15)

    Args:
        model: the one that placed the probes, or its folder. It gives the basis, and the estimate to start from.
        data: the paired frames, as `train` takes them.
        probe_logs: the probes' raw readings, one log a recording.
        folder, say, overwrite: as for `train`.
        options: `clock_offset`, `clean`, `scratch`, and those of reading frames and logs, such as `rate` and `map`.
    """
    chosen = validated(PairOptions, overridden(PairOptions, {}, options))
    model = model if isinstance(model, Model) else load(model)
    stored_records(model, "paired")
    if model.manifest.fitted_outputs:
        raise FlumecastError(
            f"{model.name} cannot be paired: it has outputs. Commission it from a log, or train on the paired "
            "recording with `probe_logs=`."
        )
    logs = _paths(probe_logs)
    recordings = as_recordings(data, chosen.read)
    _require_paired(model, recordings, logs)
    path = _claimed(folder, model, [*files_of(recordings), *logs], overwrite)
    with workspace(chosen.scratch) as staging:
        flow = prepare(recordings, chosen, staging, ALIGNING_MODES)
        for note in (*(note for recording in recordings for note in recording.notes), *flow.notes):
            say(note)
        signals = _paired_signals(model, flow, logs, chosen, say)
        bundle = pair_model(model, flow, signals, [Path(recording.name).name for recording in recordings])
    return _written(Model(bundle, Engine(THREADS)), path)


def _require_paired(model: Model, recordings: Sequence[Recording], logs: Sequence[Path]) -> None:
    if len(logs) != len(recordings):
        raise FlumecastError(f"There are {len(logs)} probe logs for {len(recordings)} recordings; give one each.")
    for recording in recordings:
        if difference := recording.grid.difference(model.grid):
            raise FlumecastError(f"{recording.name} and the model {model.name} have different grids: {difference}.")
        if recording.time_unit is None:
            raise FlumecastError(f"{recording.name} has no times, so a log cannot be aligned with it. Give `rate=`.")
        if model.manifest.memory.has_history and recording.time_unit != model.time_unit:
            raise FlumecastError(f"{recording.name} and {model.name} count time in different units. Give `rate=`.")


def _paired_signals(model: Model, flow: Flow, logs: Sequence[Path], options: PairOptions, say: Say) -> Signals:
    """The sensing channels, on the flow's clock."""
    clock = SignalOptions(probe_logs=tuple(logs), clock_offset=options.clock_offset, log=options.log)
    pieces: list[Signals] = []
    for recording, path in enumerate(logs):
        if read_log(path, options.log).t is None:
            raise FlumecastError(f"{path} has no times. Give `log_rate=`.")
        t, samples, notes = read_samples(path, model.channels, model.rate, flow.time_unit, options.log)
        for note in notes:
            say(note)
        values = model.runtime.laws.velocities(samples)[:, model.manifest.sensing_columns].astype(np.float64)
        step = pieces[0].step if pieces else usual_step(t)
        pieces.append(on_flow_clock(Signals(t, values, step), path.name, flow, recording, clock, say))
    return joined(pieces)


def _paths(log: Any) -> list[Path]:
    """None for samples in memory."""
    given = log if isinstance(log, list | tuple) else [log]
    return [Path(each) for each in given] if all(isinstance(each, str | PathLike) for each in given) else []


def _in_memory(model: Model, samples: Any, t: ArrayLike | None) -> tuple[Floats, Floats]:
    values, times = timed_samples(samples, t, model)
    return np.arange(len(values)) / model.rate if times is None else times, values


def _claimed(folder: AnyPath | None, model: Model, inputs: Sequence[Path], overwrite: bool) -> Path | None:
    if folder is None:
        return None
    require_model_output(Path(folder), OutputGuard([*inputs, *filter(None, [model.path])], overwrite))
    return Path(folder)


def _written(model: Model, path: Path | None) -> Model:
    if path is None:
        return model
    write_bundle(path, model.runtime.bundle)
    return Model(model.runtime.bundle, model.runtime.engine, path)
