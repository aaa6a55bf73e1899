"""`auto`: each probe goes where it removes the most error from the whole field, then each in turn is moved.

It counts probe noise, the modes left out and, in a time-resolved flow, what a probe's recent past tells. Of a
described instrument it counts what it measures, its volume and its timing, and takes its tolerance for more noise.
Known inputs count as probes that are there already.
"""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError, listing
from flumecast.model import Channel
from flumecast.model.bundle.rules import RULES
from flumecast.model.inference.trail import read_at
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.regions import covered
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.log_columns import matching_column
from flumecast_offline.probes.placement.naming import count_channels
from flumecast_offline.probes.placement.options import PlacementOptions
from flumecast_offline.probes.placement.posterior import Posterior
from flumecast_offline.probes.placement.readings import described_readings, perfect_readings, standardised, with_inputs
from flumecast_offline.probes.placement.search import GreedySearch, most_gain
from flumecast_offline.probes.placement.sites import Sites
from flumecast_offline.probes.signals import LEAST_BRIDGE, MOST_INPUTS, PRESENT

MOST_SITES = 12_000  # a random sample of a finer grid loses little, since neighbours tell the same
SITES_A_PROBE = 4  # but the sample leaves each probe a choice
SWAP_PASSES = 2  # the first probes were chosen without knowing the later ones
MOST_SWAPS = 120  # each costs two updates of every site, and among many probes one matters little
FEWEST_MODES = 150  # weighed, so that the small scales count as signal and not only as noise
MODES_A_CHANNEL = 3  # and with many channels, well more than they can resolve
OUTSIDE_FOCUS = 0.01  # the weight of error there: small, but it still breaks ties
LAGS = (0, 0.04, 0.12, 0.28)  # in flow periods: a few stand in for the memory, which is chosen later
FRAMES_AN_INPUT = 2  # with fewer, any site would seem to explain everything
INSTALLED = -1  # the posterior's handle for the probes that are never moved


def weighed_modes(n_channels: int) -> int:
    """How many POD modes this placement would like."""
    return max(FEWEST_MODES, MODES_A_CHANNEL * n_channels)


def place_for_least_error(
    flows: Sequence[Flow], sites: Sites, installed: Sequence[Channel], options: PlacementOptions, with_history: bool
) -> list[int]:
    """The chosen sites. `installed` are the channels that are there already."""
    sampled = _sample(sites, options.seed)
    sites = sites.only(sampled)
    criterion = _LeastError([_FlowAtSites(flow, sites, installed, options, with_history) for flow in flows])
    search = GreedySearch(sites, criterion)
    search.fill()
    for _ in range(sites.wanted * min(SWAP_PASSES, MOST_SWAPS // sites.wanted)):
        site = search.release_oldest()
        criterion.remove(site)
        search.choose(fallback=site)
    return [int(sampled[site]) for site in search.chosen]


def _sample(sites: Sites, seed: int) -> Ints:
    """Ascending, and as many of each kind."""
    shuffled = np.random.default_rng(seed).permutation(len(sites))
    count = max(MOST_SITES // len(sites.kinds), SITES_A_PROBE * sites.wanted)
    return np.sort(np.concatenate([shuffled[sites.kind[shuffled] == kind][:count] for kind in range(len(sites.kinds))]))


class _FlowAtSites:
    """What each site reads of one condition, and what is still unknown of it."""

    def __init__(
        self, flow: Flow, sites: Sites, installed: Sequence[Channel], options: PlacementOptions, with_history: bool
    ) -> None:
        n_channels = count_channels(flow.geometry, options)
        basis = flow.pod.first(max(n_channels, min(flow.n_fitted // 2, weighed_modes(n_channels))))
        lags = _lags(flow, n_channels, options.probe_rate) if with_history and flow.timescale.resolved else PRESENT
        if options.describes_instruments:
            readings = described_readings(flow, basis, sites, installed)
        else:
            readings = perfect_readings(flow, basis, sites, installed, flow.probe_noise(options.noise))
        if flow.inputs:
            readings = with_inputs(readings, flow, options.lead if options.plan else 0)
        self.rows = readings.rows
        self.noise = readings.noise

        times = flow.times[: flow.n_fitted]
        wanted = times[:, None] - options.lead - lags
        history, _ = read_at(times, readings.state, wanted, LEAST_BRIDGE * flow.timescale.step, RULES)
        target = _target(flow, basis, options)
        complete = np.isfinite(history).all((1, 2)) & np.isfinite(target).all(1)
        if not complete.any():
            raise FlumecastError("No frame has all its inputs and outputs in the probe log, so no probe can be placed.")
        self.posterior = Posterior(history[complete], target[complete], self.rows, self.noise)
        if len(readings.installed_rows):
            self.posterior.add(INSTALLED, readings.installed_rows, readings.installed_noise)


class _LeastError:
    """A `Criterion` over all conditions."""

    def __init__(self, flows: Sequence[_FlowAtSites]) -> None:
        self._flows = flows

    def best(self, worth: Floats) -> int:
        # Each condition's gain counts as a share of its own error, so that an easy one is not neglected.
        shares = [flow.posterior.gains() / flow.posterior.unexplained for flow in self._flows]
        return most_gain(np.sum(shares, 0), worth)

    def add(self, site: int) -> None:
        for flow in self._flows:
            flow.posterior.add(site, flow.rows[site], flow.noise[site])

    def remove(self, site: int) -> None:
        for flow in self._flows:
            flow.posterior.remove(site)


def _target(flow: Flow, basis: Basis, options: PlacementOptions) -> Floats:
    """What the probes should tell, `(fitted frame, any)`: the field, or the outputs that are aimed at, alike."""
    if not options.aim:
        coefficients = basis.coefficients.astype(np.float64)
        return coefficients @ _focusing(flow, basis, options) if options.rig.focus else coefficients
    names = [output.name for output in flow.outputs.described] if flow.outputs else []
    found = [matching_column(name, names) for name in options.aim]
    if None in found or not flow.outputs:
        unknown = options.aim[found.index(None)]
        raise FlumecastError(f"`aim=` names {unknown!r}, but the outputs are {listing(names) or 'none'}.")
    return standardised(flow.outputs.values[: flow.n_fitted].compress([name in found for name in names], 1))


def _focusing(flow: Flow, basis: Basis, options: PlacementOptions) -> Floats:
    """The matrix after which the coefficients' square error is that of the field, weighted by the focus."""
    weight = np.where(covered(options.rig.focus, flow.geometry), 1, OUTSIDE_FOCUS).astype(np.float32)
    overlaps = (basis.modes * np.tile(weight, len(flow.geometry.components))) @ basis.modes.T
    return np.linalg.cholesky(overlaps.astype(np.float64))


def _lags(flow: Flow, n_channels: int, probe_rate: float | None) -> Floats:
    scale = flow.timescale
    step = max(scale.step, 1 / probe_rate if probe_rate else 0)
    period = min(scale.period, flow.n_fitted * scale.step / 4)
    steps = np.unique(np.ceil(np.array(LAGS) * period / step))
    affordable = min(MOST_INPUTS, flow.n_fitted // FRAMES_AN_INPUT) // n_channels
    return np.asarray(steps[: max(1, affordable)] * step)
