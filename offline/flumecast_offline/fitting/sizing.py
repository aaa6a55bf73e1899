"""How many modes a recipe asks for, and whether the data has them."""

from flumecast.errors import FlumecastError
from flumecast_offline.recipe import MOST_MODES, Recipe

LOGGED_CHANNELS = 25  # stands in for the width of a probe log, which is read after the frames
LIBRARY = 200  # `l1`'s default
FEWEST_AUTO_MODES, MOST_AUTO_MODES, AUTO_MODES_A_CHANNEL = 200, 500, 8
AUTO_VALUES = 1 << 27  # modes times values: 512 MB
GRAPH_VALUES = 500_000_000  # ONNX's 2 GiB


def wanted_modes(recipe: Recipe, channels: int, values: int) -> int:
    """`auto` starts from these and drops those that validation shows to be of no use."""
    count = recipe.modes or {
        "auto": min(
            max(channels, min(max(FEWEST_AUTO_MODES, AUTO_MODES_A_CHANNEL * channels), MOST_AUTO_MODES)),
            max(1, AUTO_VALUES // values),
        ),
        "l1": LIBRARY,
        "l2": max(1, 2 * channels // 3),
    }.get(recipe.method, channels)
    if count * values > GRAPH_VALUES:
        most = min(MOST_MODES, GRAPH_VALUES // values)
        raise FlumecastError(
            f"{count} modes of {values:,} values exceed the 2 GiB of an ONNX file; --modes is 1 to {most}."
        )
    if recipe.method in ("epod", "quasi-epod") and count > channels:
        raise FlumecastError(
            f"{recipe.method} has one probe mode a channel: --modes is {count}, and may be 1 to {channels}."
        )
    return count


def pod_rank(recipe: Recipe, channels: int, values: int) -> int:
    """The POD modes that the basis and the placement need between them."""
    placing = min(max(150, 3 * channels), max(1, AUTO_VALUES // values)) if recipe.placement == "auto" else 0
    return max(wanted_modes(recipe, channels, values), min(placing, max(channels, MOST_AUTO_MODES)))


def require_modes(recipe: Recipe, wanted: int, available: int, frames: int) -> None:
    """The defaults of `auto`, `l1` and `l2` shrink to what the data has; a number that the user set does not."""
    if available >= wanted or not (recipe.modes or recipe.method not in ("auto", "l1", "l2")):
        return
    asked = (
        f"--modes is {wanted}" if recipe.modes else f"{recipe.method} takes one mode a channel, which makes {wanted}"
    )
    source = recipe.basis_file or f"the {frames} fitted frames"
    raise FlumecastError(
        f"{asked}, but there are only {available} independent modes in {source}: use 1 to {available}."
    )


def kept_modes(recipe: Recipe, channels: int, library: int) -> int:
    """`l1`'s sparsity."""
    most = min(channels, library)
    kept = recipe.sparsity or max(1, min(channels // 2, library))
    if kept > most:
        raise FlumecastError(
            f"--sparsity is {kept}; with {channels} channels and {library} modes it may be 1 to {most}."
        )
    return kept
