"""The times that a model's stream needs: its lags, and the spans of its tests."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Memory
from flumecast_offline.data.timescale import Timescale, timescale
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.auto.lags import lag_ladder
from flumecast_offline.methods.fit import Penalty
from flumecast_offline.methods.method import LagRange
from flumecast_offline.probes.signals import LEAST_BRIDGE, Signals
from flumecast_offline.recipe import Recipe

SPANS_A_RECORDING = 8  # no lag or average is longer than this share of the longest, which leaves enough examples
WHOLE_SHARE = 0.5  # of the frames, which must have a whole window of samples, unless
AMPLE_EXAMPLES = 500  # they are this many
AMPLE_SHARE = 0.25  # and this share of those that have any history
SETTLING_PERIODS = 1.5  # an average must cover a whole swing, and a longer one finds faults later
FEWEST_SETTLING_STEPS = 16  # samples, for a variance worth testing
FEWEST_STUCK_STEPS = 8  # equal samples in a row, which noise all but never gives
STUCK_A_SETTLING = 6  # a quarter of a period, in which any live signal moves
HOLD_MARGIN = 3  # over the longest that a value held in training
BRIDGES_A_SETTLING = 8  # however smooth the signals, a longer gap is not interpolated
INTERPOLATION_ERROR = 0.03  # of the signals' r.m.s.: under the probes' usual noise
SAMPLES_TRIED = 20_000  # for that error, and
CHANNELS_TRIED = 32  # more would not change it


def feed_step(signals: Signals, recipe: Recipe) -> float:
    """The time between live samples."""
    return 1 / recipe.probe_rate if recipe.probe_rate else signals.step


def choose_memory(flows: Sequence[Flow], signals: Sequence[Signals], recipe: Recipe) -> tuple[Memory, list[Penalty]]:
    """One memory for all conditions, and each one's penalty. Only the fitted frames take part."""
    fitted = signals[0].sensed.until(flows[0].times[flows[0].n_fitted - 1])
    scale = _timescale(flows[0], fitted, logged=recipe.has_logged_instruments)
    live_step = feed_step(fitted, recipe)
    step = max(live_step, *(each.step for each in signals))  # no condition can give finer lags than its samples
    duration = min(max(map(len, flow.recordings)) * flow.timescale.step for flow in flows)
    longest = duration / SPANS_A_RECORDING
    lag_range = LagRange(scale, step, longest)
    for flow, flow_signals in zip(flows, signals, strict=True):
        lag_range = _between_gaps(lag_range, flow.times[: flow.n_fitted] - recipe.lead, flow_signals)
    lags, penalties = recipe.make_method().choose_lags(flows, signals, lag_range)

    settle = max(FEWEST_SETTLING_STEPS * step, min(SETTLING_PERIODS * scale.period, longest))
    memory = Memory(
        lags=tuple(lags.tolist()),
        bridge=max(LEAST_BRIDGE * step, min(_interpolable(fitted), settle / BRIDGES_A_SETTLING)),
        settle=settle,
        stuck=max(FEWEST_STUCK_STEPS * live_step, settle / STUCK_A_SETTLING, HOLD_MARGIN * _longest_hold(fitted)),
    )
    return memory, penalties


def _between_gaps(lag_range: LagRange, times: Floats, signals: Signals) -> LagRange:
    """Shortened until enough of the windows that end at `times` are whole, as they are not across a gap."""
    ladder = lag_ladder(lag_range)
    holes = np.isnan(signals.values).any(1, keepdims=True)
    known = ~np.isnan(Signals(signals.t, np.where(holes, np.nan, 0), signals.step).at(times, ladder))
    whole = np.logical_and.accumulate(known, 1).sum(0)  # windows, by their last rung
    ample = max(AMPLE_EXAMPLES, AMPLE_SHARE * whole[:2].min())
    is_enough = whole >= min(WHOLE_SHARE * whole[0], ample)
    return lag_range if is_enough.all() else LagRange(lag_range.timescale, lag_range.step, float(ladder[is_enough][-1]))


def _timescale(flow: Flow, signals: Signals, logged: bool) -> Timescale:
    """The flow's, unless a log shows more of it than the frames do."""
    frames_suffice = flow.timescale.resolved and signals.step >= flow.timescale.step
    if frames_suffice or not logged:
        return flow.timescale
    standardised = (signals.values - np.nanmean(signals.values, 0)) / np.nanstd(signals.values, 0)
    return timescale(signals.t, np.nan_to_num(standardised))


def _interpolable(signals: Signals) -> float:
    """The longest interval across which a straight line is as good as a sample."""
    values = signals.values[:, :CHANNELS_TRIED]
    values = values[:SAMPLES_TRIED] / np.maximum(np.nanstd(values, 0), 1e-30)
    half = 1  # of the interval, in steps
    while 4 * half < len(values):
        bend = values[half:-half] - (values[2 * half :] + values[: -2 * half]) / 2
        if np.sqrt(np.nanmean(bend**2)) > INTERPOLATION_ERROR:
            break
        half += 1 + half // 4
    return (2 * (half - 1) + 0.5) * signals.step if half > 1 else 0.0


def _longest_hold(signals: Signals) -> float:
    """Of channels that do vary: a coarsely quantised one holds its value for a while quite normally."""
    changes = [np.flatnonzero(column) for column in (signals.values[1:] != signals.values[:-1]).T]
    return max((int(np.diff(rows).max()) for rows in changes if len(rows) > 1), default=1) * signals.step
