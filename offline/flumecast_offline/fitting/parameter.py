"""What a model gains when its conditions are numbers: conditions in between, an output, and perhaps a channel."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Channel, Manifest, Output, Role
from flumecast.model.bundle.folder import PARAMETER, graph_name
from flumecast.model.bundle.manifest import MOST_CONDITIONS
from flumecast.model.parameter import Parameter
from flumecast_offline.export.graphs import constants_graph
from flumecast_offline.fitting.condition import FittedCondition
from flumecast_offline.flows.flow import Flow
from flumecast_offline.interpolation.between import problem_between
from flumecast_offline.interpolation.curve import fit_curve
from flumecast_offline.interpolation.labels import label_like
from flumecast_offline.methods.fit import Problem
from flumecast_offline.quantities.names import is_free
from flumecast_offline.recipe import Recipe

ESTIMATE = "_estimate"  # after the output's name, where a channel or a layer has the parameter's own
UNLIKE_ERRORS = 4  # times each other: one flow at two settings seldom differs by more than twice
EFFORT_BETWEEN = 0.5  # such a condition has the frames of two, and its networks should take the time of one


def require_parameter(parameter: Parameter, flow: Flow, channels: Sequence[Channel], is_given: bool) -> None:
    """Refuse one that the model has no room for."""
    if len(parameter.values) > MOST_CONDITIONS:
        raise FlumecastError(
            f"With those in between there are {len(parameter.values)} conditions; a model takes {MOST_CONDITIONS}. "
            "Give fewer, or `interpolate=False`."
        )
    outputs = flow.outputs.described if flow.outputs else ()
    names = [channel.name for channel in channels] + [output.name for output in outputs]
    if (is_given and parameter.name in names) or not is_free(
        parameter.name + ESTIMATE, flow.geometry, channels, outputs
    ):
        raise FlumecastError(
            f"The conditions' number cannot be called {parameter.name!r}, since that name is in use. "
            "Give the labels another, as in `conditions=` angle=18."
        )


def problems_between(recorded: Sequence[Problem], parameter: Parameter, recipe: Recipe) -> list[Problem]:
    """In the order of the parameter's values."""
    pairs = pairwise(recorded[index] for index in parameter.recorded)
    return [
        problem_between(neighbours, label_like(recorded[0].flow.name, value), recipe)
        for neighbours, value in zip(pairs, parameter.values[parameter.n_recorded :], strict=True)
    ]


def unlike_neighbours(parameter: Parameter, errors: Sequence[float]) -> Iterator[str]:
    """A note on each pair whose held-out `errors` show flows of different kinds, as a periodic and a chaotic one."""
    for pair in pairwise(parameter.recorded):
        least, most = sorted(errors[index] for index in pair)
        if most > UNLIKE_ERRORS * least:
            low, high = (parameter.values[index] for index in pair)
            yield (
                f"The flow seems to change its kind between {low:g} and {high:g}, so one in between may be taken for "
                f'either of them. Record one there, or give the number live: `inputs="{parameter.name}"`.'
            )


def recipe_for(flow: Flow, recipe: Recipe) -> Recipe:
    """By which that condition is fitted."""
    return recipe if flow.is_recorded else recipe.model_copy(update={"effort": EFFORT_BETWEEN * recipe.effort})


def with_parameter(manifest: Manifest, parameter: Parameter, is_given: bool) -> Manifest:
    """Its output comes last, and so does its channel, but for any plan."""
    channels = list(manifest.channels)
    if is_given:
        channels.insert(len(channels) - len(manifest.columns(Role.PLAN)), Channel.of_parameter(parameter))
    has_own_name = is_free(parameter.name, manifest.grid, channels, manifest.outputs)
    estimate = Output(
        name=parameter.name if has_own_name else parameter.name + ESTIMATE,
        unit=parameter.unit,
        description="the conditions' number, as the probes show it",
        speed_power=0,
    )
    outputs = (*manifest.outputs, estimate)
    return manifest.model_copy(update={"parameter": parameter, "channels": tuple(channels), "outputs": outputs})


def parameter_graphs(conditions: Sequence[FittedCondition], manifest: Manifest) -> dict[str, bytes]:
    """By file name, from the signals that the `conditions` were fitted to; none if there is no parameter."""
    if manifest.parameter is None:
        return {}
    rising = [conditions[index] for index in np.argsort(manifest.parameter.values)]
    signals = [condition.fit.examples.signals for condition in rising]
    curve = fit_curve(signals, [condition.mean for condition in rising], manifest.memory.settle)
    return {graph_name(PARAMETER, 0): constants_graph(PARAMETER, curve.by_name())}
