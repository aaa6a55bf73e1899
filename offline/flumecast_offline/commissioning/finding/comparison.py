"""What a log says about the unknowns, near one supposed rig.

The log's windows are compared with the training flow's by their means and by the slopes of two Gaussian likelihoods: of
a whole window, and of its newest sample given the rest. A chaotic flow is far from Gaussian, so the three are weighed
by how much they really scatter from one stretch of the flow to the next (the generalised method of moments).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast_offline.commissioning.finding.compared_windows import ComparedWindows, WeightedWindows
from flumecast_offline.commissioning.finding.shapes import N_SHAPES, PAIRED, WaveShapes
from flumecast_offline.commissioning.finding.slopes import moment_slopes
from flumecast_offline.commissioning.finding.unknowns import Quantity
from flumecast_offline.commissioning.finding.windows import SupposedWindows

FEWEST_STRETCHES = 4  # to see any scatter
MOST_STRETCHES = 200  # each costs a covariance; of a longer recording they are longer
WINDOWS_A_STRETCH = 3  # at least
STRETCHES_A_SHAPE = 1.5  # of the training flow; with fewer, the shapes would mostly fit chance
STATISTICS_A_STRETCH = 12  # with so many, their scatter is shrunk halfway to its diagonal
SLOW_WANDER = 1.5  # on the scatter's variance: a flow also changes more slowly than a stretch shows
LEAST_EXCESS = 0.5  # of the log's scatter over the training flow's: a calm spell is no better evidence
LEAST_MEAN_SCATTER = 0.01  # of the r.m.s.: PIV is no more exact, however regular the flow
FAINT = 0.025  # travelling waves give about 0.01, and a stall's wake 0.08


@dataclass(frozen=True)
class RigLikelihood:
    """The log-likelihood of a vector x is `pull @ x - x @ information @ x / 2`, and a constant."""

    information: Floats
    pull: Floats
    log_share: float  # of the scatter behind it; the rest is the training recording's

    def longer(self, times: float) -> RigLikelihood:
        """What a log so many `times` as long would give, were it to say the same."""
        scatter = self.log_share / times + 1 - self.log_share
        return RigLikelihood(self.information / scatter, self.pull / scatter, self.log_share / times / scatter)

    def hardly_shows(self, move: Bools) -> bool:
        """Whether a `move` of those entries together shows far less than each does alone.

        That is so along a flow that is the same all along. What little shows there comes of the grid and of chance.
        """
        return bool(move @ self.information @ move < FAINT * self.information.diagonal()[move].sum())

    def holding(self, move: Bools, vector: Floats) -> RigLikelihood:
        """As if the sum of those entries were known to be that of `vector`."""
        firmness = self.information.diagonal()[move].mean() * np.outer(move, move)
        return replace(self, information=self.information + firmness, pull=self.pull + firmness @ vector)


@dataclass(frozen=True)
class LogComparison:
    """Of the log's windows `(window, lag, channel)` with supposed ones."""

    supposed: SupposedWindows
    log: Floats
    noise: Floats  # (channel,), standardised
    n_stretches: int  # of the log, in each of which the flow forgets itself
    n_training_stretches: int
    shapes: WaveShapes | None = None

    @classmethod
    def of(cls, supposed: SupposedWindows, t: Floats, log: Floats, noise: Floats, stretch: float) -> Self:
        """`t` are the times of the log's windows, and `stretch` is a time."""
        return cls(supposed, log, noise, _stretches(t, stretch), _stretches(supposed.t, stretch))

    def with_shapes(self, vector: Floats) -> Self:
        """Sharper near `vector`, if the training flow is long enough."""
        if self.n_training_stretches < STRETCHES_A_SHAPE * N_SHAPES or self.log[0].size < PAIRED:
            return self
        return replace(self, shapes=WaveShapes(self.supposed.all(vector).reshape(-1, self.log[0].size)))

    def misfits(self, vector: Floats, blur: float) -> Floats:
        """In each stretch, minus the log-likelihood of a window's fluctuations, whatever their size in all."""
        sides = self._sides(self.supposed.all(vector), vector, blur)
        precision = np.linalg.inv(sides.blurred(sides.expected))
        log = sides.log
        distances = np.vecdot(log.fluctuations @ precision, log.fluctuations) + blur * precision.trace()
        size = log.weights @ distances / len(precision)
        shares = log.weights * (distances / size + len(precision) * np.log(size) - np.linalg.slogdet(precision)[1])
        return np.array([self.n_stretches * part.sum() / 2 for part in np.array_split(shares, self.n_stretches)])

    def evidence(self, vector: Floats, asked: Bools, blur: float) -> RigLikelihood:
        """On the `asked` entries, from a linearisation at `vector`. It has zeros for the others."""
        windows = self.supposed.all(vector)
        sides = self._sides(windows, vector, blur)
        of_mean, of_covariance = moment_slopes(self.supposed, vector, asked, windows, sides, self.shapes)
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
        weighing, log_share = _weighing(slopes, of_log, of_training, n_channels)

        information = np.zeros((len(vector), len(vector)))
        information[np.ix_(asked, asked)] = weighing @ slopes
        pull = information @ vector
        pull[asked] += weighing @ found
        return RigLikelihood(information, pull, log_share)

    def _sides(self, windows: Floats, vector: Floats, blur: float) -> ComparedWindows:
        unknowns = self.supposed.unknowns
        return ComparedWindows.of(
            windows.reshape(len(windows), -1),
            self.log.reshape(len(self.log), -1),
            self.shapes,
            noise_variance=np.tile(np.square(self.noise * unknowns.noise_factors(vector)), windows.shape[1]),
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


def _weighing(slopes: Floats, of_log: Floats, of_training: Floats, n_channels: int) -> tuple[Floats, float]:
    """Weights `(entry, statistic)` from the statistics of each stretch, and the log's share of their scatter.

    The training stretches give the pattern of their scatter. That fits them too well, so the log's give its size.
    """
    pattern = np.cov(of_training.T)
    floor = np.full(len(pattern), 1e-9 * np.median(pattern.diagonal()) + 1e-30)
    floor[-n_channels:] = LEAST_MEAN_SCATTER**2 * len(of_log)
    shrinkage = len(pattern) / (len(pattern) + STATISTICS_A_STRETCH * len(of_training))
    pattern = (1 - shrinkage) * pattern + np.diag(shrinkage * pattern.diagonal() + floor)
    weighing = np.linalg.solve(pattern, slopes).T
    foretold = np.vecdot(weighing, slopes.T)
    excess = np.mean((of_log @ weighing.T).var(0, ddof=1)[foretold > 0] / foretold[foretold > 0])
    log_scatter = max(float(excess), LEAST_EXCESS) / len(of_log)
    scatter = log_scatter + 1 / len(of_training)
    return weighing / (SLOW_WANDER * scatter), log_scatter / scatter
