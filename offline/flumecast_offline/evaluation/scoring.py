"""A model's figures on frames that it has not seen, through the runtime and against measured vectors only."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from flumecast.analysis.error import ErrorTally
from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.model.bundle.manifest import Score
from flumecast.model.output import OutputScore
from flumecast_offline.data.tiles import cut, span
from flumecast_offline.evaluation.blocks import Block

BAND_SHARE = 0.95  # of the errors, which the stated band should hold
BAND = 1.959964  # standard deviations that hold that share
RATIOS_A_BLOCK = 100_000  # a sample this large fixes their 95% quantile to under a percent
CACHED_VALUES = 1 << 17  # frames are summed in pieces that stay in the cache


@dataclass(frozen=True)
class Scores:
    """How well a model did. Errors are r.m.s. error over r.m.s. fluctuation, so the mean field alone scores 1."""

    error: float  # of all components together
    limit: float  # the same with perfect coefficients
    by_component: dict[str, Score]  # each with its error, correlation and the coverage of the 95% band
    frames: int  # how many were scored
    band_factor: float  # by which the uncertainty would have to grow to hold exactly 95%
    rms_factor: float  # and to equal the r.m.s. error, which is less where the errors have long tails
    notes: tuple[str, ...] = ()  # what was cleaned or assumed
    outputs: dict[str, OutputScore] = field(default_factory=dict)  # of those whose true values are known
    output_misses: Floats | None = field(default=None, compare=False)  # for their band

    def __float__(self) -> float:
        return self.error

    def __repr__(self) -> str:
        lines = [f"<Scores on {self.frames:,} frames: error {self.error:.3f}, limit {self.limit:.3f}"]
        for name, part in (self.by_component | self.outputs).items():
            band = f"{part.coverage:.1%} in the 95% band"
            lines.append(f"{name}: error {part.error:.3f}, correlation {part.correlation:.3f}, {band}")
        return "\n ".join([*lines, *self.notes]) + ">"


def score(model: Model, blocks: Iterable[Block], condition: int = 0) -> Scores:
    """Fluctuations are about the mean of that `condition`."""
    totals = _Totals(model, condition)
    for block in blocks:
        totals.add(block)
    return totals.scores()


def band_ratios(errors: Floats, spread: Floats) -> Floats:
    """A sample of the errors' sizes in standard deviations. `spread` is for all frames, or for each."""
    picks = np.random.default_rng(0).integers(errors.size, size=min(errors.size, RATIOS_A_BLOCK))
    return np.abs(errors.take(picks)) / spread.take(picks % spread.size)


def band_factor(ratios: Floats) -> float:
    """By which the band would have to grow to hold its share of these `band_ratios`."""
    return float(np.nanquantile(ratios, BAND_SHARE)) / BAND


class _Totals:
    def __init__(self, model: Model, condition: int) -> None:
        n_components = len(model.components)
        self._model = model
        self._condition = condition
        self._mean = model.runtime.mean(condition)
        self._full = ErrorTally(n_components)
        self._instant = ErrorTally(n_components) if model.manifest.memory.has_history else self._full
        self._limit = ErrorTally(n_components)
        self._inside = np.zeros(n_components)
        self._measured = np.zeros(n_components)
        self._ratios: list[Floats] = []
        self._square_error = 0.0
        self._stated_square = 0.0

    def add(self, block: Block) -> None:
        runtime = self._model.runtime
        fields = runtime.decode(block.estimates)
        spread = runtime.spread(block.estimates)
        tallies = [(self._full, fields), (self._limit, runtime.expand(block.exact, self._condition))]
        if block.instant is not None:
            tallies.append((self._instant, runtime.decode(block.instant)))
        errors = fields - block.truth
        self._ratios.append(band_ratios(errors, spread))
        for rows in map(span, cut(range(len(fields)), max(1, CACHED_VALUES // self._mean.size))):
            self._inside += _count_by_component(np.abs(errors[rows]) <= BAND * spread[rows])
            self._measured += _count_by_component(~np.isnan(block.truth[rows] - self._mean))
            is_scored = np.isfinite(errors[rows] + spread[rows])
            self._square_error += float(np.square(errors[rows][is_scored]).sum(dtype=np.float64))
            self._stated_square += float(np.square(spread[rows][is_scored]).sum(dtype=np.float64))
            for tally, estimates in tallies:
                tally.add(block.truth[rows], estimates[rows], self._mean)

    def scores(self) -> Scores:
        if not self._measured.any():
            raise FlumecastError("None of the frames to be scored has both measured vectors and probe samples.")
        # A component that never moves has nothing to get wrong.
        figures = {
            "error": np.nan_to_num(self._full.component_errors),
            "correlation": np.nan_to_num(self._full.correlations),
            "limit": np.nan_to_num(self._limit.component_errors),
            "instant_error": np.nan_to_num(self._instant.component_errors),
            "coverage": self._inside / np.maximum(self._measured, 1),
        }
        by_component = {
            component: Score(**{name: float(values[index]) for name, values in figures.items()})
            for index, component in enumerate(self._model.components)
        }
        return Scores(
            error=float(np.nan_to_num(self._full.error)),
            limit=float(np.nan_to_num(self._limit.error)),
            by_component=by_component,
            frames=self._full.frames,
            band_factor=band_factor(np.concatenate(self._ratios)),
            rms_factor=(self._square_error / self._stated_square) ** 0.5 if self._stated_square else 1.0,
        )


def _count_by_component(flags: Bools) -> Floats:
    return np.array([np.count_nonzero(flags[:, component]) for component in range(flags.shape[1])], float)
