"""A new recording's known inputs and true outputs: from its logs, or from its frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError, listing
from flumecast.model import Model, Role
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.logs import Log, read_log
from flumecast_offline.probes.alignment import align, evenly_sampled
from flumecast_offline.probes.log_columns import matching_column
from flumecast_offline.probes.logged import log_signals
from flumecast_offline.probes.signals import Signals
from flumecast_offline.quantities.gauges import Gauge, gauge, read_gauges
from flumecast_offline.quantities.options import OutputDefinition


class QuantityLogs:
    """The columns of the logs that hold a model's inputs and outputs.

    Attributes:
        has_probes: whether the logs hold the model's probes too. If not, those are simulated from the frames.
    """

    def __init__(self, model: Model, options: EvaluationOptions) -> None:
        self._model = model
        self._options = options
        self._inputs = [model.channels[column].name for column in model.manifest.columns(Role.INPUT)]
        self._logs: list[Log] = []
        self.has_probes = bool(options.probe_logs)
        if self._inputs and not options.probe_logs:
            raise FlumecastError(f"{model.name} takes {listing(self._inputs)} as known. Give its log as `probe_logs=`.")
        if self._inputs or model.outputs:
            unit = model.time_unit or "s"
            self._logs = [read_log(path, options.log, time_unit=unit, lossy=True) for path in options.probe_logs]
            probes = [model.channels[column].name for column in model.manifest.columns(Role.PROBE)]
            self.has_probes &= not probes or any(self._find(name) for name in probes)

    def on_frame_clock(
        self, times: Floats, coefficients: Callable[[], Floats], epoch: float | None, note: Callable[[str], None]
    ) -> dict[str, Signals]:
        """Each input and output that the logs hold, by the model's name for it."""
        columns = {name: name for name in self._inputs} | _logged_columns(self._model)
        found = {name: self._find(column) or self._find(name) for name, column in columns.items()}
        if lacking := [name for name in self._inputs if not found[name]]:
            raise FlumecastError(f"No probe log has a column {lacking[0]}, which {self._model.name} takes as known.")
        options = self._options
        by_name: dict[str, Signals] = {}
        for path, log in zip(options.probe_logs, self._logs, strict=False):
            own = {name: column for name, column in found.items() if column and column in log.names}
            if not own:
                continue
            inputs = [own[name] for name in self._inputs if name in own]
            signals = log_signals(log, path, list(own.values()), inputs, None, note)
            alignment = align(
                signals,
                path.name,
                times,
                coefficients(),
                time_unit=self._model.time_unit,
                stated=options.clock_offset,
                options=options.log,
                epoch=epoch,
                is_for_scoring=True,
            )
            note(alignment.note)
            aligned = alignment.applied(evenly_sampled(signals))
            by_name |= {name: replace(aligned.of_channels([index]), known=()) for index, name in enumerate(own)}
        return by_name

    def _find(self, name: str) -> str | None:
        return matching_column(name, [column for log in self._logs for column in log.names])


def true_outputs(
    model: Model,
    condition: int,
    logged: dict[str, Signals],
    snapshots: Snapshots,
    times: Floats,
    speed: float,
) -> Floats:
    """`(frame, output)`, NaN for one that neither a log nor the bundle can give. The flow is `speed` times as fast."""
    truth = np.full((len(times), len(model.outputs)), np.nan)
    names = [output.name for output in model.outputs]
    mean = speed * model.runtime.mean(condition).ravel()
    if gauges := _gauges(model, mean, skipped=list(logged)):
        measured = map(snapshots.measured, snapshots.values.blocks(range(len(snapshots))))
        columns: Ints = np.array([names.index(each.output.name) for each in gauges])
        truth[:, columns] = read_gauges(gauges, (np.where(np.isnan(block), mean, block) for block in measured))
    for index, name in enumerate(names):
        if name in logged:
            truth[:, index] = logged[name].at(times)[:, 0]
    return truth


def _definitions(model: Model) -> list[dict[str, Any]]:
    recipe: Any = model.manifest.provenance.get("recipe", {})
    return list(recipe.get("outputs", ()))


def _logged_columns(model: Model) -> dict[str, str]:
    """Any output may be given as a column of its own name."""
    renamed = {table["name"]: table["column"] for table in _definitions(model) if "column" in table}
    return {output.name: renamed.get(output.name, output.name) for output in model.outputs}


def _gauges(model: Model, mean: Floats, skipped: Sequence[str]) -> list[Gauge]:
    """A bundle keeps only the name of a function or of a mask's file, so those cannot be worked out again."""
    gauges = []
    for table in _definitions(model):
        if "function" in table or isinstance(table.get("region"), str) or table["name"] in skipped:
            continue
        try:
            definition = OutputDefinition.model_validate(table)
        except ValidationError:  # of a later release
            continue
        if not definition.is_logged:
            gauges.append(gauge(definition, model.grid, mean))
    return gauges
