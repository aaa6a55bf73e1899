"""The one measure of error: r.m.s. error over r.m.s. fluctuation, so that the mean field alone scores 1."""

import numpy as np

from flumecast.arrays import Floats


class ErrorTally:
    """Sums for equations 13 and 14 of Carter et al. (2021), by component. Figures are NaN until something varies."""

    def __init__(self, n_components: int) -> None:
        self.frames = 0
        self._truth = np.zeros(n_components)
        self._estimate = np.zeros(n_components)
        self._product = np.zeros(n_components)
        self._miss = np.zeros(n_components)

    def add(self, truth: Floats, estimate: Floats, mean: Floats) -> None:
        """Fields `(frame, component, ...)`, and the `mean` field that they fluctuate about.

        A value counts where the truth and the mean are known. An estimate that is NaN there counts as the mean.
        """
        truth = truth - mean
        estimate = estimate - mean
        unknown = np.isnan(truth)
        np.putmask(truth, unknown, 0)
        np.putmask(estimate, unknown | np.isnan(estimate), 0)
        miss = estimate - truth
        self.frames += len(truth)
        self._truth += _dot(truth, truth)
        self._estimate += _dot(estimate, estimate)
        self._product += _dot(truth, estimate)
        self._miss += _dot(miss, miss)

    @property
    def error(self) -> float:
        """Of all components together."""
        return float(np.sqrt(self._miss.sum() / (self._truth.sum() or np.nan)))

    @property
    def component_errors(self) -> Floats:
        return np.sqrt(self._miss / np.where(self._truth > 0, self._truth, np.nan))

    @property
    def correlations(self) -> Floats:
        """Of the estimated and true fluctuations, by component."""
        scale = np.sqrt(self._truth * self._estimate)
        return np.asarray(self._product / np.where(scale > 0, scale, np.nan))


def _dot(one: Floats, other: Floats) -> Floats:
    by_frame = np.vecdot(one.reshape(*one.shape[:2], -1), other.reshape(*other.shape[:2], -1))
    return np.asarray(by_frame.sum(0, np.float64))
