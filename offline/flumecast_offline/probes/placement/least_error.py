"""`auto`: each probe goes where it removes the most error from the whole field, then each in turn is moved.

It counts probe noise, the modes left out and, in a time-resolved flow, what a probe's recent past tells.
"""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.trail import read_at
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.placement.posterior import Posterior
from flumecast_offline.probes.placement.regions import covered
from flumecast_offline.probes.placement.search import Search, most
from flumecast_offline.probes.placement.sites import Sites
from flumecast_offline.probes.signals import LEAST_BRIDGE, MOST_INPUTS
from flumecast_offline.recipe import Recipe

MOST_SITES = 12_000
MOST_SWAPS, SWAP_PASSES = 120, 2
OUTSIDE_FOCUS = 0.01
LAGS = (0, 0.04, 0.12, 0.28)  # in flow periods
FRAMES_AN_INPUT = 2
DOUBT = 14  # over the frames, the share of the mean variance that counts as noise: few frames show chance correlations


def place_for_least_error(
    flows: Sequence[Flow], sites: Sites, installed: tuple[Ints, Floats], recipe: Recipe
) -> list[int]:
    kept = np.sort(np.random.default_rng(recipe.seed).permutation(len(sites))[: max(MOST_SITES, 4 * sites.wanted)])
    sites = sites.only(kept)
    criterion = _LeastError([_Condition(flow, sites, installed, recipe) for flow in flows])
    search = Search(sites, criterion)
    search.fill()
    for _ in range(sites.wanted * min(SWAP_PASSES, MOST_SWAPS // sites.wanted)):
        site = search.release_oldest()
        criterion.remove(site)
        search.choose(fallback=site)
    return [int(kept[site]) for site in search.chosen]


class _Condition:
    def __init__(self, flow: Flow, sites: Sites, installed: tuple[Ints, Floats], recipe: Recipe) -> None:
        channels = sites.wanted * sites.cells.shape[1] + len(installed[0])
        basis = flow.pod.first(max(channels, min(flow.n_fitted // 2, max(150, 3 * channels))))
        noise = basis.unexplained().astype(np.float64) + flow.probe_noise(recipe.noise) ** 2
        noise += DOUBT / flow.n_fitted * basis.variance.mean()
        self.rows, self.noise = basis.modes.T[sites.cells].astype(np.float64), noise[sites.cells]

        times, target = flow.times[: flow.n_fitted], basis.coefficients.astype(np.float64)
        wanted = times[:, None] - recipe.lead - _lags(flow, channels, recipe)
        history, seen = read_at(times, target, wanted, LEAST_BRIDGE * flow.timescale.step, RULES)
        if recipe.rig.focus:
            weight = np.where(covered(recipe.rig.focus, flow.grid), 1, OUTSIDE_FOCUS).astype(np.float32)
            overlaps = (basis.modes * np.tile(weight.ravel(), len(flow.grid.components))) @ basis.modes.T
            target = target @ np.linalg.cholesky(overlaps.astype(np.float64))
        complete = seen.all(1)
        self.posterior = Posterior(history[complete], target[complete], self.rows, self.noise)
        if len(installed[0]):
            cells, weights = installed
            self.posterior.add(-1, (basis.modes[:, cells] * weights).sum(-1).T, (noise[cells] * weights**2).sum(-1))


class _LeastError:
    def __init__(self, conditions: Sequence[_Condition]) -> None:
        self._conditions = conditions

    def best(self, worth: Floats) -> int:
        # Each condition's gain counts as a share of its own error, so that an easy one is not neglected.
        shares = [own.posterior.gains() / own.posterior.unexplained for own in self._conditions]
        return most(np.sum(shares, 0), worth)

    def add(self, site: int) -> None:
        for condition in self._conditions:
            condition.posterior.add(site, condition.rows[site], condition.noise[site])

    def remove(self, site: int) -> None:
        for condition in self._conditions:
            condition.posterior.remove(site)


def _lags(flow: Flow, channels: int, recipe: Recipe) -> Floats:
    scale = flow.timescale
    if not (scale.resolved and recipe.history and recipe.method == "auto"):
        return np.zeros(1)
    step = max(scale.step, 1 / recipe.probe_rate if recipe.probe_rate else 0)
    steps = np.unique(np.ceil(np.array(LAGS) * min(scale.period, flow.n_fitted * scale.step / 4) / step))
    affordable = min(MOST_INPUTS, flow.n_fitted // FRAMES_AN_INPUT) // channels
    return np.asarray(steps[: max(1, affordable)] * step)
