"""The two sides of a comparison: the log's windows, and the training flow's as a supposed rig reads them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.inference.gaussian import Gaussian

CALM_WEIGHT = 0.1  # a window counts as 1 / (this + its distance over the median), so that bursts do not rule


@dataclass(frozen=True)
class WeightedWindows:
    """Weighted windows `(window, input)`, less their mean."""

    fluctuations: Floats
    weights: Floats
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, windows: Floats, weights: Floats) -> Self:
        weights = (weights / weights.sum()).astype(windows.dtype)
        mean = weights @ windows
        fluctuations = windows - mean
        covariance = (fluctuations * weights[:, None]).T @ fluctuations
        return cls(fluctuations, weights, mean.astype(np.float64), covariance.astype(np.float64))


@dataclass(frozen=True)
class ComparedWindows:
    """Both are weighted alike."""

    training: WeightedWindows  # without noise
    log: WeightedWindows
    noise_variance: Floats  # (input,), which the log has
    liveliness: float  # of the log's variances, over the training flow's
    blur: float  # a variance that joins both

    @classmethod
    def of(
        cls,
        training: Floats,
        log: Floats,
        *,
        noise_variance: Floats,
        liveliness: float,
        blur: float,
    ) -> Self:
        """From windows `(window, input)`. Those of the log may lack values."""

        def weights(windows: Floats, more: float) -> Floats:
            fluctuations = windows - windows.mean(0)
            distances = np.vecdot(fluctuations @ precision.astype(windows.dtype), fluctuations) + more
            return np.asarray(1 / (CALM_WEIGHT + distances / np.median(distances)))

        covariance = liveliness * WeightedWindows.of(training, np.ones(len(training))).covariance
        covariance += np.diag(noise_variance + blur)
        log = filled(log, covariance)
        precision = Gaussian(covariance).precision
        of_noise = float(precision.diagonal() @ noise_variance / liveliness)
        return cls(
            training=WeightedWindows.of(training, weights(training, of_noise)),
            log=WeightedWindows.of(log, weights(log, 0)),
            noise_variance=noise_variance,
            liveliness=liveliness,
            blur=blur,
        )

    @property
    def expected(self) -> Floats:
        """The covariance that the log should have."""
        return np.asarray(self.liveliness * self.training.covariance + np.diag(self.noise_variance))

    def blurred(self, covariance: Floats) -> Floats:
        """With the blur."""
        return np.asarray(covariance + self.blur * np.eye(len(covariance)))


def filled(windows: Floats, covariance: Floats) -> Floats:
    """`(window, input)`, with what they lack imputed."""
    if not np.isnan(windows).any():
        return windows
    mean = np.nanmean(windows, 0)
    fluctuations = windows - mean
    Gaussian(covariance).fill(fluctuations, np.isnan(fluctuations))
    return np.asarray(fluctuations + mean)
