"""The sweep of Carter et al. (2021), "the aerofoil paper": Methods 1 to 3 and the SNN against the channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods import AEROFOIL_METHODS
from flumecast_offline.recipe import Recipe
from flumecast_offline.study.bench import RecipeBench, Say
from flumecast_offline.study.outcome import RecipeOutcome, as_fields, measured_field
from flumecast_offline.study.pipelines import rival

AEROFOIL_PLACEMENTS = ("qdeim", "random")  # the paper's two
MOST_SNN_CHANNELS = 16  # about the 14 at which the paper shows its SNN
MOST_SNN_COUNTS = 3  # each count trains six networks


@dataclass(frozen=True)
class AerofoilShowcase:
    """The paper's pipelines at one count, with the truth that they estimate."""

    outcomes: tuple[RecipeOutcome, ...]
    truth: Floats  # the frame of the outcomes' fields
    limit: Floats  # that frame from its exact POD coefficients
    singular_values: Floats  # of the exact coefficients

    @property
    def n_channels(self) -> int:
        """Of each outcome, installed ones included."""
        return len(self.outcomes[0].channels)


def sweep_aerofoil(
    bench: RecipeBench, recipe: Recipe, channel_counts: Sequence[int], say: Say
) -> tuple[RecipeOutcome, ...]:
    """The linear methods at every count, then with the SNN at a few small ones unless `recipe` has no effort."""

    def sweep(counts: Sequence[int], refine: str | None) -> list[RecipeOutcome]:
        outcomes = []
        for count, placement in product(counts, AEROFOIL_PLACEMENTS):
            say(f"  {count}-channel layouts, {placement}{', with the SNN' if refine else ''}")
            for method in AEROFOIL_METHODS:
                pipeline = rival(recipe, method=method, placement=placement, refine=refine)
                if outcome := bench.attempt(pipeline, count, "channels"):
                    outcomes.append(outcome)
        return outcomes

    linear = sweep(channel_counts, refine=None)
    if not recipe.effort:
        return tuple(linear)
    return (*linear, *sweep(_snn_counts(linear), refine="snn"))


def make_showcase(flow: Flow, swept: Sequence[RecipeOutcome]) -> AerofoilShowcase | None:
    """At the largest count that the SNN is tried at. None if the sweep found nothing possible."""
    if not swept:
        return None
    count = _snn_counts(swept)[-1]
    outcomes = tuple(outcome for outcome in swept if outcome.count == count)
    frame = outcomes[0].frame
    basis = flow.pod.first(outcomes[0].n_modes)
    exact = flow.snapshots.project(flow.held_out, basis.mean, basis.modes)
    return AerofoilShowcase(
        outcomes=outcomes,
        truth=measured_field(flow, frame),
        limit=as_fields(flow, basis.mean + exact[frame - flow.n_fitted] @ basis.modes),
        singular_values=np.linalg.svdvals(exact),
    )


def _snn_counts(outcomes: Sequence[RecipeOutcome]) -> list[int]:
    """The largest counts that are small enough, ascending; the first if none is."""
    small = [outcome for outcome in outcomes if len(outcome.channels) <= MOST_SNN_CHANNELS] or outcomes[:1]
    return sorted({outcome.count for outcome in small})[-MOST_SNN_COUNTS:]
