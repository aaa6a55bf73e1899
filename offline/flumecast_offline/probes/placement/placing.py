"""Where the probes go, by the placement that the options name."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel
from flumecast.model.sensing import channel_weights, read_cells, require_in_flow
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.regions import covered
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.placement.deim import Deim
from flumecast_offline.probes.placement.kinds import probe_kinds
from flumecast_offline.probes.placement.least_error import place_for_least_error, weighed_modes
from flumecast_offline.probes.placement.linearised import LinearisedFlow, channel_sensors, site_sensors
from flumecast_offline.probes.placement.naming import count_channels, installed_channels, placed_channels
from flumecast_offline.probes.placement.options import PlacementOptions
from flumecast_offline.probes.placement.pivoted import Pivoted
from flumecast_offline.probes.placement.search import Criterion, GreedySearch, most_gain
from flumecast_offline.probes.placement.sites import NO_CELL, Sites, find_sites


def pod_modes_for_placing(options: PlacementOptions, n_channels: int) -> int:
    """The POD modes that the placement reads, besides the basis."""
    return weighed_modes(n_channels) if options.placement == "auto" else 0


def place(
    flows: Sequence[Flow], basis: Basis, options: PlacementOptions, with_history: bool = False
) -> tuple[Channel, ...]:
    """The installed channels, then the new ones.

    `basis` is the first flow's, for the placements that need one. `with_history` says that the method will read
    earlier samples too.
    """
    geometry = flows[0].geometry
    fluid = np.logical_and.reduce([flow.fluid for flow in flows])
    if options.rig.focus and not (covered(options.rig.focus, geometry) & fluid).any():
        raise FlumecastError("The focus region holds no point with flow.")
    kinds = probe_kinds(flows, options)
    installed = installed_channels(geometry, options.rig, kinds)
    require_in_flow(geometry, installed, fluid)
    sites = find_sites(flows, kinds, options)
    if not sites.wanted:
        return tuple(installed)

    if options.placement == "auto":
        chosen = place_for_least_error(flows, sites, installed, options, with_history)
    else:
        chosen = GreedySearch(sites, _criterion(flows[0], basis, sites, installed, options)).fill()
    return (*installed, *placed_channels(geometry, sites.only(chosen), installed))


def _criterion(
    flow: Flow, basis: Basis, sites: Sites, installed: Sequence[Channel], options: PlacementOptions
) -> Criterion:
    """That of one of the papers' placements, which know what an instrument reads but not its noise or timing."""
    if options.placement == "random":
        return _Random(np.random.default_rng(options.seed).random(len(sites)))
    geometry = flow.geometry
    if options.placement == "qdeim":
        basis = basis.first(count_channels(geometry, options))
    if options.describes_instruments:
        linearised = LinearisedFlow(flow, basis)
        # One column for each channel of each site, and an empty one at the end for `NO_CELL`.
        modes = linearised.modes(site_sensors(geometry, sites), sites.cells.size + 1).T
        cells = np.where(sites.cells == NO_CELL, NO_CELL, np.arange(sites.cells.size).reshape(sites.cells.shape))
        probed = linearised.modes(channel_sensors(geometry, installed), len(installed))
    else:
        modes = basis.modes
        cells = sites.cells
        probed = read_cells(modes, *channel_weights(geometry, installed, flow.fluid)).T
    return Deim(modes, cells, probed) if options.placement == "deim" else Pivoted(modes, cells, probed)


class _Random:
    def __init__(self, draws: Floats) -> None:
        self._draws = draws

    def best(self, worth: Floats) -> int:
        return most_gain(self._draws, worth)

    def add(self, site: int) -> None:
        """Draws do not depend on each other."""
