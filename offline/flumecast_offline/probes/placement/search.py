"""The greedy loop that every placement shares, and with it the hard constraints."""

from typing import Protocol

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.progress import track
from flumecast_offline.probes.placement.sites import Sites


class Criterion(Protocol):
    def best(self, worth: Floats) -> int:
        """The site with the most gain times `worth`, which is zero where a site is ruled out."""

    def add(self, site: int) -> None: ...


def most(gains: Floats, worth: Floats) -> int:
    return int(np.where(worth > 0, gains * worth, -np.inf).argmax())


class Search:
    def __init__(self, sites: Sites, criterion: Criterion) -> None:
        self._sites, self._criterion, self._objections = sites, criterion, np.zeros(len(sites), int)
        typical = np.median(sites.cost[sites.cost > 0]) if sites.cost.any() else 1
        self._worth = 1 / np.maximum(sites.cost, 1e-3 * typical)
        self.chosen: list[int] = []

    def fill(self) -> list[int]:
        for _ in track(range(self._sites.wanted), "Placing probes", self._sites.wanted):
            self.choose()
        return self.chosen

    def choose(self, fallback: int | None = None) -> None:
        free: Bools = self._sites.affordable(self.chosen, self._objections == 0)
        if fallback is not None:
            free[fallback] = True
        if not free.any():
            raise FlumecastError(
                f"Only {len(self.chosen)} of the {self._sites.wanted} fit within the allowed region, spacing "
                "and budget. Ask for fewer, or loosen one of those."
            )
        site = self._criterion.best(self._worth * free)
        self._criterion.add(site)
        self._objections += self._sites.crowded_by(site)
        self.chosen.append(site)

    def release_oldest(self) -> int:
        site = self.chosen.pop(0)
        self._objections -= self._sites.crowded_by(site)
        return site
