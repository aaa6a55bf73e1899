"""What every site and installed channel reads of one flow, as the linear model in which `auto` places probes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from flumecast.arrays import Floats
from flumecast.model import Channel
from flumecast.model.instrument import Instrument
from flumecast.model.sensing import channel_weights, read_cells
from flumecast_offline.bases.basis import Basis
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.placement.linearised import LinearisedFlow, SensorGroups, channel_sensors, site_sensors
from flumecast_offline.probes.placement.sites import Sites
from flumecast_offline.probes.response import respond
from flumecast_offline.probes.signals import Signals

DOUBT = 14  # over the frames, the share of the mean variance that counts as noise: few frames show chance correlations


@dataclass(frozen=True, kw_only=True)
class Readings:
    """A channel reads `rows @ state`, with noise of that variance."""

    state: Floats  # (frame, any): the modes' coefficients, once for each timing that the instruments have
    rows: Floats  # (site, channel, any)
    noise: Floats  # (site, channel)
    installed_rows: Floats  # (channel, any)
    installed_noise: Floats  # (channel,)


def perfect_readings(
    flow: Flow, basis: Basis, sites: Sites, installed: Sequence[Channel], probe_noise: float
) -> Readings:
    """Of probes that read their own cell at once."""
    noise = basis.unexplained().astype(np.float64) + probe_noise**2 + _doubt(flow, basis)
    cells, weights = channel_weights(flow.geometry, installed, flow.fluid)
    return Readings(
        state=basis.coefficients.astype(np.float64),
        rows=basis.modes.T[sites.cells].astype(np.float64),
        noise=noise[sites.cells],
        installed_rows=read_cells(basis.modes, cells, weights).T,
        installed_noise=(noise[cells] * weights**2).sum(-1),
    )


def described_readings(flow: Flow, basis: Basis, sites: Sites, installed: Sequence[Channel]) -> Readings:
    """Of instruments near the mean flow."""
    linearised = LinearisedFlow(flow, basis)
    at_sites = site_sensors(flow.geometry, sites)
    in_rig = channel_sensors(flow.geometry, installed)
    timings = list(dict.fromkeys(_timing(sensors.instrument) for _, sensors in (*at_sites, *in_rig)))

    def rows(groups: SensorGroups, count: int) -> Floats:
        by_timing = [[group for group in groups if _timing(group[1].instrument) == timing] for timing in timings]
        return np.hstack([linearised.modes(alike, count) for alike in by_timing], dtype=np.float64)

    def noise(groups: SensorGroups, count: int) -> Floats:
        return linearised.noise(groups, count) + _doubt(flow, basis)

    return Readings(
        state=np.hstack([_as_timed(flow, basis, timing) for timing in timings], dtype=np.float64),
        rows=rows(at_sites, sites.cells.size).reshape(*sites.cells.shape, -1),
        noise=noise(at_sites, sites.cells.size).reshape(sites.cells.shape),
        installed_rows=rows(in_rig, len(installed)),
        installed_noise=noise(in_rig, len(installed)),
    )


def with_inputs(readings: Readings, flow: Flow, planned: float) -> Readings:
    """With the flow's known inputs in the state, and an installed channel for each. They are known `planned` ahead."""
    assert flow.inputs
    ahead = Signals(flow.times, flow.inputs.values, flow.timescale.step).at(flow.times[: flow.n_fitted] + planned)
    count = ahead.shape[1]
    return replace(
        readings,
        state=np.hstack((readings.state, standardised(ahead))),
        rows=np.pad(readings.rows, ((0, 0), (0, 0), (0, count))),
        installed_rows=block_diag(readings.installed_rows.reshape(-1, readings.state.shape[1]), np.eye(count)),
        installed_noise=np.append(readings.installed_noise, np.full(count, DOUBT / flow.n_fitted)),
    )


def standardised(values: Floats) -> Floats:
    """Each column of `values` `(frame, any)` with a mean of 0 and, if it varies, a deviation of 1."""
    known = np.ma.masked_invalid(values)
    return np.asarray((values - known.mean(0).filled(0)) / np.ma.masked_equal(known.std(0), 0).filled(1))


def _doubt(flow: Flow, basis: Basis) -> float:
    return float(DOUBT / flow.n_fitted * basis.variance.mean())


def _timing(instrument: Instrument) -> Instrument:
    return Instrument(lag=instrument.lag, delay=instrument.delay, rate=instrument.rate)


def _as_timed(flow: Flow, basis: Basis, timing: Instrument) -> Floats:
    """The modes' coefficients as an instrument with that `timing` would give them."""
    channel = Channel.logged("mode").model_copy(update={"instrument": timing})
    return respond(flow.times[: flow.n_fitted], basis.coefficients, [channel] * len(basis), flow.timescale.step)
