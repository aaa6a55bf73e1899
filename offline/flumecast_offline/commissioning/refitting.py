"""A model fitted again to the rig that was found."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from flumecast.model import Channel, Model
from flumecast.model.bundle.tensors import ErrorMaps, TensorGroup
from flumecast_offline.commissioning.doubts import RigDoubts
from flumecast_offline.commissioning.forecast import ErrorForecast, variance_map
from flumecast_offline.commissioning.found_rig import FoundRig
from flumecast_offline.commissioning.inherited import inherited
from flumecast_offline.commissioning.remembered import refit_recipe, remembered_flow
from flumecast_offline.export.builder import Layers
from flumecast_offline.fitting.condition import FittedCondition, alarm_limits
from flumecast_offline.fitting.memory import choose_memory
from flumecast_offline.fitting.outputs import FittedOutputs
from flumecast_offline.fitting.record import FlowRecord
from flumecast_offline.fitting.refit import finished
from flumecast_offline.fitting.unresolved.tensors import carried_over
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.auto.lags import FIRST_PENALTY
from flumecast_offline.methods.auto.method import Auto
from flumecast_offline.methods.fit import Problem
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.mounting import wandering
from flumecast_offline.probes.shifting import sharp_signals
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.simulated import has_tolerance
from flumecast_offline.probes.surroundings import probe_columns

MOUNTINGS = 8  # that stand for the tolerance which a model was trained with


class AsTrained:
    """One condition, with the probes as the model describes them."""

    def __init__(self, model: Model, condition: int, record: FlowRecord) -> None:
        manifest = model.manifest
        channels = manifest.sensing_channels
        self.record = record
        self.flow = remembered_flow(model, condition, record)
        self.error_maps = model.runtime.conditions[condition].errors
        self.energy = float(self.flow.pod.variance.sum())
        self.error = float(np.array(manifest.provenance["error"], float)[condition])
        signals = record.surroundings.signals(channels, record.noise)
        if has_tolerance(channels):
            random = np.random.default_rng(0)
            rigs = [record.surroundings.drawn(channels, random) for _ in range(MOUNTINGS)]
            mountings = [record.surroundings.signals(rig, 0).values for rig in rigs]
            signals = Signals(
                signals.t, wandering(signals.t, mountings, record.timescale.period), signals.step, record.noise
            )
        self.networks = ConditionalMean.exported_as(model.runtime.bundle.graph("estimator", condition)).networks
        self.forecast = ErrorForecast(self.flow, signals, np.array(manifest.memory.lags), FIRST_PENALTY, manifest.lead)
        self._examples = partial(Examples.of, signals, self.flow.times, np.array(manifest.memory.lags), manifest.lead)

    def networks_for(self, found: Examples, speed: float) -> list[Layers]:
        """Its networks, as a start for those that read `found` in a flow `speed` times as fast."""
        return inherited(self.networks, self._examples(), found, speed) if self.networks else []

    def error_on(self, rig: FoundRig) -> float:
        """Of the model as it is, if it follows the day's speed but knows nothing else of the `rig`."""
        changes = self.forecast.changes(self.record.surroundings.signals(rig.channels, 0))
        return float(np.sqrt(self.error**2 + np.square(changes).sum(1).mean() / self.energy))


class Refit:
    """All the conditions of `model`, for one `rig`."""

    def __init__(self, model: Model, trained: Sequence[AsTrained], rig: FoundRig) -> None:
        self._model = model
        self._trained = trained
        self._rig = rig
        channels = rig.channels
        self._recipe = refit_recipe(model.manifest, rig.rate, is_logged=not all(each.place for each in channels))
        self._records = [each.record.at_speed(rig.speed, channels).with_noise(rig.noise_factors) for each in trained]
        flows = [remembered_flow(model, index, record, rig.speed) for index, record in enumerate(self._records)]
        signals = [record.surroundings.signals(channels, record.noise) for record in self._records]
        self.memory, penalties = choose_memory(flows, signals, self._recipe)
        self._problems = [
            Problem(flow, channels, flow_signals, np.array(self.memory.lags), penalty)
            for flow, flow_signals, penalty in zip(flows, signals, penalties, strict=True)
        ]
        self._forecasts = [self._forecast(problem, problem.signals) for problem in self._problems]
        self.doubts = [
            RigDoubts(rig.finding, forecast, record.surroundings, rig.stated_delay)
            for forecast, record in zip(self._forecasts, self._records, strict=True)
        ]

    def _forecast(self, problem: Problem, signals: Signals) -> ErrorForecast:
        return ErrorForecast(problem.flow, signals, problem.lags, FIRST_PENALTY, self._model.manifest.lead)

    def square_error(self, condition: int) -> float:
        """Of a whole field, were the rig known exactly: the trained one, changed as the linear stage's is."""
        trained = self._trained[condition]
        growth = self._forecasts[condition].square_error() / trained.forecast.square_error()
        return trained.error**2 * trained.energy * growth

    def error(self, condition: int) -> float:
        """The relative error to expect."""
        energy = self._trained[condition].energy * self._rig.speed**2
        return float(np.sqrt((self.square_error(condition) + self.doubts[condition].square_error()) / energy))

    def remount_gains(self, condition: int) -> list[float]:
        """For each probe, the share of the error that would go if it were as the model described it."""
        problem = self._problems[condition]
        surroundings = self._records[condition].surroundings
        as_found = self._forecasts[condition].square_error()
        described = self._model.manifest.sensing_channels
        restored = [_restored(*pair) for pair in zip(problem.channels, described, strict=True)]
        gains = []
        for probe, columns in enumerate(probe_columns(described)):
            if all(restored[column] == problem.channels[column] for column in columns):
                gains.append(0.0)
                continue
            mended = self._forecast(problem, surroundings.with_probe(problem.signals, restored, probe))
            gains.append(1 - float(np.sqrt(mended.square_error() / as_found)))
        return gains

    def conditions(self, logged: int) -> list[FittedCondition]:
        """With networks if the model had them. This is most of the work. The log was of the `logged` one."""
        return [self._condition(index, index == logged) for index in range(len(self._problems))]

    def _condition(self, index: int, is_logged: bool) -> FittedCondition:
        record = self._records[index]
        signals = sharp_signals(record.surroundings, self._rig.channels, record.noise)
        problem = replace(self._problems[index], signals=signals)
        basis = problem.flow.pod
        networks = self._trained[index].networks_for(problem.examples(basis, self._recipe.lead), self._rig.speed)
        rigs = self._rig.variants() if networks or not is_logged else []
        variants = tuple(sharp_signals(record.surroundings, rig, 0).values for rig in rigs)
        fit = Auto(self._recipe).resume(replace(problem, signals=replace(signals, variants=variants)), basis, networks)
        maps, unresolved = self._errors(index)
        condition = replace(finished(problem, fit, maps, record, self.memory, self._recipe), unresolved=unresolved)
        condition = replace(condition, outputs=self._outputs(index, condition))
        if is_logged or not variants:
            return condition
        # What the log could not show may well show in another condition, and must raise no alarm there.
        any_allowed = replace(signals, values=wandering(signals.t, variants, record.timescale.period))
        tried = replace(fit, examples=replace(fit.examples, signals=any_allowed))
        return replace(condition, limits=alarm_limits(problem, tried, self.memory, self._recipe))

    def _outputs(self, index: int, condition: FittedCondition) -> FittedOutputs | None:
        """Fitted anew, with a band that doubt about the rig widens as it does the field's."""
        problem, fit = condition.problem, condition.fit
        outputs = FittedOutputs.of(problem, fit, condition.responsive, self._recipe)
        if outputs is None:
            return None
        widening = np.sqrt(1 + self.doubts[index].square_error() / self.square_error(index))
        return replace(outputs, misses=outputs.misses * widening).refitted(problem, fit, self._recipe)

    def _errors(self, condition: int) -> tuple[ErrorMaps, tuple[TensorGroup, ...]]:
        """The trained maps and unresolved statistics, changed point by point as the linear stage's errors are."""
        trained = self._trained[condition]
        flow = self._problems[condition].flow
        least = 1e-12 * trained.flow.pod.variance.max()
        before = variance_map(trained.flow, trained.forecast.misses()) + trained.flow.pod.unexplained() + least
        after = variance_map(flow, self._forecasts[condition].misses()) + flow.pod.unexplained() + least
        of_doubts = variance_map(flow, self.doubts[condition].errors(len(flow.pod)))
        maps = trained.error_maps
        changed = ErrorMaps(
            error_variance=(maps.error_variance * after / before + of_doubts).astype(np.float32),
            network_variance=(maps.network_variance * after / before).astype(np.float32),
        )
        return changed, carried_over(self._model, condition, self._rig.speed, after / before, of_doubts)


def _restored(found: Channel, described: Channel) -> Channel:
    """In its place and as prompt as described. Its gain and offset cost nothing, and stay."""
    timing = {"delay": described.instrument.delay, "lag": described.instrument.lag}
    return described.model_copy(update={"instrument": found.instrument.model_copy(update=timing)})
