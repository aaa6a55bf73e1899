"""Where a probe may go, given the rig's constraints and the probes already there."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Grid
from flumecast_offline.probes.placement.regions import covered, read_map
from flumecast_offline.recipe import Recipe, Rig


@dataclass(frozen=True)
class Sites:
    """A site is one value of the field (`--channels`), or all measured values at one point (`--probes`)."""

    cells: Ints  # (site, channel), flat indices into (component, y, x)
    places: Floats  # (site, 2)
    cost: Floats  # (site,)
    wanted: int
    rig: Rig

    def __len__(self) -> int:
        return len(self.cells)

    def only(self, kept: Ints) -> "Sites":
        return replace(self, cells=self.cells[kept], places=self.places[kept], cost=self.cost[kept])

    def crowded_by(self, site: int) -> Bools:
        """The sites that choosing `site` rules out. Another component at its own point is part of the same probe."""
        crowded = np.zeros(len(self), bool)
        if self.rig.spacing:
            distance = np.hypot(*(self.places - self.places[site]).T)
            crowded = (distance > 0) & (distance < self.rig.spacing * (1 - 1e-9))
        crowded[site] = True
        return crowded

    def affordable(self, chosen: Sequence[int], free: Bools) -> Bools:
        """The `free` sites that leave enough of the budget for the cheapest of the rest."""
        if self.rig.budget is None:
            return free
        reserve = np.sort(self.cost[free])[: self.wanted - len(chosen) - 1].sum()
        left = self.rig.budget * (1 + 1e-9) - self.cost[list(chosen)].sum() - reserve
        return np.asarray(free & (self.cost <= left))


def measured_components(grid: Grid, rig: Rig) -> tuple[str, ...]:
    return tuple(grid.components[grid.component_index(name)] for name in dict.fromkeys(rig.measure)) or grid.components


def count_channels(grid: Grid, recipe: Recipe) -> int:
    placed = recipe.channels or (recipe.probes or 0) * len(measured_components(grid, recipe.rig))
    return placed + len(installed_channels(grid, recipe.rig))


def installed_channels(grid: Grid, rig: Rig) -> list[Channel]:
    channels = [
        channel_at(grid, probe.name or f"p{number}", component, probe.x, probe.y, probe.angle)
        for number, probe in enumerate(rig.installed, 1)
        for component in probe.components or measured_components(grid, rig)
    ]
    names = [channel.name for channel in channels]
    if len(set(names)) < len(names):
        raise FlumecastError(f"Two installed channels are named {max(names, key=names.count)}; rename a probe.")
    return channels


def channel_at(grid: Grid, probe: str, component: str, x: float, y: float, angle: float | None = None) -> Channel:
    unit = grid.units[grid.component_index(component)]
    return Channel(name=f"{probe}_{component}", probe=probe, component=component, x=x, y=y, angle=angle, unit=unit)


def find_sites(grid: Grid, probeable: Bools, recipe: Recipe) -> Sites:
    rig, (x, y) = recipe.rig, np.meshgrid(grid.x, grid.y)
    cost = read_map(rig.cost, grid) if rig.cost else np.ones(x.shape)
    if (cost < 0).any():
        raise FlumecastError(f"The cost map goes down to {np.nanmin(cost):g}; costs are 0 or more, or inf to forbid.")
    allowed = probeable & np.isfinite(cost) & ~covered(rig.forbid, grid)
    if rig.allow:
        allowed &= covered(rig.allow, grid)
    for probe in rig.installed:
        allowed &= np.hypot(x - probe.x, y - probe.y) >= max(rig.spacing, 1e-9 * np.ptp(grid.x))
    planes = np.array([grid.component_index(name) * x.size for name in measured_components(grid, rig)])
    cells = np.flatnonzero(allowed)[:, None] + planes
    cells = cells if recipe.probes else cells.T.reshape(-1, 1)
    wanted, points = recipe.probes or recipe.channels or 0, cells[:, 0] % x.size
    if wanted > len(cells):
        what = "probes" if recipe.probes else "channels"
        raise FlumecastError(
            f"{wanted} {what} do not fit: the allowed points with flow have room for 0 to {len(cells)}."
        )
    return Sites(cells, np.column_stack((x.ravel()[points], y.ravel()[points])), cost.ravel()[points], wanted, rig)


def name_channels(grid: Grid, sites: Sites, chosen: Sequence[int]) -> list[Channel]:
    """The chosen sites' channels; probes are numbered after the installed ones, in the order they were chosen."""
    taken = {channel.probe for channel in installed_channels(grid, sites.rig)}
    fresh = (name for number in count(len(sites.rig.installed) + 1) if (name := f"p{number}") not in taken)
    probes: defaultdict[tuple[float, float], str] = defaultdict(lambda: next(fresh))
    channels = []
    for site in chosen:
        x, y = sites.places[site].tolist()
        for cell in sites.cells[site]:
            channels.append(channel_at(grid, probes[x, y], grid.components[cell // (len(grid.x) * len(grid.y))], x, y))
    return channels
