"""What a log says about the unknowns, near a rig that is about right already.

Within one state of the flow the probes' readings fix each other far more closely than over all of it, and it does not
matter how often the log met that state. So each window is scored by its own state. Those scores are learnt from few
windows, so their slopes, their scatter and their usual value are all measured on blocks that they have not seen.
"""

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast_offline.commissioning.finding.compared_windows import filled
from flumecast_offline.commissioning.finding.comparison import LogComparison
from flumecast_offline.commissioning.finding.likelihood import RigLikelihood, weighed
from flumecast_offline.commissioning.finding.slopes import window_slopes, without_shared_delay
from flumecast_offline.commissioning.finding.state_scores import StateScores, WindowSlopes
from flumecast_offline.commissioning.finding.states import FlowStates
from flumecast_offline.methods.fit import folds, spread_rows

CLOSE_LAGS = (0, 0.04, 0.08, 0.13, 0.21)  # flow periods: few, since each state has few windows
MOST_CLOSE_INPUTS = 100  # lags times channels
MOST_CHANNELS = 32  # the work grows as their cube, and with so many one probe matters little
FEWEST_STRETCHES = 20  # of the training flow, to spare a block of them
STRETCHES_A_STATE = 4  # of the training flow
MOST_STATES = 30
LEAST_EXPLAINED = 0.6  # by the states: a stall's explain 0.8, and a turbulent jet's, which tell nothing more, 0.4
BLUR = 0.001  # a variance beside the noise, for what the record of the flow has left out
SLOPE_WINDOWS = 200  # of each block
SLOPE_STEP = 0.02  # of an unknown's usual size


def can_compare_closely(comparison: LogComparison) -> bool:
    """Whether the training flow is long enough, and the channels few enough."""
    return comparison.n_training_stretches >= FEWEST_STRETCHES and len(comparison.noise) <= MOST_CHANNELS


class CloseComparison:
    """Of the `asked` entries, but never noise. Slopes are most of the work, so those at `start` serve throughout."""

    def __init__(self, comparison: LogComparison, start: Floats, asked: Bools) -> None:
        self._comparison = comparison
        self._asked = asked
        supposed = comparison.supposed
        by_lag = supposed.all(start)
        entries = np.flatnonzero(asked).tolist()
        self._slopes = WindowSlopes.of([window_slopes(supposed, start, entry, by_lag) for entry in entries])
        windows = by_lag.reshape(len(by_lag), -1)
        self._blocks = folds(len(windows))
        self._states = _states(windows, comparison.n_training_stretches)
        noise_variance = comparison.noise_variance(start)
        self._variance = noise_variance + BLUR
        noise = np.sqrt(noise_variance) * np.random.default_rng(0).standard_normal(windows.shape)
        self._noise = noise.astype(np.float32)
        log = comparison.log.reshape(len(comparison.log), -1)
        self._log = filled(log, np.cov(windows.T) + np.diag(self._variance)).astype(np.float32)

        rises = np.zeros((len(start), len(entries) + len(comparison.noise)))
        rises[asked] = np.mean([self._rises(windows, block) for block in self._blocks], 0)
        self._statistic_slopes = without_shared_delay(rises, supposed.unknowns, asked).T

    def likelihood(self, vector: Floats) -> RigLikelihood:
        """From the log's excess over what the rig of `vector` would read."""
        comparison = self._comparison
        windows = comparison.supposed.all(vector).reshape(self._noise.shape)
        of_log = np.empty((len(self._log), len(self._statistic_slopes)))
        of_training = np.empty((len(windows), len(self._statistic_slopes)))
        for number, block in enumerate(self._blocks):
            scores = self._scores(windows, without=block)
            in_turn = slice(number, None, len(self._blocks))
            of_log[in_turn] = self._statistics(scores, self._log[in_turn])
            of_training[block] = self._statistics(scores, windows[block] + self._noise[block])
        step = weighed(
            slopes=self._statistic_slopes,
            excess=of_log.mean(0) - of_training.mean(0),
            of_log=_by_stretch(of_log, comparison.n_stretches),
            of_training=_by_stretch(of_training, comparison.n_training_stretches),
            n_channels=len(comparison.noise),
        )
        return step.at(vector, self._asked)

    def _scores(self, windows: Floats, without: Ints) -> StateScores:
        rows = np.delete(np.arange(len(windows)), without)
        return StateScores(self._states, windows, self._slopes, rows, self._variance)

    def _statistics(self, scores: StateScores, windows: Floats) -> Floats:
        """`(window, statistic)`: the scores, then each channel's newest value."""
        return np.hstack((scores.of(windows), windows[:, : len(self._comparison.noise)]))

    def _rises(self, windows: Floats, block: Ints) -> Floats:
        """`(entry, statistic)`: the slopes of the statistics in one `block`."""
        scores = self._scores(windows, without=block)
        rows = block[spread_rows(len(block), SLOPE_WINDOWS)]
        noisy = windows + self._noise
        before = self._statistics(scores, noisy[rows])
        nudged = self._slopes.nudged(noisy, rows, SLOPE_STEP)
        after = self._statistics(scores, nudged.reshape(-1, windows.shape[1])).reshape(len(nudged), *before.shape)
        return np.asarray((after - before).mean(1) / SLOPE_STEP)


def _states(windows: Floats, n_stretches: int) -> FlowStates:
    """Only one, in a flow that does not recur."""
    states = FlowStates(windows, min(n_stretches // STRETCHES_A_STATE, MOST_STATES))
    return states if states.explained >= LEAST_EXPLAINED else FlowStates(windows, 1)


def _by_stretch(statistics: Floats, count: int) -> Floats:
    return np.array([part.mean(0) for part in np.array_split(statistics, count)])
