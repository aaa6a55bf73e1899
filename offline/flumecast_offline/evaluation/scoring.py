"""A model's figures on frames that it has not seen, through the runtime and against measured vectors only."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model
from flumecast.model.bundle.manifest import Score
from flumecast_offline.data.tiles import cut, span
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.signals import Signals

BAND = 1.959964  # standard deviations that hold 95%
RATIOS_A_BLOCK, CACHED_VALUES = 100_000, 1 << 17


class Tally:
    """Sums for equations 13 and 14 of Carter et al. (2021), by component."""

    def __init__(self, components: int) -> None:
        self._truth, self._estimate, self._product, self._error = np.zeros((4, components))

    def add(self, truth: Floats, estimate: Floats) -> None:
        """Fluctuations `(frame, component, y, x)`, both zero wherever nothing was measured."""
        error = estimate - truth
        self._truth += _dot(truth, truth)
        self._estimate += _dot(estimate, estimate)
        self._product += _dot(truth, estimate)
        self._error += _dot(error, error)

    @property
    def error(self) -> Floats:
        return np.sqrt(self._error / np.where(self._truth > 0, self._truth, np.inf))

    @property
    def correlation(self) -> Floats:
        scale = np.sqrt(self._truth * self._estimate)
        return np.asarray(self._product / np.where(scale > 0, scale, np.inf))

    @property
    def total_error(self) -> float:
        """Of all components together."""
        return float(np.sqrt(self._error.sum() / (self._truth.sum() or np.inf)))


@dataclass(frozen=True)
class Result:
    by_component: dict[str, Score]
    error: float  # of all components together
    limit: float
    band_factor: float  # by which the uncertainty would have to grow to hold exactly 95%


@dataclass(frozen=True)
class Block:
    """Some frames to score."""

    truth: Floats  # (frame, component, y, x), NaN where not measured
    estimates: Estimates
    instant: Estimates | None  # from each sample alone; None for a model without memory
    best: Floats  # (frame, mode), the coefficients of the truth itself


def score(model: Model, blocks: Iterable[Block], condition: int = 0) -> Result:
    count, mean = len(model.components), model.mean(condition)
    full, instant, limit = (Tally(count) for _ in range(3))
    inside, measured, ratios = np.zeros(count), np.zeros(count), []
    for block in blocks:
        decoded = {full: model.decode(block.estimates), limit: model.runtime.expand(block.best, condition)}
        if block.instant:
            decoded[instant] = model.decode(block.instant)
        spread = model.runtime.spread(block.estimates)
        ratios.append(band_ratio(decoded[full] - block.truth, spread))
        for rows in map(span, cut(range(len(spread)), max(1, CACHED_VALUES // mean.size))):
            truth = block.truth[rows] - mean
            unknown = np.isnan(truth)
            inside += _count(np.abs(decoded[full][rows] - block.truth[rows]) <= BAND * spread[rows])
            measured += _count(~unknown)
            np.putmask(truth, unknown, 0)
            for tally, fields in decoded.items():
                estimate = fields[rows] - mean
                np.putmask(estimate, unknown | np.isnan(estimate), 0)
                tally.add(truth, estimate)
    if not measured.any():
        raise FlumecastError("None of the frames to be scored has both measured vectors and probe samples.")
    figures = zip(
        full.error, full.correlation, limit.error, (instant if block.instant else full).error,
        inside / np.maximum(measured, 1), strict=True,
    )  # fmt: skip
    scores = [Score(**dict(zip(Score.model_fields, map(float, own), strict=True))) for own in figures]
    factor = float(np.nanquantile(np.concatenate(ratios), 0.95)) / BAND
    return Result(dict(zip(model.components, scores, strict=True)), full.total_error, limit.total_error, factor)


def band_ratio(errors: Floats, spread: Floats) -> Floats:
    """A sample of the errors' sizes in standard deviations."""
    picks = np.random.default_rng(0).integers(errors.size, size=min(errors.size, RATIOS_A_BLOCK))
    return np.abs(errors.take(picks)) / spread.take(picks % spread.size)


def instant_estimates(model: Model, samples: Floats) -> Estimates | None:
    """What the model makes of each sample with no history."""
    if len(model.manifest.memory.lags) == 1:
        return None
    return model.estimate(samples, 2 * model.window * np.arange(len(samples)))


def held_out_estimates(model: Model, flow: Flow, signals: Signals, seed: int) -> tuple[Ints, Estimates, Floats]:
    """The held-out frames that have a sample, a running stream's estimates there, and those samples."""
    due = flow.times[flow.n_fitted :] - model.manifest.lead
    fed = slice(signals.t.searchsorted(due[0] - model.window), signals.t.searchsorted(due[-1]) + 1)
    t, samples = signals.t[fed], Signals(signals.t[fed], signals.values[fed], signals.step, signals.noise).noisy(seed)
    if model.manifest.freestream:
        samples = np.column_stack((samples, np.full(len(t), model.manifest.freestream)))
    rows = t.searchsorted(due - 0.5 * signals.step)
    found = np.abs(np.append(t, np.inf)[rows] - due) <= 0.5 * signals.step
    return flow.n_fitted + np.flatnonzero(found), model.estimate(samples, t)[rows[found]], samples[rows[found]]


def held_out_blocks(model: Model, flow: Flow, signals: Signals, best: Floats, seed: int) -> Iterator[Block]:
    """`best` are the held-out frames' own coefficients."""
    frames, estimates, samples = held_out_estimates(model, flow, signals, seed)
    instant = instant_estimates(model, samples)
    for rows in flow.snapshots.values.blocks(flow.held_out):
        own = range(*frames.searchsorted([rows.start, rows.stop]))
        if own:
            truth = flow.snapshots.measured(rows)[frames[span(own)] - rows.start].reshape(-1, *flow.grid.shape)
            alone = instant[span(own)] if instant else None
            yield Block(truth, estimates[span(own)], alone, best[frames[span(own)] - flow.n_fitted])


def _dot(a: Floats, b: Floats) -> Floats:
    rows = np.vecdot(a.reshape(*a.shape[:2], -1), b.reshape(*b.shape[:2], -1))
    return np.asarray(rows.sum(0, np.float64))


def _count(flags: np.ndarray) -> Floats:
    return np.array([np.count_nonzero(flags[:, component]) for component in range(flags.shape[1])], float)
