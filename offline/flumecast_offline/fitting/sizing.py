"""How many modes a recipe asks for, and whether the data has them."""

from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast_offline.export.graphs import MOST_GRAPH_VALUES
from flumecast_offline.methods.method import MOST_MODES, MOST_UNASKED_MODES, affordable_modes
from flumecast_offline.probes.placement.naming import count_channels
from flumecast_offline.probes.placement.placing import pod_modes_for_placing
from flumecast_offline.recipe import Recipe

LOGGED_CHANNELS = 25  # stands in for the width of a probe log, which is read after the frames


def wanted_modes(recipe: Recipe, geometry: Geometry) -> int:
    """The modes that the method starts from."""
    count = recipe.make_method().wanted_modes(_expected_channels(recipe, geometry), geometry.size)
    if count * geometry.size > MOST_GRAPH_VALUES:
        most = min(MOST_MODES, MOST_GRAPH_VALUES // geometry.size)
        raise FlumecastError(
            f"{count} modes of {geometry.size:,} values exceed the 2 GiB of an ONNX file; `modes=` may be 1 to {most}."
        )
    return count


def pod_rank(recipe: Recipe, geometry: Geometry) -> int:
    """The POD modes that the basis and the placement need between them."""
    n_channels = _expected_channels(recipe, geometry)
    most_for_placing = min(affordable_modes(geometry.size), max(n_channels, MOST_UNASKED_MODES))
    return max(wanted_modes(recipe, geometry), min(pod_modes_for_placing(recipe, n_channels), most_for_placing))


def require_modes(recipe: Recipe, wanted: int, available: int, n_frames: int) -> None:
    """A default shrinks to what the data has. A number that the user set, or that the channels fix, does not."""
    method = recipe.make_method()
    if available >= wanted:
        return
    if recipe.modes:
        asked = f"`modes=` is {wanted}"
    elif method.modes_follow_channels:
        asked = f"{method.name} takes one mode a channel, which makes {wanted}"
    else:
        return
    source = recipe.basis_file or f"the {n_frames} fitted frames"
    raise FlumecastError(
        f"{asked}, but there are only {available} independent modes in {source}: use 1 to {available}."
    )


def _expected_channels(recipe: Recipe, geometry: Geometry) -> int:
    return count_channels(geometry, recipe) or LOGGED_CHANNELS
