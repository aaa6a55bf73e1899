"""A condition half-way between two recorded ones, made up of the frames of both.

Each neighbour's fluctuations are warped half-way, brought to the middle size and pace, and laid on the mean of the two
warped means. The frames are never mixed, so each is still a flow that could happen.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model import Channel, Role
from flumecast.model.sensing import ChannelReader, channel_noise
from flumecast.progress import track
from flumecast_offline.bases.pod import pod
from flumecast_offline.data.damage import FEWEST_HELD_OUT
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import Tiles, span
from flumecast_offline.data.timescale import frame_timescale
from flumecast_offline.flows.clock import GAP
from flumecast_offline.flows.flow import Flow, Series
from flumecast_offline.interpolation.pacing import Replay, can_be_resampled, paces
from flumecast_offline.interpolation.warping import Warp, fluctuation, half_way
from flumecast_offline.methods.fit import Problem
from flumecast_offline.probes.options import SignalOptions
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.simulated import Frames, simulate

MEAN_DOUBT = 0.3  # of what still differs between the warped means: how far a stall's true mean lay from their average
SIMPLE_MODES = 10  # the more energy lies beyond these, the harder a flow is to estimate
LOGGED_DOUBT = 0.15  # the same, of what differs between logged instruments' means, which cannot be warped
DRIFT_PERIODS = 4  # for which a wrong mean lasts in training: longer than any window
RANDOM_STREAM = 103  # joins the seed, so that mountings and drifts are drawn apart from all else


@dataclass(frozen=True, kw_only=True)
class _Part:
    """What one neighbour gives."""

    problem: Problem
    warp: Warp
    replay: Replay
    own_times: Floats  # of the frames that it gives, on its own clock

    @property
    def flow(self) -> Flow:
        return self.problem.flow

    def positions(self) -> Floats:
        """Where those frames lie among its own."""
        return np.interp(self.own_times, self.flow.times, np.arange(len(self.flow.times)))


def problem_between(neighbours: Sequence[Problem], name: str, options: SignalOptions) -> Problem:
    """The harder neighbour comes last, so that the band is set on its frames. Only its held-out ones are used."""
    easier, harder = sorted(neighbours, key=lambda problem: _complexity(problem.flow))
    *warps, fluid = half_way(easier.flow, harder.flow)
    parts = _parts(easier, harder, warps)
    probes = [channel for channel in harder.channels if channel.role is Role.PROBE]
    flow = _flow(parts, _with_room_for(probes, fluid, harder.flow, easier.flow), name, options.seed)

    random = np.random.default_rng([options.seed, RANDOM_STREAM])
    signals = _signals(parts, random)
    if probes:
        noise = channel_noise(probes, flow.probe_noise(options.noise))
        sensed = simulate(Frames.of(flow), probes, noise, random)
        values = np.hstack((sensed.values, signals.at(flow.times)[:, len(probes) :]))
        noise = np.append(sensed.noise, np.broadcast_to(signals.noise, values.shape[1])[len(probes) :])
        signals = replace(signals, t=sensed.t, values=values, step=sensed.step, noise=noise)
    return replace(harder, flow=flow, signals=signals)


def _complexity(flow: Flow) -> float:
    return 1 - float(flow.pod.coefficients[:, :SIMPLE_MODES].var(0).sum() / flow.pod.variance.sum())


def _with_room_for(probes: Sequence[Channel], fluid: Bools, *flows: Flow) -> Bools:
    """A thin solid may sweep over a probe on its way from one neighbour to the other."""
    if not probes:
        return fluid
    geometry = flows[0].geometry
    cells = ChannelReader(geometry, probes, np.logical_and.reduce([flow.fluid for flow in flows])).cells
    return fluid | np.isin(np.arange(geometry.n_points), cells % geometry.n_points)


def _parts(easier: Problem, harder: Problem, warps: Sequence[Warp]) -> list[_Part]:
    parts = []
    start = 0.0
    step = harder.flow.timescale.step
    counts = easier.flow.n_fitted, len(harder.flow.times)
    for problem, warp, pace, count in zip(
        (easier, harder), warps, paces(easier.flow, harder.flow), counts, strict=True
    ):
        flow = problem.flow
        replay = Replay(pace, start)
        own_times = flow.times[:count]
        if can_be_resampled(flow):
            own_times = replay.sampled(own_times, flow.timescale.step, step)
        parts.append(_Part(problem=problem, warp=warp, replay=replay, own_times=own_times))
        start = (1 + GAP) * (flow.times[-1] / pace + harder.flow.times[-1])
    return parts


def _flow(parts: Sequence[_Part], fluid: Bools, name: str, seed: int) -> Flow:
    first, last = parts
    times = np.concatenate([part.replay.new_times(part.own_times) for part in parts])
    n_held_out = np.count_nonzero(last.own_times > last.flow.times[last.flow.n_fitted - 1])
    n_fitted = len(times) - max(FEWEST_HELD_OUT, int(n_held_out))
    means = [part.warp(part.flow.pod.mean) for part in parts]
    tiles = _frames(parts, np.mean(means, 0))
    snapshots = Snapshots(tiles, np.tile(fluid, len(last.flow.geometry.components)))
    doubt = np.square(MEAN_DOUBT * (means[0] - means[1]))
    basis = pod(snapshots, n_fitted, last.flow.rank, seed)
    return replace(
        last.flow,
        name=name,
        snapshots=snapshots,
        times=times,
        recordings=(range(len(first.own_times)), range(len(first.own_times), len(times))),
        origins=(0.0, 0.0),
        epochs=(None, None),
        n_fitted=n_fitted,
        pod=basis,
        probeable=fluid & first.flow.probeable & last.flow.probeable,
        timescale=frame_timescale(times[:n_fitted], basis.coefficients, last.flow.timescale.step),
        notes=(),
        fingerprints=None,
        inputs=_series(parts, [part.flow.inputs for part in parts], is_known=True),
        outputs=_series(parts, [part.flow.outputs for part in parts], is_known=False),
        mean_doubt=doubt + doubt[snapshots.fluid].mean(),  # where the two agree, they may both be wrong
    )


def _frames(parts: Sequence[_Part], mean: Floats) -> Tiles:
    """In a scratch file beside the neighbours'."""
    path = parts[0].flow.snapshots.values.path.with_name(uuid.uuid4().hex)
    tiles = Tiles(path, rows=sum(len(part.own_times) for part in parts), columns=len(mean)).create()
    size = np.mean([fluctuation(part.flow) for part in parts])
    start = 0
    for part in parts:
        positions = part.positions()
        growth = np.float32(size / fluctuation(part.flow))
        blocks = tiles.blocks(range(len(positions)))
        for rows in track(blocks, "Making up frames in between", len(blocks)):
            wanted = positions[span(rows)]
            read = range(int(wanted[0]), int(np.ceil(wanted[-1])) + 1)
            frames = _rows_at(part.flow.snapshots.filled(read), wanted - read.start) - part.flow.pod.mean
            tiles.write_rows(range(start, start + len(rows)), mean + growth * part.warp(frames))
            start += len(rows)
    return tiles


def _rows_at(rows: Floats, positions: Floats) -> Floats:
    before: Floats = rows[np.floor(positions).astype(int)]
    shares = (positions % 1).astype(rows.dtype)[:, None]
    if not shares.any():
        return before
    return np.asarray(before + shares * (rows[np.ceil(positions).astype(int)] - before))


def _series(parts: Sequence[_Part], owns: Sequence[Series[Any] | None], is_known: bool) -> Series[Any] | None:
    if not owns[0]:
        return None
    tables = [_rows_at(own.values, part.positions()) for part, own in zip(parts, owns, strict=True) if own]
    return replace(owns[0], values=np.vstack(tables) if is_known else _levelled(tables))


def _signals(parts: Sequence[_Part], random: np.random.Generator) -> Signals:
    """Logged instruments are not in the frames, so they too are brought to the middle. Known inputs stay.

    Their true means are in doubt. They drift by that much, so that the estimator does not lean on them.
    """
    last = parts[-1].problem.signals
    step = max(part.problem.signals.step for part in parts)
    times = []
    tables = []
    for part in parts:
        own = part.problem.signals.until(part.own_times[-1] + part.flow.timescale.step)
        own_times = own.t if part.replay.pace == 1 else part.replay.sampled(own.t, own.step, step)
        times.append(part.replay.new_times(own_times))
        tables.append(replace(own, planned=0).at(own_times))
    values = _levelled(tables)
    deviation = np.nanstd(values, 0)
    change = (np.nanmean(tables[0], 0) - np.nanmean(tables[1], 0)) / np.where(deviation > 0, deviation, np.inf)
    doubt = LOGGED_DOUBT * deviation * np.sqrt(np.square(np.delete(change, last.known)).mean())
    drifts = np.arange(len(values)) * step / (DRIFT_PERIODS * parts[-1].flow.timescale.period)
    values += doubt * _rows_at(random.standard_normal((int(drifts[-1]) + 2, len(doubt))), drifts)
    values[:, last.known] = np.vstack(tables)[:, last.known]
    return replace(last, t=np.concatenate(times), values=values, step=step)


def _levelled(tables: Sequence[Floats]) -> Floats:
    """One after the other, each column with the tables' average mean and deviation."""
    means = np.array([np.nanmean(table, 0) for table in tables])
    deviations = np.array([np.nanstd(table, 0) for table in tables])
    growths = np.divide(deviations.mean(0), deviations, out=np.ones_like(deviations), where=deviations > 0)
    fluctuations = [(table - mean) * growth for table, mean, growth in zip(tables, means, growths, strict=True)]
    return np.asarray(means.mean(0) + np.vstack(fluctuations))
