"""Where the probes go."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast.model.channels import channel_weights
from flumecast_offline.bases import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.placement.deim import Deim
from flumecast_offline.probes.placement.least_error import place_for_least_error
from flumecast_offline.probes.placement.pivoted import Pivoted
from flumecast_offline.probes.placement.regions import covered
from flumecast_offline.probes.placement.search import Criterion, Search, most
from flumecast_offline.probes.placement.sites import count_channels, find_sites, installed_channels, name_channels
from flumecast_offline.recipe import Recipe

__all__ = ["count_channels", "place"]


def place(flows: Sequence[Flow], basis: Basis, recipe: Recipe) -> tuple[Channel, ...]:
    """The installed channels, then the new ones. `basis` is the first flow's, for the placements that need one."""
    grid, fluid = flows[0].grid, np.logical_and.reduce([flow.fluid for flow in flows])
    if recipe.rig.focus and not (covered(recipe.rig.focus, grid) & fluid).any():
        raise FlumecastError("The focus region holds no point with flow.")
    installed = installed_channels(grid, recipe.rig)
    cells, weights = channel_weights(grid, installed, fluid.ravel())
    sites = find_sites(grid, np.logical_and.reduce([flow.probeable for flow in flows]), recipe)
    if not sites.wanted:
        return tuple(installed)
    if recipe.placement == "auto":
        chosen = place_for_least_error(flows, sites, (cells, weights), recipe)
    else:
        modes = basis.modes[: count_channels(grid, recipe)] if recipe.placement == "qdeim" else basis.modes
        criterion: Criterion
        if recipe.placement == "random":
            criterion = _Random(np.random.default_rng(recipe.seed).random(len(sites)))
        else:
            kind = Deim if recipe.placement == "deim" else Pivoted
            criterion = kind(modes, sites.cells, (modes[:, cells] * weights).sum(-1).T)
        chosen = Search(sites, criterion).fill()
    return (*installed, *name_channels(grid, sites, chosen))


class _Random:
    def __init__(self, draws: Floats) -> None:
        self._draws = draws

    def best(self, worth: Floats) -> int:
        return most(self._draws, worth)

    def add(self, site: int) -> None:
        """Draws do not depend on each other."""
