"""`auto`. Choose it unless you are repeating a paper: it alone uses the probes' history and their noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.export.builder import Layers
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto import ridge
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.methods.auto.lags import best_lags, lag_ladder
from flumecast_offline.methods.fit import Fit, Penalty, Problem, Rehearsal, covariance
from flumecast_offline.methods.method import MOST_UNASKED_MODES, LagRange, Method, affordable_modes
from flumecast_offline.probes.signals import PRESENT, Signals

# The modes that it starts from. Those of no use are dropped again, so more cost only training time and memory.
FEWEST_MODES = 200
MODES_A_CHANNEL = 8  # with history, a channel tells of several
HARMLESS_TRIM = 1.001  # in square error
FEWEST_KEPT_MODES = 50  # fewer would hardly speed a frame up, and sensors that move may need them

FEWEST_NETWORK_EXAMPLES = 300  # with fewer, the validation block could not tell a gain from chance
NETWORK_VALIDATION = 0.15  # the last share of the examples, on which the network must prove itself
WORTH_A_NETWORK = 0.985  # in square error: it slows every sample
RESUMED_EFFORT = 0.3  # of the usual, for a network that was trained on nearly the same probes
ENSEMBLE = 3  # networks are averaged, since each learns different accidents of the recording


class Auto(Method):
    name = "auto"
    needs_orthonormal_modes = True  # to weigh its errors
    network_is_optional = True
    answers_to_rig = True

    def refusal(self) -> str | None:
        if self.options.refine:
            return 'auto chooses its own network: `refine="snn"` goes with another `method=`'
        return None

    def default_modes(self, n_channels: int, n_values: int) -> int:
        ample = min(max(FEWEST_MODES, MODES_A_CHANNEL * n_channels), MOST_UNASKED_MODES)
        return min(max(n_channels, ample), affordable_modes(n_values))

    @property
    def reads_history(self) -> bool:
        return self.options.history

    def choose_lags(
        self, flows: Sequence[Flow], signals: Sequence[Signals], lag_range: LagRange
    ) -> tuple[Floats, list[Penalty]]:
        ladder = lag_ladder(lag_range) if self.reads_history and lag_range.timescale.resolved else PRESENT
        return best_lags(flows, signals, ladder, self.options.lead)

    def fit(self, problem: Problem, basis: Basis) -> tuple[Fit, Rehearsal]:
        """Also settles whether it has a network."""
        fit = self._linear_fit(problem, basis)
        examples = fit.examples
        noisy = examples.with_noise(examples.inputs, self.options.seed)
        if len(examples) >= FEWEST_NETWORK_EXAMPLES and self.options.effort:
            network, rehearsal = self._try_network(fit, noisy)
            if _gains_enough(basis, rehearsal):
                return replace(fit, estimator=_estimator(fit, networks=(network,))), rehearsal
        estimates = ridge.out_of_fold(examples.inputs, fit.targets.astype(np.float64), fit.noise_variance, noisy)
        return fit, Rehearsal(examples.frames, estimates)

    def trim(self, fitted: list[tuple[Fit, Rehearsal]]) -> list[tuple[Fit, Rehearsal]]:
        """The probes say next to nothing of the last modes, which yet slow every frame."""
        if self.options.modes:
            return fitted
        count = max(FEWEST_KEPT_MODES, *(_useful_modes(fit.basis, rehearsal) for fit, rehearsal in fitted))
        return [_first_modes(fit, rehearsal, count) for fit, rehearsal in fitted]

    def refit(self, problem: Problem, basis: Basis, settled: Fit) -> Fit:
        fit = self._linear_fit(problem, basis)
        if not _estimator(settled).networks:
            return fit
        networks = tuple(self._train_network(fit, slice(None), member) for member in range(1, ENSEMBLE + 1))
        return replace(fit, estimator=_estimator(fit, networks=networks))

    def resume(self, problem: Problem, basis: Basis, networks: Sequence[Layers]) -> Fit:
        """With these `networks`, which read the problem's inputs already, trained further."""
        fit = self._linear_fit(problem, basis)
        resumed = tuple(
            self._train_network(fit, slice(None), member, start) for member, start in enumerate(networks, ENSEMBLE + 1)
        )
        return replace(fit, estimator=_estimator(fit, networks=resumed))

    def _linear_fit(self, problem: Problem, basis: Basis) -> Fit:
        examples = problem.examples(basis, self.options.lead)
        noise_variance = problem.penalty.variance(examples)
        gain = ridge.solve(examples.inputs, basis.coefficients[examples.frames], noise_variance)
        return Fit(basis, examples, noise_variance, ConditionalMean(gain.T / examples.input_deviation))

    def _try_network(self, fit: Fit, noisy: Floats) -> tuple[Layers, Rehearsal]:
        """A network of the earlier examples, and its estimates of the later ones."""
        examples = fit.examples
        split = round((1 - NETWORK_VALIDATION) * len(examples))
        network = self._train_network(fit, slice(split), member=0)
        linear = ConditionalMean(_gain(fit, slice(split)).T / examples.input_deviation)
        return network, Rehearsal(
            frames=examples.frames[split:],
            coefficients=replace(linear, networks=(network,)).run(examples, noisy[split:]),
            without_network=linear.run(examples, noisy[split:]),
        )

    def _train_network(self, fit: Fit, rows: slice, member: int, start: Layers | None = None) -> Layers:
        from flumecast_offline.methods.auto.network import train_residual  # JAX takes a second to import

        inputs = fit.examples.inputs[rows]
        return train_residual(
            fit.examples,
            rows,
            targets=fit.targets[rows],
            gain=_gain(fit, rows),
            covariance=covariance(inputs, fit.noise_variance),
            effort=self.options.effort * (RESUMED_EFFORT if start else 1),
            random=np.random.default_rng([self.options.seed, member]),
            start=start,
        )


def _estimator(fit: Fit, networks: tuple[Layers, ...] = ()) -> ConditionalMean:
    """The estimator of one of this method's fits, with other `networks` if any are given."""
    assert isinstance(fit.estimator, ConditionalMean)
    return replace(fit.estimator, networks=networks or fit.estimator.networks)


def _gain(fit: Fit, rows: slice) -> Floats:
    return ridge.solve(fit.examples.inputs[rows], fit.targets[rows], fit.noise_variance)


def _gains_enough(basis: Basis, rehearsal: Rehearsal) -> bool:
    assert rehearsal.without_network is not None
    truth = basis.coefficients[rehearsal.frames]
    with_network = np.square(rehearsal.coefficients - truth).sum()
    return bool(with_network <= WORTH_A_NETWORK * np.square(rehearsal.without_network - truth).sum())


def _useful_modes(basis: Basis, rehearsal: Rehearsal) -> int:
    truth = basis.coefficients[rehearsal.frames]
    energy = np.square(truth).mean(0)
    missed = np.square(rehearsal.coefficients - truth).mean(0)
    beyond_basis = max(float(basis.variance.sum() - basis.coefficients.var(0).sum()), 0)
    error_by_count = beyond_basis + energy.sum() - (energy - missed).cumsum()
    return int(np.argmax(error_by_count <= HARMLESS_TRIM * error_by_count.min())) + 1


def _first_modes(fit: Fit, rehearsal: Rehearsal, count: int) -> tuple[Fit, Rehearsal]:
    linear = None if rehearsal.without_network is None else rehearsal.without_network[:, :count]
    return (
        replace(fit, basis=fit.basis.first(count), estimator=_estimator(fit).first(count)),
        Rehearsal(rehearsal.frames, rehearsal.coefficients[:, :count], linear),
    )
