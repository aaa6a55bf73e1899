"""Least squares over a grid of modes and channels: the P*-K* maps and the condition table of the ELM paper.

There are hundreds of cases, so they share placements and are scored on a sample of the held-out frames, with the
trainer's estimator but without exporting it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast.model.channels import channel_weights
from flumecast_offline.bases.basis import Basis
from flumecast_offline.fitting.condition import basis_for
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.fit import Problem
from flumecast_offline.probes.placement.naming import installed_channels
from flumecast_offline.probes.placement.placing import place
from flumecast_offline.probes.signals import cut_signals
from flumecast_offline.recipe import Recipe
from flumecast_offline.study import measures
from flumecast_offline.study.bench import rival, varied
from flumecast_offline.study.dimension import SUPPLIED, Dimension

PLACEMENTS = ("random", "qr", "deim")
MODE_STEPS, CHANNEL_STEPS = (1, 2, 3, 4, 5, 6), (1, 2, 3, 4, 5, 6, 8, 10, 12)
MOST_MAPPED_MODES = 120
SCORED_VALUES, FEWEST_SCORED_FRAMES = 1 << 21, 32


@dataclass(frozen=True)
class Recovery:
    placement: str
    modes: int
    channels: int
    sparse: float  # the mean square error from the probes
    full: float  # and from exact coefficients
    condition: float
    coherence: float


@dataclass(frozen=True)
class RecoveryMap:
    basis: str
    k95: int  # or all the modes that were computed, if those fall short
    step: int  # the modes and channels are multiples of this: K95, unless that would be too many
    full_at_k95: float
    cases: tuple[Recovery, ...]

    def normalised(self, case: Recovery) -> tuple[float, float]:
        return measures.normalised_errors(case.sparse, self.full_at_k95, case.full)

    def conditioning(self) -> list[Recovery]:
        """The paper's four budgets at K* = 2, from square to twice as many channels as modes."""
        modes = 2 * self.step
        return [case for case in self.cases if case.modes == modes and modes <= case.channels <= 2 * modes]


class Recoverer:
    """`l2` on the basis, with the noise and under the rig of `recipe`."""

    def __init__(self, flow: Flow, recipe: Recipe) -> None:
        self._flow, self._recipe, held = flow, recipe, flow.held_out
        count = max(FEWEST_SCORED_FRAMES, SCORED_VALUES // flow.geometry.size)
        self._frames = np.unique(np.linspace(held.start, held.stop - 1, count).astype(int))
        self._truth = np.vstack([flow.snapshots.measured(range(f, f + 1)) for f in self._frames]) - flow.pod.mean

    def basis(self, modes: int) -> Basis:
        return basis_for(self._recipe, self._flow, self._flow.pod, modes)

    def full_error(self, basis: Basis) -> float:
        flow = self._flow
        exact = basis.least_squares(flow.snapshots.project(flow.held_out, basis.mean, basis.modes))
        return measures.mean_square_error(self._truth, exact[self._frames - flow.n_fitted] @ basis.modes)

    def limit(self, basis: Basis) -> float:
        """The r.m.s. error with exact coefficients, over the r.m.s. fluctuation."""
        return float(np.sqrt(self.full_error(basis) / np.nanmean(np.square(self._truth, dtype=np.float64))))

    def cases(self, basis: Basis, budgets: Sequence[int], placements: Sequence[str] = PLACEMENTS) -> Iterator[Recovery]:
        """One for each placement and each of the `budgets` of channels that the rig allows."""
        flow, recipe, full = self._flow, self._recipe, self.full_error(basis)
        installed = len(installed_channels(flow.geometry, recipe.rig))
        for placement in placements:
            if not (channels := self._place(basis, placement, [b - installed for b in budgets if b >= installed])):
                continue
            signals = cut_signals(flow, channels, flow.probe_noise(recipe.noise))
            readings = signals.noisy(recipe.seed)[self._frames]
            cells, weights = channel_weights(flow.geometry, channels, flow.fluid)
            probed = (basis.modes[:, cells] * weights).sum(-1)
            for count in (budget for budget in budgets if installed <= budget <= len(channels)):
                own = replace(signals, values=signals.values[:, :count])
                fit, _ = recipe.make_method().fit(Problem.without_history(flow, channels[:count], own), basis)
                coefficients = (readings[:, :count] - fit.examples.centre) @ fit.estimator.matrix
                yield Recovery(
                    placement=placement,
                    modes=len(basis),
                    channels=count,
                    sparse=measures.mean_square_error(self._truth, coefficients.astype(np.float32) @ basis.modes),
                    full=full,
                    condition=measures.condition_number(probed[:, :count]),
                    coherence=measures.coherence(probed[:, :count], basis.modes, int(flow.snapshots.fluid.sum())),
                )

    def _place(self, basis: Basis, placement: str, counts: Sequence[int]) -> tuple[Channel, ...]:
        """The most of `counts` that fit. These placements are greedy, so the first channels serve smaller counts."""
        for count in sorted(counts, reverse=True):
            with suppress(FlumecastError):
                recipe = varied(self._recipe, probes=None, channels=count, placement=placement)
                return place([self._flow], basis, recipe)
        return ()


def basis_settings(name: str, recipe: Recipe) -> dict[str, object]:
    return {"basis_file": recipe.basis_file} if name == SUPPLIED else {"basis": name}


def map_recovery(flow: Flow, recipe: Recipe, dimension: Dimension) -> RecoveryMap:
    recoverer = Recoverer(flow, rival(recipe, method="l2", **basis_settings(dimension.basis, recipe)))
    k95 = dimension.k95 or len(dimension.errors)
    step = max(1, min(k95, min(MOST_MAPPED_MODES, len(dimension.errors)) // MODE_STEPS[-1]))
    cases: list[Recovery] = []
    for multiple in MODE_STEPS:
        if len(basis := recoverer.basis(multiple * step)) == multiple * step:
            budgets = {step * steps for steps in CHANNEL_STEPS} | ({len(basis) + 2} if multiple == 2 else set())
            cases += recoverer.cases(basis, sorted(budgets))
    return RecoveryMap(dimension.basis, k95, step, recoverer.full_error(recoverer.basis(k95)), tuple(cases))
