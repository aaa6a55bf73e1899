"""Where a probe may go, given the rig's constraints and the probes already there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast_offline.probes.placement.naming import measured_components
from flumecast_offline.probes.placement.options import PlacementOptions, Rig
from flumecast_offline.probes.placement.regions import covered, read_map

ROUNDING = 1e-9  # relative: a distance or a total that just meets its limit must pass


@dataclass(frozen=True)
class Sites:
    """A site is one value of the field when channels are placed, or all measured values at a point for probes."""

    cells: Ints  # (site, channel), indices into a flat field
    places: Floats  # (site, axis)
    cost: Floats  # (site,)
    wanted: int  # how many are to be chosen
    rig: Rig

    def __len__(self) -> int:
        return len(self.cells)

    def only(self, kept: Ints) -> Self:
        return replace(self, cells=self.cells[kept], places=self.places[kept], cost=self.cost[kept])

    def crowded_by(self, site: int) -> Bools:
        """The sites that choosing `site` rules out. Another component at its own point is part of the same probe."""
        crowded = np.zeros(len(self), bool)
        if self.rig.spacing:
            distance = _distances(self.places, self.places[site])
            crowded = (distance > 0) & (distance < self.rig.spacing * (1 - ROUNDING))
        crowded[site] = True
        return crowded

    def affordable(self, chosen: Sequence[int], free: Bools) -> Bools:
        """The `free` sites that leave enough of the budget for the cheapest of the rest."""
        if self.rig.budget is None:
            return free
        reserve = np.sort(self.cost[free])[: self.wanted - len(chosen) - 1].sum()
        left = self.rig.budget * (1 + ROUNDING) - self.cost[list(chosen)].sum() - reserve
        return np.asarray(free & (self.cost <= left))


def find_sites(geometry: Geometry, probeable: Bools, options: PlacementOptions) -> Sites:
    """All sites among the `probeable` points that the rig allows."""
    rig = options.rig
    positions = geometry.positions()
    cost = read_map(rig.cost, geometry) if rig.cost else np.ones(geometry.n_points)
    if (cost < 0).any():
        raise FlumecastError(f"The cost map goes down to {np.nanmin(cost):g}; costs are 0 or more, or inf to forbid.")
    allowed = probeable & np.isfinite(cost) & ~covered(rig.forbid, geometry)
    if rig.allow:
        allowed &= covered(rig.allow, geometry)
    least_distance = max(rig.spacing, ROUNDING * float(np.ptp(positions[:, 0])))
    for probe in rig.installed:
        allowed &= _distances(positions, np.array([probe.x, probe.y])) >= least_distance

    components = np.array([geometry.component_index(name) for name in measured_components(geometry, rig)])
    cells = np.flatnonzero(allowed)[:, None] + components * geometry.n_points
    if not options.probes:
        cells = cells.T.reshape(-1, 1)
    wanted = options.probes or options.channels or 0
    if wanted > len(cells):
        what = "probes" if options.probes else "channels"
        raise FlumecastError(
            f"{wanted} {what} do not fit: the allowed points with flow have room for 0 to {len(cells)}."
        )
    points = cells[:, 0] % geometry.n_points
    return Sites(cells=cells, places=positions[points], cost=cost[points], wanted=wanted, rig=rig)


def _distances(places: Floats, origin: Floats) -> Floats:
    distances: Floats = np.hypot.reduce(np.abs(places - origin), axis=1)
    return distances
