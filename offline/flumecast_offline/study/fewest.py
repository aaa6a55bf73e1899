"""The search for the fewest probes that reach a target error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from flumecast.errors import FlumecastError
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.study.bench import RecipeBench, Say
from flumecast_offline.study.outcome import RecipeOutcome, placed_count


@dataclass(frozen=True)
class CountSearch:
    """The counts of probes or channels that were tried, and the one that was chosen."""

    tried: tuple[RecipeOutcome, ...]  # by count
    best: RecipeOutcome  # the fewest that reach the target, else the least error
    reached: bool
    obstacle: str  # why no more could be tried, if the search was cut short


def doubling(most: int) -> list[int]:
    """1, 2, 4, ... and `most`."""
    return sorted({most, *(2**power for power in range(most.bit_length()))})


def find_fewest(bench: RecipeBench, recipe: Recipe, ladder: Sequence[int], target: float, say: Say) -> CountSearch:
    """Climb the `ladder` of counts, then close in. An optional network is slow, so it joins only to save probes."""
    quick = make_recipe(recipe, {"effort": 0}) if recipe.make_method().network_is_optional else recipe
    too_few = 0
    if recipe.rig.installed:  # they may be enough by themselves
        too_few = -1
        ladder = sorted({0, *ladder})

    searcher = _CountSearcher(bench, target, say)
    settled = [searcher.settles(quick, count) for count in ladder]  # every rung, for the report's curve
    if not searcher.tried:
        raise FlumecastError(next(iter(bench.refusals.values())))
    if any(settled):
        rung = settled.index(True)
        searcher.close_in(quick, low=ladder[rung - 1] if rung else too_few, high=ladder[rung])

    most_that_miss = searcher.best.count - 1 if searcher.reached else searcher.best.count
    if quick != recipe and most_that_miss > too_few and searcher.settles(recipe, most_that_miss):
        searcher.close_in(recipe, low=too_few, high=most_that_miss)
    return searcher.result()


class _CountSearcher:
    """Takes the error to fall as probes are added."""

    def __init__(self, bench: RecipeBench, target: float, say: Say) -> None:
        self._bench = bench
        self._target = target
        self._say = say
        self.tried: dict[tuple[int, bool], RecipeOutcome] = {}  # by count, and whether it has a network

    @property
    def best(self) -> RecipeOutcome:
        def merit(outcome: RecipeOutcome) -> tuple[float, float]:
            return outcome.count if outcome.error <= self._target else math.inf, outcome.error

        return min(self.tried.values(), key=merit)

    @property
    def reached(self) -> bool:
        return self.best.error <= self._target

    def settles(self, recipe: Recipe, count: int) -> bool:
        """Whether `count` reaches the target, or is more than fit: either way, more need not be tried."""
        outcome = self._bench.attempt(recipe, count)
        if outcome is None:
            return any(other.count < count for other in self.tried.values())
        if (count, outcome.has_network) not in self.tried:
            network = ", with a network" if outcome.has_network else ""
            self._say(f"  {self._bench.in_words(count)}{network}: error {outcome.error:.4f}")
        self.tried[count, outcome.has_network] = outcome
        return outcome.error <= self._target

    def close_in(self, recipe: Recipe, low: int, high: int) -> None:
        """Until they are neighbours. `high` settles the matter and `low` does not."""
        while high - low > 1:
            count = self._next_count(low, high)
            if self.settles(recipe, count):
                high = count
            else:
                low = count

    def result(self) -> CountSearch:
        refusals = {placed_count(recipe): reason for recipe, reason in self._bench.refusals.items()}
        refused_beyond = [count for count in refusals if count > self.best.count]
        return CountSearch(
            tried=tuple(self._by_count()),
            best=self.best,
            reached=self.reached,
            obstacle=refusals[min(refused_beyond)] if refused_beyond else "",
        )

    def _by_count(self) -> list[RecipeOutcome]:
        return [self.tried[key] for key in sorted(self.tried)]

    def _next_count(self, low: int, high: int) -> int:
        """Where the error should cross the target, as it falls about evenly with each doubling; else the middle."""
        errors = {outcome.count: outcome.error for outcome in self._by_count()}
        if low < 1 or low not in errors or high not in errors or not errors[high] <= self._target < errors[low]:
            return (low + high) // 2
        share = (errors[low] - self._target) / (errors[low] - errors[high])
        return min(high - 1, math.ceil(low * math.pow(high / low, share)))
