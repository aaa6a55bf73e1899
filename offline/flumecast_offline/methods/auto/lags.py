"""How far back `auto` looks, chosen on blocked validation."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.progress import track
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto.ridge import CrossValidation
from flumecast_offline.methods.fit import Penalty
from flumecast_offline.methods.method import LagRange
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.signals import MOST_INPUTS, PRESENT, Signals

GROWTH = 1.3  # from one lag to the next, as older samples tell only of slower motion
LONGEST_PERIODS = 1.5  # a turbulent flow has forgotten what came before that
LONGEST_STEPS = 32  # but a flow that decorrelates within a few samples may still hold slow motion
FINEST_STEPS_A_PERIOD = 250  # closer samples are all but the same
LENGTHS = (2, 3, 5, 7, 10, 13, 16, 20)  # the windows that are tried, in lags; each costs a validation
STRIDES = (1, 2, 3)  # through the ladder, so that a short window can reach far back too
WORTH_A_LONGER_WINDOW = 0.998  # in square error
MODES_COMPARED = 150  # weaker ones would only add time, not change the choice
FIRST_PENALTY = Penalty(1e-2)  # the middle of those tried


def lag_ladder(lag_range: LagRange) -> Floats:
    """The lags to choose from, which thin out with age."""
    period = lag_range.timescale.period
    step = lag_range.step * max(1, round(period / FINEST_STEPS_A_PERIOD / lag_range.step))
    if step > lag_range.longest:
        return PRESENT
    longest = min(lag_range.longest, max(LONGEST_PERIODS * period, LONGEST_STEPS * step))
    rungs = [0, 1]
    while (following := max(rungs[-1] + 1, round(rungs[-1] * GROWTH))) * step <= longest:
        rungs.append(following)
    return np.asarray(np.array(rungs) * step)


def best_lags(
    flows: Sequence[Flow], signals: Sequence[Signals], ladder: Floats, lead: float
) -> tuple[Floats, list[Penalty]]:
    """The window out of `ladder` with the least error over all conditions, and each one's penalty for it."""
    n_channels = signals[0].values.shape[1]
    windows = _windows(len(ladder), n_channels)
    rungs = sorted({rung for window in windows for rung in window})
    validations = []
    for flow, flow_signals in zip(flows, signals, strict=True):
        examples = Examples.of(flow_signals, flow.times[: flow.n_fitted], ladder[rungs], lead)
        targets = flow.pod.coefficients[examples.frames, : max(MODES_COMPARED, n_channels)]
        validations.append(CrossValidation(examples, targets.astype(np.float64)))

    least_error = np.inf
    best_window = windows[0]
    penalties = [FIRST_PENALTY] * len(flows)
    for window in track(windows, "Choosing the memory", len(windows)):
        columns = (np.searchsorted(rungs, window)[:, None] * n_channels + np.arange(n_channels)).ravel()
        tried = [validation.best(columns, start) for validation, start in zip(validations, penalties, strict=True)]
        total_error = sum(error for error, _ in tried)
        if total_error < WORTH_A_LONGER_WINDOW * least_error:
            least_error = total_error
            best_window = window
            penalties = [penalty for _, penalty in tried]
    return ladder[list(best_window)], penalties


def _windows(n_rungs: int, n_channels: int) -> list[tuple[int, ...]]:
    """Each as the rungs that it reads, shortest first."""
    windows: set[tuple[int, ...]] = {(0,)}
    for stride in STRIDES:
        for length in (*LENGTHS, MOST_INPUTS // n_channels):
            window = tuple(range(0, n_rungs, stride)[:length])
            if 0 < len(window) * n_channels <= MOST_INPUTS:
                windows.add(window)
    return sorted(windows, key=lambda window: (len(window), window))
