"""A model refitted to a short PIV recording that was taken while its probes logged.

The model's own estimate is the prior, and the paired frames teach only what it misses. So a few of them give the
history that slow PIV could not, and the instruments' quirks, while the first recording still gives the basis.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from flumecast.analysis.error import ErrorTally
from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError, listing
from flumecast.model import Channel, Model
from flumecast.model.bundle.folder import Bundle
from flumecast.model.bundle.manifest import Memory
from flumecast.model.instrument import Instrument
from flumecast_offline.bases.basis import Basis
from flumecast_offline.commissioning.finding.windows import Scaling
from flumecast_offline.commissioning.remembered import refit_recipe, refitted_bundle, remembered_basis, stored_records
from flumecast_offline.fitting.condition import FittedCondition, alarm_limits
from flumecast_offline.fitting.error_map import map_error, widened
from flumecast_offline.fitting.memory import choose_memory
from flumecast_offline.fitting.refit import BAND_DOUBT
from flumecast_offline.fitting.responsive.fitting import Responsive
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.auto.lags import FIRST_PENALTY
from flumecast_offline.methods.auto.method import Auto
from flumecast_offline.methods.auto.ridge import CrossValidation
from flumecast_offline.methods.fit import REHEARSED_FRAMES, Fit, Penalty, Problem, Rehearsal, spread_rows
from flumecast_offline.probes.alignment import varies
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.signals import Signals, cut_signals
from flumecast_offline.probes.surroundings import Surroundings
from flumecast_offline.recipe import Recipe

FEWEST_FRAMES = 30  # fewer could not be cross-validated
MOST_LOG_WINDOWS = 6000  # for the statistics of the probes, which need no frames
LOG_PENALTY = Penalty(3e-3)  # about what a long recording's validation chooses
LEAST_SPREAD = 0.3  # of a described probe's usual r.m.s.; with less, it reads only its noise
MOST_MEAN_SHIFT = 0.6  # of the r.m.s. fluctuation, between the two recordings' mean fields; more is another flow


@dataclass(frozen=True)
class _PairedProblem(Problem):
    """Its examples are standardised by `scaling`, which the few frames would estimate poorly."""

    scaling: Scaling

    def of_log(self) -> Examples:
        """Windows all along the log, as though each had a frame."""
        times = self.signals.t[spread_rows(len(self.signals.t), MOST_LOG_WINDOWS)]
        examples = Examples.of(self.signals, times, self.lags, lead=0)
        examples = replace(examples, centre=self.scaling.centre, deviation=self.scaling.deviation)
        return replace(examples, inputs=examples.inputs_at(examples.times))

    def examples(self, basis: Basis, lead: float) -> Examples:
        whole = self.of_log()
        paired = super().examples(basis, lead)
        return replace(whole, frames=paired.frames, times=paired.times, inputs=whole.inputs_at(paired.times))


@dataclass(frozen=True)
class _Prior:
    """The first model, for the log's units and trusted as far as the paired frames bear it out."""

    estimator: ConditionalMean
    estimates: Floats  # (frame, mode)
    without_network: Floats

    @classmethod
    def of(cls, model: Model, problem: _PairedProblem) -> _Prior:
        """`problem` has the model's own lags."""
        of_log = problem.of_log()
        usual = model.runtime.conditions[0].inputs
        first = ConditionalMean.exported_as(model.runtime.bundle.graph("estimator", 0))
        first = first.scaled(1, of_log.input_deviation / usual.by_input(usual.deviation))
        inputs = np.nan_to_num(of_log.inputs_at(problem.flow.times - model.manifest.lead))
        estimates = first.run(of_log, inputs)
        trust = float(np.clip(np.vdot(estimates, problem.flow.pod.coefficients) / np.vdot(estimates, estimates), 0, 1))
        return cls(first.scaled(trust), trust * estimates, trust * replace(first, networks=()).run(of_log, inputs))

    def added_to(self, of_rest: Rehearsal) -> Rehearsal:
        """The rehearsal of the whole."""
        frames = of_rest.frames
        linear = of_rest.coefficients if of_rest.without_network is None else of_rest.without_network
        return Rehearsal(frames, of_rest.coefficients + self.estimates[frames], linear + self.without_network[frames])


def pair_model(model: Model, flow: Flow, signals: Signals, names: Sequence[str]) -> Bundle:
    """`signals` are the sensing channels' on the clock of `flow`, which is the paired recording with these `names`."""
    manifest = model.manifest
    channels = tuple(map(_as_logged, manifest.sensing_channels))
    first = _first_basis(model)
    coefficients = flow.snapshots.project(range(len(flow.times)), first.mean, first.modes)
    _require_pairable(model, flow, first, signals)
    flow = replace(flow, n_fitted=len(flow.times), pod=replace(first, coefficients=coefficients))
    flow = replace(flow, snapshots=replace(flow.snapshots, fluid=np.isfinite(model.runtime.mean()).ravel()))
    recipe = refit_recipe(manifest, float(f"{1 / signals.step:.12g}"), is_logged=True)

    # What the first model misses of each frame is fitted as a flow of its own.
    scaling = _scaling(model, flow, signals)
    prior = _Prior.of(
        model, _PairedProblem(flow, channels, signals, np.array(manifest.memory.lags), Penalty(), scaling)
    )
    rest = replace(flow, pod=replace(first, coefficients=coefficients - prior.estimates))
    memory, penalty = _memory(model, rest, signals, recipe)
    method = Auto(recipe)
    problem = _PairedProblem(rest, channels, signals, np.array(memory.lags), penalty, scaling)
    trial, of_rest = method.fit(problem, rest.pod)
    estimator = method.refit(problem, rest.pod, trial).estimator
    assert isinstance(estimator, ConditionalMean)

    # The penalty is heavy because the frames are few. The log's own covariance needs little.
    of_log = problem.of_log()
    fit = Fit(first, of_log, LOG_PENALTY.variance(of_log), estimator.plus(prior.estimator))
    rehearsal = prior.added_to(of_rest)
    frames = rehearsal.frames
    maps = widened(map_error(flow, flow.pod, rehearsal, np.ones(len(frames))), 1 + BAND_DOUBT / len(frames) ** 0.5)
    surroundings = Surroundings.of_log(model.grid, channels, signals)
    condition = FittedCondition(
        problem=replace(problem, flow=flow),
        fit=fit,
        limits=alarm_limits(problem, fit, memory, recipe),
        error_maps=maps,
        responsive=Responsive.without_frames(fit, memory, recipe.seed).watching(
            fit, channels, surroundings, memory, maps, recipe.seed
        ),
    )
    error = _error(flow, frames, rehearsal.coefficients)
    origin = {
        "from": model.digest,
        "data": list(names),
        "frames": len(flow.times),
        "earlier_error": _error(flow, frames, prior.estimates[frames]),
    }
    changes = {
        "memory": memory,
        "rate": recipe.probe_rate,
        "time_unit": flow.time_unit,
        "provenance": {"paired": origin},
    }
    return refitted_bundle(model, [condition], [error], changes)


def _as_logged(channel: Channel) -> Channel:
    """The log shows its gain and its timing as they are, so only its law is still needed."""
    instrument = channel.instrument
    kept = Instrument(kind=instrument.kind, measures=instrument.measures, volume=instrument.volume, law=instrument.law)
    return channel.model_copy(update={"instrument": kept})


def _first_basis(model: Model) -> Basis:
    if len(model.conditions) > 1:
        raise FlumecastError(f"{model.name} has several conditions. Train them on their logs, with `probe_logs=`.")
    return remembered_basis(model, 0, stored_records(model, "paired")[0].coefficients)


def _require_pairable(model: Model, flow: Flow, first: Basis, signals: Signals) -> None:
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


def _scaling(model: Model, flow: Flow, signals: Signals) -> Scaling:
    """The first recording's mean and r.m.s. of each channel, as the real instrument would read them.

    Its gain and offset come from the paired frames, in which the probe that was described is read too.
    """
    usual = model.runtime.conditions[0].inputs
    channels = model.manifest.sensing_channels
    if not all(channel.place for channel in channels):
        return Scaling(usual.centre, usual.deviation)
    real = signals.at(flow.times)
    described = np.where(np.isnan(real), np.nan, cut_signals(flow, channels, 0).values)
    if np.isfinite(real).sum(0).min() < FEWEST_FRAMES:
        raise FlumecastError(f"Fewer than {FEWEST_FRAMES} of the paired frames have samples in the log.")
    gain = np.nanstd(real, 0) / np.maximum(np.nanstd(described, 0), LEAST_SPREAD * usual.deviation)
    return Scaling(np.nanmean(real, 0) + gain * (usual.centre - np.nanmean(described, 0)), gain * usual.deviation)


def _memory(model: Model, rest: Flow, signals: Signals, recipe: Recipe) -> tuple[Memory, Penalty]:
    """A model that has lags keeps them, since its prior reads them."""
    memory, (penalty,) = choose_memory([rest], [signals], recipe)
    earlier = model.manifest.memory
    if not earlier.has_history:
        return memory, penalty
    examples = Examples.of(signals, rest.times, np.array(earlier.lags), recipe.lead)
    validation = CrossValidation(examples, rest.pod.coefficients[examples.frames].astype(np.float64))
    _, penalty = validation.best(np.arange(examples.inputs.shape[1]), FIRST_PENALTY)
    return memory.model_copy(update={"lags": earlier.lags}), penalty


def _error(flow: Flow, frames: Ints, estimates: Floats) -> float:
    tally = ErrorTally(1)
    for row in spread_rows(len(frames), REHEARSED_FRAMES):
        truth = flow.snapshots.measured(range(frames[row], frames[row] + 1))
        tally.add(truth[:, None], (flow.pod.mean + estimates[row] @ flow.pod.modes)[None, None], flow.pod.mean[None])
    return float(tally.error)
