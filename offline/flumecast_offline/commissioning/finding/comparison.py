"""What a log says about the unknowns, near one supposed rig.

The log's windows are compared with the training flow's by their means and by the slopes of two Gaussian likelihoods: of
a whole window, and of its newest sample given the rest.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast_offline.commissioning.finding.compared_windows import ComparedWindows, WeightedWindows
from flumecast_offline.commissioning.finding.likelihood import RigLikelihood, weighed
from flumecast_offline.commissioning.finding.slopes import moment_slopes
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import ChannelScaling, SupposedWindows, log_windows
from flumecast_offline.probes.signals import Signals

FEWEST_STRETCHES = 4  # to see any scatter
MOST_STRETCHES = 200  # each costs a covariance; of a longer recording they are longer
WINDOWS_A_STRETCH = 3  # at least
SLOW_WANDER = 1.5  # on the scatter's variance: a flow also changes more slowly than a stretch shows


@dataclass(frozen=True)
class LogComparison:
    """Of the log's windows `(window, lag, channel)` with supposed ones."""

    supposed: SupposedWindows
    log: Floats
    noise: Floats  # (channel,), standardised
    n_stretches: int  # of the log, in each of which the flow forgets itself
    n_training_stretches: int

    @classmethod
    def of(cls, unknowns: Unknowns, log: Signals, lags: Floats, scaling: ChannelScaling, stretch: float) -> Self:
        """`log.noise` is that expected, and `stretch` is a time."""
        supposed = SupposedWindows(unknowns, lags, scaling)
        t, windows = log_windows(log, lags, scaling)
        noise = np.asarray(log.noise / scaling.deviation)
        return cls(supposed, windows, noise, _stretches(t, stretch), _stretches(supposed.t, stretch))

    def noise_variance(self, vector: Floats) -> Floats:
        """`(input,)`, of a window of the log."""
        return np.tile(np.square(self.noise * self.supposed.unknowns.noise_factors(vector)), self.log.shape[1])

    def misfit(self, vector: Floats, blur: float) -> float:
        """Minus the log-likelihood of one window's fluctuations in each stretch, whatever their size in all."""
        sides = self._sides(self.supposed.all(vector), vector, blur)
        precision = np.linalg.inv(sides.blurred(sides.expected))
        log = sides.log
        distances = np.vecdot(log.fluctuations @ precision, log.fluctuations) + blur * precision.trace()
        size = log.weights @ distances / len(precision)
        return float(self.n_stretches * (len(precision) * np.log(size) - np.linalg.slogdet(precision)[1]) / 2)

    def likelihood(self, vector: Floats, asked: Bools, blur: float) -> RigLikelihood:
        """On the `asked` entries, from a linearisation at `vector`. It has zeros for the others."""
        windows = self.supposed.all(vector)
        sides = self._sides(windows, vector, blur)
        of_mean, of_covariance = moment_slopes(self.supposed, vector, asked, windows, sides)
        n_channels = len(self.noise)
        whole = _score_matrices(sides.blurred(sides.expected), of_covariance, slice(None))
        tests = [whole]
        if windows.shape[1] > 1:
            tests.append(whole - _score_matrices(sides.blurred(sides.expected), of_covariance, slice(n_channels, None)))
        matrices = np.concatenate(tests).reshape(-1, whole[0].size).astype(np.float64)
        slopes = np.vstack((matrices @ of_covariance.reshape(len(of_mean), -1).T, of_mean[:, :n_channels].T))

        training = sides.training
        noise = np.sqrt(sides.noise_variance) * np.random.default_rng(0).standard_normal(training.fluctuations.shape)
        noisy = replace(training, fluctuations=training.fluctuations + noise)
        of_log = _statistics(sides.log, matrices, sides.expected, self.n_stretches, n_channels)
        of_training = _statistics(noisy, matrices, sides.expected, self.n_training_stretches, n_channels)
        found = of_log.mean(0)
        found[-n_channels:] = (sides.log.mean - training.mean)[:n_channels]
        step = weighed(slopes=slopes, excess=found, of_log=of_log, of_training=of_training, n_channels=n_channels)
        return step.tempered(SLOW_WANDER).at(vector, asked)

    def _sides(self, windows: Floats, vector: Floats, blur: float) -> ComparedWindows:
        unknowns = self.supposed.unknowns
        return ComparedWindows.of(
            windows.reshape(len(windows), -1),
            self.log.reshape(len(self.log), -1),
            noise_variance=self.noise_variance(vector),
            liveliness=float(np.exp(2 * unknowns.value(vector, Quantity.LIVELINESS))),
            blur=blur,
        )


def _stretches(t: Floats, stretch: float) -> int:
    count = min(len(t) * float(np.median(np.diff(t))) / stretch, len(t) / WINDOWS_A_STRETCH, MOST_STRETCHES)
    return max(FEWEST_STRETCHES, round(count))


def _score_matrices(covariance: Floats, slopes: Floats, inputs: slice) -> Floats:
    """For each entry, the quadratic form in a window that is the slope of the likelihood of those `inputs`."""
    precision = np.zeros(covariance.shape, np.float32)
    precision[inputs, inputs] = np.linalg.inv(covariance[inputs, inputs])
    return np.asarray(precision @ slopes @ precision / 2)


def _statistics(side: WeightedWindows, matrices: Floats, expected: Floats, n_stretches: int, n_channels: int) -> Floats:
    """`(stretch, statistic)`: the scores, then each channel's mean."""
    excesses = []
    means = []
    for rows in np.array_split(np.arange(len(side.weights)), n_stretches):
        weights = n_stretches * side.weights[rows]
        weighted = weights[:, None] * side.fluctuations[rows]
        excesses.append((weighted.T @ side.fluctuations[rows] - weights.sum() * expected).ravel())
        means.append(weighted[:, :n_channels].sum(0))
    return np.hstack((np.array(excesses) @ matrices.T, means))
