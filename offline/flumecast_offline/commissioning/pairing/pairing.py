"""A model refitted to a short PIV recording that was taken while its probes logged.

The model's own estimate is the prior, and the paired frames teach only what it misses. So a few of them give the
history that slow PIV could not, and the instruments' quirks, while the first recording still gives the basis.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flumecast.analysis.error import ErrorTally
from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Model
from flumecast.model.bundle.folder import Bundle
from flumecast.model.bundle.manifest import Memory
from flumecast.model.instrument import Instrument
from flumecast_offline.bases.basis import Basis
from flumecast_offline.commissioning.pairing.prior import PriorEstimate
from flumecast_offline.commissioning.pairing.problem import PairedProblem, real_scaling
from flumecast_offline.commissioning.pairing.requirements import require_pairable
from flumecast_offline.commissioning.remembered import refit_recipe, refitted_bundle, remembered_basis, stored_records
from flumecast_offline.fitting.condition import FittedCondition, alarm_limits
from flumecast_offline.fitting.error_map import map_error, widened
from flumecast_offline.fitting.memory import choose_memory
from flumecast_offline.fitting.refit import BAND_DOUBT
from flumecast_offline.fitting.responsive.fitting import Responsive
from flumecast_offline.fitting.unresolved.tensors import measured
from flumecast_offline.fitting.unresolved.unseen import Unseen
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.auto.lags import FIRST_PENALTY
from flumecast_offline.methods.auto.method import Auto
from flumecast_offline.methods.auto.ridge import CrossValidation
from flumecast_offline.methods.fit import REHEARSED_FRAMES, Fit, Penalty, spread_rows
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.surroundings import Surroundings
from flumecast_offline.recipe import Recipe

LOG_PENALTY = Penalty(3e-3)  # about what a long recording's validation chooses


def pair_model(model: Model, flow: Flow, signals: Signals, names: Sequence[str]) -> Bundle:
    """`signals` are the sensing channels' on the clock of `flow`, which is the paired recording with these `names`."""
    manifest = model.manifest
    channels = tuple(map(_as_logged, manifest.sensing_channels))
    first = _first_basis(model)
    coefficients = flow.snapshots.project(range(len(flow.times)), first.mean, first.modes)
    require_pairable(model, flow, first, signals)
    flow = replace(flow, n_fitted=len(flow.times), pod=replace(first, coefficients=coefficients))
    flow = replace(flow, snapshots=replace(flow.snapshots, fluid=np.isfinite(model.runtime.mean()).ravel()))
    recipe = refit_recipe(manifest, float(f"{1 / signals.step:.12g}"), is_logged=True)

    # What the first model misses of each frame is fitted as a flow of its own.
    scaling = real_scaling(model, flow, signals)
    prior = PriorEstimate.of(
        model, PairedProblem(flow, channels, signals, np.array(manifest.memory.lags), Penalty(), scaling)
    )
    rest = replace(flow, pod=replace(first, coefficients=coefficients - prior.estimates))
    memory, penalty = _memory(model, rest, signals, recipe)
    method = Auto(recipe)
    problem = PairedProblem(rest, channels, signals, np.array(memory.lags), penalty, scaling)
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
        unresolved=measured(Unseen(flow, flow.pod, rehearsal)),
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
