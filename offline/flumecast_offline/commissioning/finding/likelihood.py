"""From statistics of a log to a likelihood of the rig.

A chaotic flow is far from Gaussian, so they are weighed by how much they really scatter from one stretch of the flow to
the next (the generalised method of moments).
"""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.arrays import Bools, Floats

STATISTICS_A_STRETCH = 12  # with so many, their scatter is shrunk halfway to its diagonal
LEAST_SPREAD = 0.5  # of the log's scatter over the training flow's: a calm spell is no better evidence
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

    def tempered(self, factor: float) -> RigLikelihood:
        """Were the scatter behind it so many times as large, in variance."""
        return replace(self, information=self.information / factor, pull=self.pull / factor)

    def hardly_shows(self, move: Bools) -> bool:
        """Whether a `move` of those entries together shows far less than each does alone.

        That is so along a flow that is the same all along. What little shows there comes of the grid and of chance.
        """
        return bool(move @ self.information @ move < FAINT * self.information.diagonal()[move].sum())

    def holding(self, move: Bools, vector: Floats) -> RigLikelihood:
        """As if the sum of those entries were known to be that of `vector`."""
        firmness = self.information.diagonal()[move].mean() * np.outer(move, move)
        return replace(self, information=self.information + firmness, pull=self.pull + firmness @ vector)

    def given(self, kept: Bools, vector: Floats) -> RigLikelihood:
        """Of the `kept` entries alone, where the others are those of `vector`."""
        pull = kept * (self.pull - self.information @ (vector * ~kept))
        return replace(self, information=self.information * np.outer(kept, kept), pull=pull)

    def plus(self, other: RigLikelihood) -> RigLikelihood:
        """With an independent one."""
        return replace(self, information=self.information + other.information, pull=self.pull + other.pull)

    def at(self, vector: Floats, asked: Bools) -> RigLikelihood:
        """Of a whole vector, if this is of a step from `vector` in its `asked` entries. It says nothing of others."""
        information = np.zeros((len(vector), len(vector)))
        information[np.ix_(asked, asked)] = self.information
        pull = information @ vector
        pull[asked] += self.pull
        return replace(self, information=information, pull=pull)


def weighed(*, slopes: Floats, excess: Floats, of_log: Floats, of_training: Floats, n_channels: int) -> RigLikelihood:
    """Of the step that explains the log's `excess` in statistics with these `slopes` `(statistic, entry)`.

    `of_log` and `of_training` are `(stretch, statistic)`, and the last are the channels' means. The training stretches
    give the pattern of their scatter. That fits them too well, so the log's give its size.
    """
    pattern = np.cov(of_training.T)
    floor = np.full(len(pattern), 1e-9 * np.median(pattern.diagonal()) + 1e-30)
    floor[-n_channels:] = LEAST_MEAN_SCATTER**2 * len(of_log)
    shrinkage = len(pattern) / (len(pattern) + STATISTICS_A_STRETCH * len(of_training))
    pattern = (1 - shrinkage) * pattern + np.diag(shrinkage * pattern.diagonal() + floor)
    weighing = np.linalg.solve(pattern, slopes).T
    foretold = np.vecdot(weighing, slopes.T)
    spread = np.mean((of_log @ weighing.T).var(0, ddof=1)[foretold > 0] / foretold[foretold > 0])
    log_scatter = max(float(spread), LEAST_SPREAD) / len(of_log)
    scatter = log_scatter + 1 / len(of_training)
    weighing /= scatter
    return RigLikelihood(weighing @ slopes, weighing @ excess, log_scatter / scatter)
