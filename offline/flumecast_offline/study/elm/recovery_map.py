"""Least squares over a grid of modes and channels: the paper's P*-K* maps and its table of condition numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

from flumecast_offline.flows.flow import Flow
from flumecast_offline.recipe import Recipe
from flumecast_offline.study.elm import measures
from flumecast_offline.study.elm.dimension import BasisErrors
from flumecast_offline.study.elm.recovery import Recoverer, RecoveryCase
from flumecast_offline.study.pipelines import basis_options, rival

MODE_STEPS = (1, 2, 3, 4, 5, 6)  # K*, where a step is K95
CHANNEL_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 12)  # P*, up to twice the most modes
MOST_MAPPED_MODES = 120  # a map has up to 165 cases, so a flow with a large K95 takes smaller steps
CONDITIONING_STEPS = 2  # K* in the paper's table 2
SPARE_CHANNELS = 2  # beyond the modes, in that table's nearly square case


@dataclass(frozen=True)
class RecoveryMap:
    """The cases of one basis."""

    basis: str
    k95: int  # or all the modes that were computed, if those fall short
    step: int  # the modes and channels are multiples of this: K95, unless that would be too many
    full_at_k95: float  # the mean square error from exact coefficients of K95 modes
    cases: tuple[RecoveryCase, ...]

    def normalised(self, case: RecoveryCase) -> tuple[float, float]:
        """ε1 and ε2."""
        return measures.normalised_errors(case.sparse, self.full_at_k95, case.full)

    def conditioning(self) -> list[RecoveryCase]:
        """The cases of table 2, from square to twice as many channels as modes."""
        n_modes = CONDITIONING_STEPS * self.step
        return [case for case in self.cases if case.n_modes == n_modes and n_modes <= case.n_channels <= 2 * n_modes]


def map_recoveries(flow: Flow, recipe: Recipe, bases: Sequence[BasisErrors]) -> list[RecoveryMap]:
    """Of the orthonormal bases, which leaves out the plain ELM; a random one at the recipe's seed only."""
    mapped = [errors for errors in bases if errors.basis != "elm" and errors.seed in (None, recipe.seed)]
    return [map_recovery(flow, recipe, errors) for errors in mapped]


def map_recovery(flow: Flow, recipe: Recipe, errors: BasisErrors) -> RecoveryMap:
    """Of the basis that has these `errors`, with `l2` as in the paper."""
    recoverer = Recoverer(flow, rival(recipe, method="l2", **basis_options(errors.basis, recipe)))
    n_computed = len(errors.errors)
    k95 = errors.k95 or n_computed
    largest_step = min(MOST_MAPPED_MODES, n_computed) // MODE_STEPS[-1]
    step = max(1, min(k95, largest_step))

    cases: list[RecoveryCase] = []
    for mode_steps in MODE_STEPS:
        basis = recoverer.basis(mode_steps * step)
        if len(basis) < mode_steps * step:
            continue
        channel_counts = {channel_steps * step for channel_steps in CHANNEL_STEPS}
        if mode_steps == CONDITIONING_STEPS:
            channel_counts.add(len(basis) + SPARE_CHANNELS)
        cases += recoverer.cases(basis, sorted(channel_counts))
    full_at_k95 = recoverer.full_error(recoverer.basis(k95))
    return RecoveryMap(errors.basis, k95=k95, step=step, full_at_k95=full_at_k95, cases=tuple(cases))
