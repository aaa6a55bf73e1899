"""The mean and r.m.s. of each output."""

import numpy as np

from flumecast.analysis.statistics.approximate import DOUBT, INDEPENDENT_FRAMES
from flumecast.analysis.statistics.batches import NORMAL_QUANTILE, Batches, Sums, half_width, of_variance
from flumecast.analysis.statistics.result import SHARE, Statistic, StatisticSet, share_of
from flumecast.arrays import Floats
from flumecast.model import Estimates, Model


class OutputTally:
    """An output is the mean of what the probes allow, so the variance of its error is what its own lacks."""

    def __init__(self, model: Model) -> None:
        self._outputs = model.outputs
        self._batches: Batches[str] = Batches()
        self._origin: Floats | None = None  # so that a large mean does not swamp the variance

    def add(self, estimates: Estimates, durations: Floats) -> None:
        """Count these frames, each by its duration."""
        if not self._outputs:
            return
        if self._origin is None:
            self._origin = estimates.outputs[0].astype(float)
        values = estimates.outputs - self._origin
        terms = {"time": np.ones_like(values), "sum": values, "square": values**2}
        terms["error"] = np.square(estimates.output_uncertainty, dtype=float)
        self._batches.add(durations, lambda rows: {name: durations[rows] @ each[rows] for name, each in terms.items()})

    def statistics(self, with_unresolved: bool) -> StatisticSet:
        """`mean_NAME` and `rms_NAME`, which are NaN if no frame was added."""
        if self._origin is None:
            means = variances = np.full((3, len(self._outputs)), np.nan)
            resolved = means[0]
        else:
            means, variances, resolved = self._moments(self._origin, with_unresolved)
        statistics = {}
        shares = {}
        for index, output in enumerate(self._outputs):
            statistics[f"mean_{output.name}"] = Statistic(output.unit, *means[:, index])
            statistics[f"rms_{output.name}"] = Statistic("", *variances[:, index]).root(output.unit)
            shares[f"{SHARE}_{output.name}"] = share_of(resolved[index], variances[0, index])
        return StatisticSet(statistics, shares)

    def _moments(self, origin: Floats, with_unresolved: bool) -> tuple[Floats, Floats, Floats]:
        """The means and the variances, each as the three parts of a `Statistic`, and the resolved variances."""
        total = self._batches.total()
        mean = total["sum"] / total["time"]
        resolved = np.maximum(total["square"] / total["time"] - mean**2, 0)
        missed = with_unresolved * total["error"] / total["time"]

        def mean_change(sums: Sums[str]) -> Floats:
            return (sums["sum"] - mean * sums["time"]) / total["time"]

        def variance_change(sums: Sums[str]) -> Floats:
            return (sums["square"] - 2 * mean * sums["sum"] + (mean**2 - resolved) * sums["time"]) / total["time"]

        size = np.sqrt(resolved) + np.finfo(np.float32).tiny  # outputs count alike, whatever their units
        of_means = self._batches.correlation(lambda sums: mean_change(sums) / size)
        of_variances = self._batches.correlation(lambda sums: variance_change(sums) / size**2)
        wobbles = self._batches.wobbles(max(of_means, of_variances))
        means = origin + mean, half_width([*map(mean_change, wobbles)], mean), np.sqrt(missed / INDEPENDENT_FRAMES)
        of_sampling = of_variance(half_width([*map(variance_change, wobbles)], mean), resolved)
        variances = resolved + missed, of_sampling, DOUBT * missed
        as_intervals = np.array([1, 1, NORMAL_QUANTILE])[:, None]
        return as_intervals * means, as_intervals * variances, resolved
