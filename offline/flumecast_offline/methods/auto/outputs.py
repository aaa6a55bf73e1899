"""Outputs, each estimated directly from the window of samples: linearly, and by a network where that gains.

A nonlinear function of the estimated field would be biased, since that field is only a conditional mean.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Output
from flumecast_offline.export.builder import GraphBuilder, Layers
from flumecast_offline.flows.flow import Series
from flumecast_offline.methods.auto import ridge
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.auto.lags import FIRST_PENALTY
from flumecast_offline.methods.auto.method import (
    ENSEMBLE,
    FEWEST_NETWORK_EXAMPLES,
    NETWORK_VALIDATION,
    WORTH_A_NETWORK,
)
from flumecast_offline.methods.fit import Penalty, covariance
from flumecast_offline.methods.method import MethodOptions
from flumecast_offline.probes.examples import FEWEST_EXAMPLES, Examples

WIDTH = 128  # of the networks: a few numbers need less than a field, and a control loop waits for them
NETWORK_STREAM = 103  # joins the seed, so that these networks are drawn apart from the field's


@dataclass(frozen=True)
class OutputMisses:
    """Estimate less truth in some frames, `(frame, output)`, by weights that had not seen them."""

    frames: Ints
    final: Floats
    linear: Floats


@dataclass(frozen=True)
class OutputModel:
    """The outputs are `mean` plus what `estimator` gives."""

    described: tuple[Output, ...]
    mean: Floats
    estimator: ConditionalMean
    penalties: tuple[Penalty, ...]
    uses_network: Bools  # (output,)

    @classmethod
    def settled(cls, examples: Examples, outputs: Series[Output], options: MethodOptions) -> tuple[Self, OutputMisses]:
        """With its penalties and networks chosen by validation."""
        lesson = _Lesson.of(examples, outputs)
        examples = lesson.examples
        validations = (ridge.CrossValidation(examples, column[:, None]) for column in lesson.targets.T)
        penalties = tuple(each.best(np.arange(examples.inputs.shape[1]), FIRST_PENALTY)[1] for each in validations)
        noisy = examples.with_noise(examples.inputs, options.seed)
        model = cls(
            described=outputs.described,
            mean=lesson.mean,
            estimator=lesson.estimator(penalties),
            penalties=penalties,
            uses_network=np.zeros(len(penalties), bool),
        )
        if len(examples) >= FEWEST_NETWORK_EXAMPLES and options.effort:
            split = round((1 - NETWORK_VALIDATION) * len(examples))
            network = lesson.network(penalties, slice(split), options, member=0)
            trial = lesson.estimator(penalties, slice(split))
            linear = trial.run(examples, noisy[split:]) - lesson.targets[split:]
            final = replace(trial, networks=(network,)).run(examples, noisy[split:]) - lesson.targets[split:]
            gains = np.square(final).sum(0) <= WORTH_A_NETWORK * np.square(linear).sum(0)
            if gains.any():
                misses = OutputMisses(examples.frames[split:], np.where(gains, final, linear), linear)
                return replace(model, uses_network=gains)._with_networks([network]), misses
        estimates = [
            ridge.out_of_fold(examples.inputs, column[:, None], penalty.variance(examples), noisy)
            for column, penalty in zip(lesson.targets.T, penalties, strict=True)
        ]
        linear = np.hstack(estimates) - lesson.targets
        return model, OutputMisses(examples.frames, linear, linear)

    def refitted(self, examples: Examples, outputs: Series[Output], options: MethodOptions) -> Self:
        """New weights for the same choices."""
        lesson = _Lesson.of(examples, outputs)
        members = range(1, ENSEMBLE + 1) if self.uses_network.any() else ()
        networks = [lesson.network(self.penalties, slice(None), options, member) for member in members]
        return replace(self, mean=lesson.mean, estimator=lesson.estimator(self.penalties))._with_networks(networks)

    def export(self, examples: Examples) -> bytes:
        """outputs.onnx, for the `examples` that it was fitted to."""
        graph = GraphBuilder("outputs")
        totals = graph.node("Add", self.estimator.add_to(graph, examples), graph.tensor("output_mean", self.mean))
        least = np.array([-np.inf if output.least is None else output.least for output in self.described])
        bounded = graph.node("Max", totals, graph.tensor("output_least", least))
        graph.output("outputs", bounded, ("frames", len(self.described)))
        return graph.finish()

    def _with_networks(self, networks: list[Layers]) -> Self:
        kept = tuple(
            (*hidden, (weights * self.uses_network, bias * self.uses_network)) for *hidden, (weights, bias) in networks
        )
        return replace(self, estimator=replace(self.estimator, networks=kept))


@dataclass(frozen=True)
class _Lesson:
    """The examples in which every output is known."""

    examples: Examples
    targets: Floats  # (example, output), less `mean`
    mean: Floats

    @classmethod
    def of(cls, examples: Examples, outputs: Series[Output]) -> Self:
        values = outputs.values[examples.frames]
        is_known = np.isfinite(values).all(1)
        if is_known.sum() < FEWEST_EXAMPLES:
            rarest = outputs.described[int(np.isfinite(values).sum(0).argmin())]
            raise FlumecastError(
                f"Only {is_known.sum()} of the fitted frames have a value of {rarest.name} and of any other output; "
                f"training needs {FEWEST_EXAMPLES} or more."
            )
        values = values[is_known]
        for output, extent in zip(outputs.described, np.ptp(values, axis=0), strict=True):
            if not extent:
                raise FlumecastError(f"The output {output.name} is the same in all fitted frames: it cannot be learnt.")
        inputs = examples.inputs[is_known]
        known = replace(examples, frames=examples.frames[is_known], times=examples.times[is_known], inputs=inputs)
        # The inputs are centred on all examples, so the outputs must be centred on those too.
        offset = examples.inputs.mean(0) - inputs.mean(0)
        slopes = ridge.solve(inputs - inputs.mean(0), values - values.mean(0), FIRST_PENALTY.variance(examples))
        mean = values.mean(0) + offset @ slopes
        return cls(known, values - mean, mean)

    def estimator(self, penalties: tuple[Penalty, ...], rows: slice = slice(None)) -> ConditionalMean:
        return ConditionalMean(self._gain(penalties, rows).T / self.examples.input_deviation)

    def network(self, penalties: tuple[Penalty, ...], rows: slice, options: MethodOptions, member: int) -> Layers:
        """It learns what the linear stage misses of each output, all of them scaled to count alike."""
        from flumecast_offline.methods.auto.network import train_residual  # JAX takes a second to import

        inputs = self.examples.inputs[rows]
        gain = self._gain(penalties, rows)
        sizes = (self.targets[rows] - inputs @ gain).std(0) + np.finfo(np.float32).tiny
        *hidden, (weights, bias) = train_residual(
            self.examples,
            rows,
            targets=self.targets[rows] / sizes,
            gain=gain / sizes,
            covariance=covariance(inputs, penalties[0].variance(self.examples)),
            effort=options.effort,
            random=np.random.default_rng([options.seed, NETWORK_STREAM, member]),
            width=WIDTH,
        )
        return *hidden, (weights * sizes, bias * sizes)

    def _gain(self, penalties: tuple[Penalty, ...], rows: slice) -> Floats:
        columns = [
            ridge.solve(self.examples.inputs[rows], column[rows], penalty.variance(self.examples))
            for column, penalty in zip(self.targets.T, penalties, strict=True)
        ]
        return np.column_stack(columns)
