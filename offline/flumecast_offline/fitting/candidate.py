"""A model fitted to all frames but the last block, and scored on that block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.cores import CORES
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Manifest, Model
from flumecast.model.bundle.folder import Bundle
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.engine import Engine
from flumecast.model.parameter import Parameter
from flumecast_offline.bases.basis import Basis
from flumecast_offline.evaluation.held_out import score_held_out
from flumecast_offline.evaluation.scoring import Scores
from flumecast_offline.fitting.condition import FittedCondition, alarm_limits, all_graphs, basis_for, responsive_parts
from flumecast_offline.fitting.error_map import map_error
from flumecast_offline.fitting.memory import choose_memory
from flumecast_offline.fitting.outputs import FittedOutputs
from flumecast_offline.fitting.parameter import (
    parameter_graphs,
    problems_between,
    recipe_for,
    require_parameter,
    with_parameter,
)
from flumecast_offline.fitting.quantities import with_quantities
from flumecast_offline.fitting.sensing import logs_of, sense
from flumecast_offline.fitting.sizing import require_modes, wanted_modes
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.fit import Fit, Problem, Rehearsal
from flumecast_offline.quantities.names import require_output_names
from flumecast_offline.recipe import Recipe

LONGEST_LEAD = 0.25  # of a recording, whose first frames have no samples that long before them
MOST_PLAN_STEPS = 16  # each is a channel to feed; over a longer lead they are more than a sample apart


@dataclass(frozen=True)
class Candidate:
    """Its probes and settings are final; only its weights change in the refit."""

    model: Model
    conditions: tuple[FittedCondition, ...]
    scores: tuple[Scores, ...]  # one a condition


def try_recipe(
    flows: Sequence[Flow],
    recipe: Recipe,
    note: Callable[[str], None] = lambda _: None,
    parameter: Parameter | None = None,
) -> Candidate:
    """`flows` are the recorded conditions; with a `parameter`, those in between follow them.

    The held-out frames take no part in anything but the scores.
    """
    _require_lead(flows, recipe)
    bases = _bases(flows, recipe)
    logged = logs_of(flows, recipe, note) if recipe.probe_logs else None
    flows = with_quantities(flows, logged, recipe)
    channels, signals = sense(flows, logged, bases[0], recipe, note)
    if flows[0].outputs:
        require_output_names(flows[0].outputs.described, flows[0].geometry, channels)
    if parameter:
        require_parameter(parameter, flows[0], channels, recipe.parameter_is_input)
    memory, penalties = choose_memory(flows, signals, recipe)
    problems = [
        Problem(flow, channels, flow_signals, np.array(memory.lags), penalty)
        for flow, flow_signals, penalty in zip(flows, signals, penalties, strict=True)
    ]
    for problem in problems_between(problems, parameter, recipe) if parameter else ():
        problems.append(problem)
        n_modes = len(bases[0])
        bases.append(basis_for(recipe, problem.flow, problem.flow.pod, n_modes).first(n_modes).padded(n_modes))
    methods = [recipe_for(problem.flow, recipe).make_method() for problem in problems]
    fits = [method.fit(problem, basis) for method, problem, basis in zip(methods, problems, bases, strict=True)]
    fitted = methods[0].trim(fits)
    conditions = tuple(
        _condition(problem, fit, rehearsal, memory, recipe)
        for problem, (fit, rehearsal) in zip(problems, fitted, strict=True)
    )
    model = _model(conditions, memory, recipe, parameter)
    scores = tuple(_score(model, index, condition, recipe) for index, condition in enumerate(conditions))
    return Candidate(model, conditions, scores)


def _model(conditions: Sequence[FittedCondition], memory: Memory, recipe: Recipe, parameter: Parameter | None) -> Model:
    manifest = _manifest(conditions, memory, recipe)
    if parameter:
        manifest = with_parameter(manifest, parameter, recipe.parameter_is_input)
    return Model(Bundle(manifest, all_graphs(conditions) | parameter_graphs(conditions, manifest)), Engine(CORES))


def _score(model: Model, index: int, condition: FittedCondition, recipe: Recipe) -> Scores:
    """Made-up frames would be recognised as those that they are made of, so their condition is tried alone."""
    problem = condition.problem
    if not problem.flow.is_recorded:
        model = _model([condition], model.manifest.memory, recipe, parameter=None)
        index = 0
    return score_held_out(model, index, problem.flow, problem.signals, condition.fit.basis, recipe.seed)


def _condition(problem: Problem, fit: Fit, rehearsal: Rehearsal, memory: Memory, recipe: Recipe) -> FittedCondition:
    responsive = responsive_parts(problem, fit, memory, recipe)
    return FittedCondition(
        problem=problem,
        fit=fit,
        limits=alarm_limits(problem, fit, memory, recipe),
        error_maps=map_error(
            problem.flow, fit.basis, rehearsal, responsive.widening(fit, rehearsal.frames, recipe.seed)
        ),
        responsive=responsive,
        rehearsal=rehearsal,
        outputs=FittedOutputs.of(problem, fit, responsive, recipe),
    )


def _require_lead(flows: Sequence[Flow], recipe: Recipe) -> None:
    longest = LONGEST_LEAD * min(max(map(len, flow.recordings)) * flow.timescale.step for flow in flows)
    if recipe.lead > longest:
        raise FlumecastError(f"`lead=` is {recipe.lead:g}; it may be 0 to {longest:.3g}, a quarter of the recording.")
    within_burst = min(flow.timescale.burst for flow in flows) / 2
    if recipe.lead > within_burst and not recipe.has_logged_instruments:
        raise FlumecastError(f"`lead=` is {recipe.lead:g}; the gaps between frames allow 0 to {within_burst:.3g}.")


def _bases(flows: Sequence[Flow], recipe: Recipe) -> list[Basis]:
    """One for each condition, all of one size."""
    wanted = wanted_modes(recipe, flows[0].geometry)
    bases = [basis_for(recipe, flow, flow.pod, wanted) for flow in flows]
    available = min(map(len, bases))
    require_modes(recipe, wanted, available, min(flow.n_fitted for flow in flows))
    return [basis.first(available) for basis in bases]


def _manifest(conditions: Sequence[FittedCondition], memory: Memory, recipe: Recipe) -> Manifest:
    problem = conditions[0].problem
    geometry = problem.flow.geometry
    channels = problem.channels
    if recipe.freestream:
        channels += (Channel.free_stream(geometry.units[0]),)
    rate = recipe.probe_rate or float(f"{1 / problem.signals.step:.12g}")  # 100, not 99.99999999999
    if recipe.plan and problem.flow.inputs:
        steps = int(np.clip(round(recipe.lead * rate), 1, MOST_PLAN_STEPS))
        channels += tuple(step for known in problem.flow.inputs.described for step in known.plan(recipe.lead, steps))
    tolerances = [condition.fit.estimator.network_tolerance for condition in conditions]
    return Manifest(
        grid=geometry,
        channels=channels,
        time_unit=problem.flow.time_unit,
        rate=rate,
        lead=recipe.lead,
        basis="supplied" if recipe.basis_file else recipe.basis,
        placement="logged" if recipe.has_logged_instruments else recipe.placement,
        method=recipe.method,
        refine=recipe.refine,
        n_modes=len(conditions[0].fit.basis),
        conditions=tuple(condition.problem.flow.name for condition in conditions),
        memory=memory,
        rules=RULES,
        screen=recipe.screen,
        sparsity=conditions[0].fit.estimator.sparsity,
        network_tolerance=next(filter(None, tolerances), None),
        freestream=recipe.freestream,
        outputs=problem.flow.outputs.described if problem.flow.outputs else (),
    )
