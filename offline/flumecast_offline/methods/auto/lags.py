"""How far back a model looks, chosen on blocked validation, and the other times that its stream needs."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Memory
from flumecast.progress import track
from flumecast_offline.data.timescale import Timescale, timescale
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto.ridge import Penalty, Validation
from flumecast_offline.probes.signals import LEAST_BRIDGE, MOST_INPUTS, Examples, Signals
from flumecast_offline.recipe import Recipe

GROWTH, LONGEST_PERIODS, FINEST_STEPS_A_PERIOD = 1.3, 1.5, 250
LENGTHS = (2, 3, 5, 7, 10, 13, 16, 20)
WORTH_A_LONGER_WINDOW = 0.998  # in square error
MODES_COMPARED = 150
SETTLING_PERIODS, FEWEST_SETTLING_STEPS, FEWEST_STUCK_STEPS = 1.5, 16, 8
INTERPOLATION_ERROR = 0.03  # of the signals' r.m.s.


def feed_step(signals: Signals, recipe: Recipe) -> float:
    return 1 / recipe.probe_rate if recipe.probe_rate else signals.step


def choose_memory(flows: Sequence[Flow], signals: Sequence[Signals], recipe: Recipe) -> tuple[Memory, list[Penalty]]:
    """One memory for all conditions, and each one's penalty. Only the fitted frames take part."""
    flow, first = flows[0], signals[0].until(flows[0].times[flows[0].n_fitted - 1])
    scale = flow.timescale
    if recipe.probe_logs and not (scale.resolved and first.step >= scale.step):
        scale = timescale(
            first.t, np.nan_to_num((first.values - np.nanmean(first.values, 0)) / np.nanstd(first.values, 0))
        )
    step = feed_step(first, recipe)
    shortest = min(min(len(frames) for frames in own.recordings) * own.timescale.step for own in flows)
    lags: Floats = np.zeros(1)
    penalties = [Penalty()] * len(flows)
    if recipe.method == "auto":
        ladder = _ladder(scale, max(step, first.step), shortest / 8) if scale.resolved and recipe.history else lags
        lags, penalties = _best_lags(flows, signals, ladder, recipe.lead)
    settle = max(FEWEST_SETTLING_STEPS * max(step, first.step), min(SETTLING_PERIODS * scale.period, shortest / 8))
    stuck = max(FEWEST_STUCK_STEPS * step, settle / 6, 3 * _longest_hold(first))
    bridge = max(LEAST_BRIDGE * max(step, first.step), min(_interpolable(first), settle / 8))
    return Memory(lags=tuple(lags.tolist()), bridge=bridge, settle=settle, stuck=stuck), penalties


def _ladder(scale: Timescale, step: float, longest: float) -> Floats:
    """Lags that thin out with age, as older samples tell only of slower motion."""
    step *= max(1, round(scale.period / FINEST_STEPS_A_PERIOD / step))
    rungs = [0, 1]
    while (following := max(rungs[-1] + 1, round(rungs[-1] * GROWTH))) * step <= min(
        longest, max(LONGEST_PERIODS * scale.period, 32 * step)
    ):
        rungs.append(following)
    return np.asarray(np.array(rungs if step <= longest else [0]) * step)


def _best_lags(
    flows: Sequence[Flow], signals: Sequence[Signals], ladder: Floats, lead: float
) -> tuple[Floats, list[Penalty]]:
    channels = signals[0].values.shape[1]
    windows = {(0,)} | {
        tuple(range(0, len(ladder), stride)[:length])
        for stride in (1, 2, 3)
        for length in (*LENGTHS, MOST_INPUTS // channels)
        if 0 < min(length, -(-len(ladder) // stride)) * channels <= MOST_INPUTS
    }
    used = sorted({rung for window in windows for rung in window})
    validations = []
    for flow, own in zip(flows, signals, strict=True):
        examples = Examples.of(own, flow.times[: flow.n_fitted], ladder[used], lead)
        targets = flow.pod.coefficients[examples.frames, : max(MODES_COMPARED, channels)]
        validations.append(Validation(examples, targets.astype(np.float64)))
    ordered = sorted(windows, key=lambda window: (len(window), window))
    least, chosen, penalties = np.inf, ordered[0], [Penalty(1e-2)] * len(flows)
    for window in track(ordered, "Choosing the memory", len(ordered)):
        columns = (np.searchsorted(used, window)[:, None] * channels + np.arange(channels)).ravel()
        tried = [validation.best(columns, start) for validation, start in zip(validations, penalties, strict=True)]
        if (error := sum(error for error, _ in tried)) < WORTH_A_LONGER_WINDOW * least:
            least, chosen, penalties = error, window, [penalty for _, penalty in tried]
    return ladder[list(chosen)], penalties


def _interpolable(signals: Signals) -> float:
    """The longest interval across which a straight line is as good as a sample."""
    values, half = signals.values[:20_000, :32] / np.maximum(np.nanstd(signals.values[:, :32], 0), 1e-30), 1
    while 4 * half < len(values):
        bend = values[half:-half] - (values[2 * half :] + values[: -2 * half]) / 2
        if np.sqrt(np.nanmean(bend**2)) > INTERPOLATION_ERROR:
            break
        half += 1 + half // 4
    return (2 * (half - 1) + 0.5) * signals.step * (half > 1)


def _longest_hold(signals: Signals) -> float:
    """Of channels that do vary: a coarsely quantised one holds its value for a while quite normally."""
    changes = [np.flatnonzero(column) for column in (signals.values[1:] != signals.values[:-1]).T]
    return max((int(np.diff(own).max()) for own in changes if len(own) > 1), default=1) * signals.step
