"""Many recipes on one flow, each tried once."""

from collections.abc import Callable
from typing import Literal

from flumecast.errors import FlumecastError
from flumecast_offline.flows.flow import Flow
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.study.outcome import RecipeOutcome, outcome_of

CountUnit = Literal["probes", "channels"]
Say = Callable[[str], None]  # takes a line of progress


class RecipeBench:
    """Remembers every outcome, and why the data or the rig did not allow the other recipes."""

    def __init__(self, flow: Flow, unit: CountUnit) -> None:
        self.flow = flow
        self.unit = unit
        self.outcomes: dict[Recipe, RecipeOutcome] = {}
        self.refusals: dict[Recipe, str] = {}

    def attempt(self, recipe: Recipe, count: int, unit: CountUnit | None = None) -> RecipeOutcome | None:
        """`recipe` with `count` of the bench's unit, or of `unit`. None if that is refused."""
        counted = make_recipe(recipe, {unit or self.unit: count})
        if counted not in self.outcomes and counted not in self.refusals:
            try:
                self.outcomes[counted] = outcome_of(self.flow, counted)
            except FlumecastError as error:
                self.refusals[counted] = str(error)
        return self.outcomes.get(counted)

    def in_words(self, count: int) -> str:
        """A phrase such as "1 probe" or "4 channels"."""
        return f"{count} {self.unit.removesuffix('s') if count == 1 else self.unit}"
