"""Trials of many recipes on one flow, each kept as the few figures that a report needs."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast_offline.evaluation.held_out import play_held_out
from flumecast_offline.evaluation.scoring import Scores
from flumecast_offline.fitting.candidate import try_recipe
from flumecast_offline.flows.flow import Flow
from flumecast_offline.recipe import Recipe, make_recipe

Unit = Literal["probes", "channels"]


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    channels: tuple[Channel, ...]
    modes: int
    result: Scores
    has_network: bool  # `auto`'s own
    losses: Floats  # the SNN's, (epoch, training or validation)
    singular_values: Floats  # of the estimated coefficients
    frame: int  # the middle one of those scored
    field: Floats  # (component, y, x), the estimate of that frame

    @property
    def count(self) -> int:
        """The probes or channels that were placed, beside any installed ones."""
        return self.recipe.probes or self.recipe.channels or 0

    @property
    def error(self) -> float:
        return self.result.error


def varied(recipe: Recipe, **changes: Any) -> Recipe:
    return make_recipe(None, dict(recipe) | changes)


def rival(recipe: Recipe, **changes: Any) -> Recipe:
    """Another pipeline under `recipe`'s noise and hard constraints. The papers' methods know no lead and no focus."""
    own = ("modes", "basis", "basis_file", "placement", "method", "refine", "ridge", "sparsity", "lead")
    defaults = {name: Recipe.model_fields[name].default for name in own}
    return varied(recipe, **defaults | {"rig": recipe.rig.model_copy(update={"focus": ()})} | changes)


def outcome_of(flow: Flow, recipe: Recipe) -> Outcome:
    trial = try_recipe([flow], recipe)
    model, (part,) = trial.model, trial.conditions
    played = play_held_out(model, flow, part.problem.signals, recipe.seed)
    frames, estimates = played.frames, played.estimates
    middle = len(frames) // 2
    return Outcome(
        recipe=recipe,
        channels=model.channels,
        modes=model.manifest.n_modes,
        result=trial.scores[0],
        has_network=bool(model.manifest.network_tolerance),
        losses=part.fit.estimator.losses,
        singular_values=np.linalg.svd(estimates.coefficients, compute_uv=False),
        frame=int(frames[middle]),
        field=model.decode(estimates[middle : middle + 1])[0],
    )


class Bench:
    """Tries each recipe once. One that the data or the rig does not allow is noted, and gives None."""

    def __init__(self, flow: Flow, unit: Unit) -> None:
        self.flow, self.unit = flow, unit
        self.outcomes: dict[Recipe, Outcome] = {}
        self.refusals: dict[Recipe, str] = {}

    def attempt(self, recipe: Recipe, count: int, unit: Unit | None = None) -> Outcome | None:
        recipe = varied(recipe, **{"probes": None, "channels": None, unit or self.unit: count})
        if recipe not in self.outcomes and recipe not in self.refusals:
            try:
                self.outcomes[recipe] = outcome_of(self.flow, recipe)
            except FlumecastError as error:
                self.refusals[recipe] = str(error)
        return self.outcomes.get(recipe)

    def named(self, count: int) -> str:
        return f"{count} {self.unit[:-1] if count == 1 else self.unit}"
