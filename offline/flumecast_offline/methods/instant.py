"""What the papers' methods share: they read the newest sample only, through the modes' values at the probes."""

from abc import abstractmethod
from dataclasses import replace

from flumecast.arrays import Floats
from flumecast.model.sensing import channel_weights, read_cells
from flumecast_offline.bases.basis import Basis
from flumecast_offline.methods.estimator import Estimator
from flumecast_offline.methods.fit import REHEARSED_FRAMES, Fit, Problem, Rehearsal, spread_rows
from flumecast_offline.methods.method import Method
from flumecast_offline.methods.snn.refined import refined
from flumecast_offline.probes.examples import Examples


class InstantMethod(Method):
    """It has nothing to choose by validation, and the shallow network may refine it."""

    @abstractmethod
    def estimator(self, probed: Floats, examples: Examples, basis: Basis) -> Estimator:
        """From the modes at the probes, `(mode, channel)`."""

    def noise_variance(self, problem: Problem, examples: Examples) -> Floats:
        """What joins the diagonal of the inputs' covariance, by which missing values are imputed."""
        return problem.penalty.variance(examples)

    def refusal(self) -> str | None:
        if self.options.inputs:
            return f'{self.name} reads only probes: `inputs=` needs `method="auto"`'
        if self.options.has_logged_instruments:
            return f'{self.name} needs the modes\' values at the probes, which a probe log lacks: use `method="auto"`'
        if self.options.lead:
            return f'{self.name} knows only the present: `lead=` needs `method="auto"`'
        for kind in self.options.kinds:
            if kind.is_sign_blind:
                return f'{self.name} needs components with their signs, which {kind.label} lacks: use `method="auto"`'
            if kind.is_late:
                return f'{self.name} knows only the present, and {kind.label} has a delay or a lag: use `method="auto"`'
        if len({kind.own_rate for kind in self.options.kinds} - {None}) > 1:
            return f'{self.name} reads all probes at one instant, so they need one rate: use `method="auto"`'
        return None

    def fit(self, problem: Problem, basis: Basis) -> tuple[Fit, Rehearsal]:
        fit = self._fit(problem, basis)
        examples = fit.examples
        rows = spread_rows(len(examples), REHEARSED_FRAMES)
        estimates = fit.estimator.run(examples, examples.with_noise(examples.inputs[rows], self.options.seed))
        return fit, Rehearsal(examples.frames[rows], estimates)

    def refit(self, problem: Problem, basis: Basis, settled: Fit) -> Fit:
        return self._fit(problem, basis)

    def _fit(self, problem: Problem, basis: Basis) -> Fit:
        flow = problem.flow
        examples = problem.examples(basis, lead=0)
        probed = read_cells(basis.modes, *channel_weights(flow.geometry, problem.channels, flow.fluid))
        fit = Fit(basis, examples, self.noise_variance(problem, examples), self.estimator(probed, examples, basis))
        if not self.options.refine:
            return fit
        return replace(fit, estimator=refined(fit, flow.timescale.resolved, self.options.effort, self.options.seed))


class AerofoilMethod(InstantMethod):
    """The linear methods of Carter et al. (2021), section 3.3: one mode a channel, and no notion of probe noise."""

    modes_follow_channels = True

    def default_modes(self, n_channels: int, n_values: int) -> int:
        return n_channels

    def noise_variance(self, problem: Problem, examples: Examples) -> Floats:
        """Always that of the default noise, so that the stated noise changes no field."""
        return problem.penalty.weight + (problem.flow.probe_noise(None) / examples.deviation) ** 2
