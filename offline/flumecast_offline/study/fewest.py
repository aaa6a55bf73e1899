"""The search for the fewest probes that reach a target error."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flumecast.errors import FlumecastError
from flumecast_offline.recipe import Recipe
from flumecast_offline.study.bench import Bench, Outcome, varied


@dataclass(frozen=True)
class Search:
    tried: tuple[Outcome, ...]  # by count
    best: Outcome  # the fewest that reach the target, else the least error
    reached: bool
    obstacle: str  # why no more could be tried, if the search was cut short


def doubling(most: int) -> list[int]:
    """1, 2, 4, ... and `most`."""
    return sorted({most, *(1 << power for power in range(most.bit_length()))})


def find_fewest(
    bench: Bench, recipe: Recipe, ladder: Sequence[int], target: float, say: Callable[[str], None]
) -> Search:
    """Climb the `ladder` of counts, then close in. `auto`'s network is slow, so it joins only to save more probes."""
    linear = varied(recipe, effort=0) if recipe.make_method().network_is_optional else recipe
    tried: dict[tuple[int, bool], Outcome] = {}

    def settles(own: Recipe, count: int) -> bool:
        """Whether `count` reaches the target, or is more than fit: either way, more need not be tried."""
        if not (outcome := bench.attempt(own, count)):
            return any(other.count < count for other in tried.values())
        if (count, outcome.has_network) not in tried:
            say(f"  {bench.named(count)}{', with a network' * outcome.has_network}: error {outcome.error:.4f}")
        tried[count, outcome.has_network] = outcome
        return outcome.error <= target

    def best() -> Outcome:
        return min(tried.values(), key=lambda own: (own.count if own.error <= target else math.inf, own.error))

    def close_in(own: Recipe, low: int, high: int) -> None:
        """`high` settles the matter and `low` does not."""
        while high - low > 1:
            errors = {count: outcome.error for (count, _), outcome in sorted(tried.items())}
            count = _next_count(low, high, errors.get(low), errors.get(high), target)
            low, high = (low, count) if settles(own, count) else (count, high)

    too_few = -1 if recipe.rig.installed else 0
    ladder = sorted({*ladder, 0}) if recipe.rig.installed else ladder
    settled = [settles(linear, count) for count in ladder]
    if not tried:
        raise FlumecastError(next(iter(bench.refusals.values())))
    if any(settled):
        rung = settled.index(True)
        close_in(linear, ladder[rung - 1] if rung else too_few, ladder[rung])
    fewer = best().count - (best().error <= target)
    if linear != recipe and fewer > too_few and settles(recipe, fewer):
        close_in(recipe, too_few, fewer)
    refused = {own.probes or own.channels or 0: reason for own, reason in bench.refusals.items()}
    beyond = [count for count in refused if count > best().count]
    ordered = tuple(tried[key] for key in sorted(tried))
    return Search(ordered, best(), best().error <= target, refused[min(beyond)] if beyond else "")


def _next_count(low: int, high: int, above: float | None, below: float | None, target: float) -> int:
    """Where the error should cross the target, as it falls about evenly with each doubling; else the middle."""
    if low < 1 or above is None or below is None or not below <= target < above:
        return (low + high) // 2
    return min(high - 1, math.ceil(low * math.pow(high / low, (above - target) / (above - below))))
