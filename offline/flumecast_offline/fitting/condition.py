"""One fitted condition: all that the runtime will know of it, and its graphs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.folder import OUTPUTS, SURROUNDINGS, graph_name
from flumecast.model.bundle.manifest import Memory
from flumecast.model.bundle.tensors import AlarmLimits, ErrorMaps, FieldStatistics, InputStatistics, TensorGroup
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.choice import make_basis
from flumecast_offline.export.graphs import global_basis_graph, statistics_graph
from flumecast_offline.fitting.limits import find_limits
from flumecast_offline.fitting.memory import feed_step
from flumecast_offline.fitting.outputs import FittedOutputs
from flumecast_offline.fitting.record import FlowRecord
from flumecast_offline.fitting.responsive.fitting import Responsive
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.fit import Fit, Problem, Rehearsal, covariance
from flumecast_offline.recipe import Recipe

LEAST_UNEXPLAINED = 1e-8  # of the largest variance: a moving sensor's reading is divided by it


def basis_for(recipe: Recipe, flow: Flow, pod: Basis, count: int) -> Basis:
    """Up to `count` modes of the recipe's basis, as its method needs them, of the same frames as `pod`."""
    orthonormal = recipe.make_method().needs_orthonormal_modes
    return make_basis(recipe, flow.geometry, flow.snapshots, pod, count, orthonormal)


def alarm_limits(problem: Problem, fit: Fit, memory: Memory, recipe: Recipe) -> AlarmLimits:
    """For the feed that the recipe expects."""
    resolved = problem.flow.timescale.resolved or memory.has_history
    return find_limits(fit, memory, feed_step(problem.signals, recipe), resolved, recipe.seed)


def responsive_parts(problem: Problem, fit: Fit, memory: Memory, recipe: Recipe) -> Responsive:
    """All that need no record of the flow. The papers' methods stay as they were published."""
    if not recipe.make_method().answers_to_rig:
        return Responsive()
    return Responsive.of(fit, memory, problem.flow.timescale.resolved, recipe.seed)


@dataclass(frozen=True)
class FittedCondition:
    problem: Problem
    fit: Fit
    limits: AlarmLimits
    error_maps: ErrorMaps
    responsive: Responsive
    record: FlowRecord | None = None  # only in a finished model that can be commissioned
    outputs: FittedOutputs | None = None
    rehearsal: Rehearsal | None = None  # only in a candidate
    unresolved: tuple[TensorGroup, ...] = ()  # only in a finished model

    @property
    def mean(self) -> Floats:
        """`(value,)`, NaN in solids."""
        return np.where(self.problem.flow.snapshots.fluid, self.fit.basis.mean, np.nan)

    def graphs(self, index: int) -> dict[str, bytes]:
        """Its files, as the condition of that number."""
        fit = self.fit
        tensors = self._input_statistics(), self.limits, self.error_maps, self._field_statistics()
        of_outputs = [self.outputs.statistics(fit.examples)] if self.outputs else []
        graphs = {
            graph_name("global_basis", index): global_basis_graph(
                self.problem.flow.geometry, self.mean, fit.basis.modes
            ),
            graph_name("estimator", index): fit.estimator.export(fit.examples),
            graph_name("statistics", index): statistics_graph(
                (*tensors, *fit.estimator.tensors, *self.responsive.tensors, *of_outputs, *self.unresolved)
            ),
        }
        if self.outputs:
            graphs[graph_name(OUTPUTS, index)] = self.outputs.model.export(fit.examples)
        if self.record:
            graphs[graph_name(SURROUNDINGS, index)] = self.record.graph()
        return graphs

    def _input_statistics(self) -> InputStatistics:
        examples = self.fit.examples
        gain = examples.input_deviation[:, None] * self.fit.estimator.matrix
        return InputStatistics(
            centre=examples.centre,
            deviation=examples.deviation,
            covariance=covariance(examples.inputs, self.fit.noise_variance),
            gain=gain,
            sensitivity=gain @ self.fit.basis.overlaps @ gain.T / self.problem.flow.snapshots.fluid.sum(),
        )

    def _field_statistics(self) -> FieldStatistics:
        basis = self.fit.basis
        coefficients = basis.coefficients.astype(np.float64)
        noise_variance = np.float32(self.problem.signals.typical_noise**2 + LEAST_UNEXPLAINED * basis.variance.max())
        return FieldStatistics(
            fluctuation=np.where(self.problem.flow.snapshots.fluid, np.sqrt(basis.variance), np.nan),
            mode_covariance=coefficients.T @ coefficients / len(coefficients),
            unexplained_variance=basis.unexplained() + noise_variance,
        )


def all_graphs(conditions: Sequence[FittedCondition]) -> dict[str, bytes]:
    """By file name."""
    graphs: dict[str, bytes] = {}
    for index, condition in enumerate(conditions):
        graphs |= condition.graphs(index)
    return graphs
