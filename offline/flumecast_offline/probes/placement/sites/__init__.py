"""Where a probe may go, given the rig's constraints and the probes already there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast.model.sensing import velocity_components
from flumecast_offline.data.regions import covered, read_map
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.kinds.options import UNNAMED
from flumecast_offline.probes.placement.kinds import ProbeKind
from flumecast_offline.probes.placement.options import PlacementOptions, Rig
from flumecast_offline.probes.placement.sites.reversal import suitable_points

ROUNDING = 1e-9  # relative: a distance or a total that just meets its limit must pass
NO_CELL = -1  # fills the row of a site that has fewer channels than others


@dataclass(frozen=True, kw_only=True)
class Sites:
    """A site is one kind of instrument at one point: one of its channels if those are placed, or else all."""

    cells: Ints  # (site, channel), indices into a flat field; a speed has that of the first component
    places: Floats  # (site, axis)
    cost: Floats  # (site,)
    kind: Ints  # (site,), an index into `kinds`
    kinds: tuple[ProbeKind, ...]
    rig: Rig

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def wanted(self) -> int:
        """How many are to be chosen."""
        return sum(kind.wanted for kind in self.kinds)

    def only(self, kept: Ints | list[int]) -> Self:
        return replace(
            self, cells=self.cells[kept], places=self.places[kept], cost=self.cost[kept], kind=self.kind[kept]
        )

    def crowded_by(self, site: int) -> Bools:
        """The sites that choosing `site` rules out. Another component at its own point is part of the same probe."""
        crowded = np.zeros(len(self), bool)
        if self.rig.spacing or len(self.kinds) > 1:
            distance = _distances(self.places, self.places[site])
            too_near = distance < self.rig.spacing * (1 - ROUNDING)
            crowded = np.where(distance > 0, too_near, self.kind != self.kind[site])
        crowded[site] = True
        return crowded

    def open_after(self, chosen: Sequence[int], free: Bools) -> Bools:
        """The `free` sites of kinds that are still wanted, which leave enough budget for the cheapest of the rest."""
        taken = np.bincount(self.kind[list(chosen)], minlength=len(self.kinds))
        lacking = np.array([kind.wanted for kind in self.kinds]) - taken
        free = free & (lacking > 0)[self.kind]
        if self.rig.budget is None:
            return np.asarray(free)
        cheapest = [np.sort(self.cost[free & (self.kind == index)])[:count] for index, count in enumerate(lacking)]
        # A site takes the place of the dearest that its own kind had in reserve.
        reserve = sum(costs.sum() for costs in cheapest) - np.array([costs.max(initial=0) for costs in cheapest])
        left = self.rig.budget * (1 + ROUNDING) - self.cost[list(chosen)].sum() - reserve
        return np.asarray(free & (self.cost <= left[self.kind]))


def find_sites(flows: Sequence[Flow], kinds: Sequence[ProbeKind], options: PlacementOptions) -> Sites:
    """All sites that the rig allows and that suit their kind, where every condition's PIV was good."""
    rig = options.rig
    geometry = flows[0].geometry
    positions = geometry.positions()
    cost = read_map(rig.cost, geometry) if rig.cost else np.ones(geometry.n_points)
    if (cost < 0).any():
        raise FlumecastError(f"The cost map goes down to {np.nanmin(cost):g}; costs are 0 or more, or inf to forbid.")
    probeable = np.logical_and.reduce([flow.probeable for flow in flows])
    allowed = probeable & np.isfinite(cost) & ~covered(rig.forbid, geometry)
    if rig.allow:
        allowed &= covered(rig.allow, geometry)
    least_distance = max(rig.spacing, ROUNDING * float(np.ptp(positions[:, 0])))
    for probe in rig.installed:
        allowed &= _distances(positions, np.array([probe.x, probe.y])) >= least_distance

    placed = tuple(kind for kind in kinds if kind.wanted)
    whole_probes = options.channels is None
    by_kind = [_cells(geometry, allowed & suitable_points(flows, kind), kind, whole_probes) for kind in placed]
    kind_of_site = np.repeat(np.arange(len(placed)), list(map(len, by_kind))) if placed else np.zeros(0, int)
    cells = np.full((len(kind_of_site), max((each.shape[1] for each in by_kind), default=1)), NO_CELL)
    for index, each in enumerate(by_kind):
        cells[kind_of_site == index, : each.shape[1]] = each
    points = cells[:, 0] % geometry.n_points
    return Sites(cells=cells, places=positions[points], cost=cost[points], kind=kind_of_site, kinds=placed, rig=rig)


def _cells(geometry: Geometry, allowed: Bools, kind: ProbeKind, whole_probes: bool) -> Ints:
    """Those of one kind's sites, `(site, channel)`."""
    instrument = kind.instrument
    if instrument.measures == "speed":
        components = velocity_components(geometry)[:1]
    else:
        components = [geometry.component_index(name) for name in kind.components]
    cells: Ints = np.flatnonzero(allowed)[:, None] + np.array(components) * geometry.n_points
    if not whole_probes:
        cells = cells.T.reshape(-1, 1)
    if kind.wanted <= len(cells):
        return cells
    what = f"{kind.wanted} {instrument.kind if instrument.kind != UNNAMED else ''}".strip()
    what += " probes" if whole_probes else " channels"
    if instrument.measures == "components":
        raise FlumecastError(f"{what} do not fit: the allowed points with flow have room for 0 to {len(cells)}.")
    heading = f" and heads within {kind.widest_yaw:g} degrees of {kind.components[0]}" if kind.widest_yaw else ""
    raise FlumecastError(
        f"{what} do not fit: they cannot tell the flow's direction, and the allowed points where it never reverses"
        f"{heading} have room for 0 to {len(cells)}. Allow more points, or take an instrument that reads the sign."
    )


def _distances(places: Floats, origin: Floats) -> Floats:
    distances: Floats = np.hypot.reduce(np.abs(places - origin), axis=1)
    return distances
