"""A scored candidate's weights, fitted again to all frames."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from flumecast.model.bundle.folder import graph_name
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.tensors import ErrorMaps
from flumecast_offline.evaluation.scoring import Scores
from flumecast_offline.export.fast_decoder import fast_decoder
from flumecast_offline.fitting.condition import FittedCondition, alarm_limits, all_graphs, basis_for, responsive_parts
from flumecast_offline.fitting.error_map import widened
from flumecast_offline.fitting.parameter import recipe_for
from flumecast_offline.fitting.record import FlowRecord
from flumecast_offline.methods.fit import Fit, Problem
from flumecast_offline.recipe import Recipe

MOST_COMMISSIONED_CHANNELS = 64  # with more, one probe matters little, and finding them all would outlast training
ENSEMBLE_GAIN = 0.93  # the error of three networks of all the frames, over that of the one that was scored
BAND_DOUBT = 0.5  # over the root of the held-out frames: about the standard error of a factor found on them


def refitted(condition: FittedCondition, scores: Scores, memory: Memory, recipe: Recipe) -> FittedCondition:
    """With the same probes and settings, and an uncertainty that would have matched the held-out r.m.s. error."""
    problem = condition.problem
    flow = problem.flow
    recipe = recipe_for(flow, recipe)
    n_modes = len(condition.fit.basis)
    basis = basis_for(recipe, flow, flow.whole_pod, n_modes).padded(n_modes)
    fit = recipe.make_method().refit(problem, basis, condition.fit)

    factor = scores.rms_factor
    if fit.estimator.network_tolerance:
        factor **= 0.5  # the network's validation block was unseen too, and counts as much as the held-out one
        factor *= ENSEMBLE_GAIN
    factor *= 1 + BAND_DOUBT / len(flow.held_out) ** 0.5  # too narrow a band is the worse fault
    is_kept = recipe.make_method().answers_to_rig and len(problem.channels) <= MOST_COMMISSIONED_CHANNELS
    record = FlowRecord.of(problem, fit) if is_kept else None
    maps = widened(condition.error_maps, factor)
    final = finished(problem, fit, maps, record, memory, recipe)
    if flow.mean_doubt is not None:
        maps = replace(maps, error_variance=maps.error_variance + flow.mean_doubt)
    outputs = condition.outputs and condition.outputs.refitted(problem, fit, recipe, scores.output_misses)
    return replace(final, error_maps=maps, outputs=outputs)


def final_graphs(
    conditions: Sequence[FittedCondition], errors: Sequence[float]
) -> tuple[dict[str, bytes], list[JsonValue]]:
    """By file name, with fast decoders for models of these relative `errors`; and how far each of those differs."""
    graphs = all_graphs(conditions)
    differences: list[JsonValue] = []
    for index, (condition, error) in enumerate(zip(conditions, errors, strict=True)):
        if fast := fast_decoder(condition.problem.flow.geometry, condition.mean, condition.fit.basis, error):
            graphs[graph_name("fast_decoder", index)] = fast.graph
            differences.append(fast.difference)
    return graphs, differences


def finished(
    problem: Problem, fit: Fit, maps: ErrorMaps, record: FlowRecord | None, memory: Memory, recipe: Recipe
) -> FittedCondition:
    """A final fit, with all that judges its samples."""
    responsive = responsive_parts(problem, fit, memory, recipe)
    if record:
        responsive = responsive.watching(fit, problem.channels, record.surroundings, memory, maps, recipe.seed)
    return FittedCondition(
        problem=problem,
        fit=fit,
        limits=alarm_limits(problem, fit, memory, recipe),
        error_maps=maps,
        responsive=responsive,
        record=record,
    )
