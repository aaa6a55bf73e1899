"""The columns of probe logs, in the order in which they tell most of the field."""

from collections.abc import Callable, Sequence

import numpy as np

from flumecast_offline.data.timescale import timescale
from flumecast_offline.fitting.sensing import logged_instruments, logs_of
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.placement.least_error import LAGS
from flumecast_offline.probes.placement.posterior import Posterior
from flumecast_offline.probes.placement.readings import DOUBT
from flumecast_offline.probes.signals import PRESENT, Signals
from flumecast_offline.recipe import Recipe

MOST_STATES = 2048  # columns times lags, whose covariance each step updates


def rank_columns(flows: Sequence[Flow], recipe: Recipe, most: int, note: Callable[[str], None]) -> tuple[str, ...]:
    """Up to `most` names. Each adds most to those before it, over all conditions and on the fitted frames alone."""
    channels, signals = logged_instruments(logs_of(flows, recipe, note), recipe)
    posteriors = [_ColumnPosterior(flow, logged, recipe) for flow, logged in zip(flows, signals, strict=True)]
    ranked: list[int] = []
    for _ in range(min(most, len(channels))):
        shares = np.sum([each.posterior.gains() / each.posterior.unexplained for each in posteriors], 0)
        shares[ranked] = -np.inf
        ranked.append(int(shares.argmax()))
        for each in posteriors:
            each.add(ranked[-1])
    return tuple(channels[column].name for column in ranked)


class _ColumnPosterior:
    """Placement's model, in which each site is one column with its recent past."""

    def __init__(self, flow: Flow, signals: Signals, recipe: Recipe) -> None:
        times = flow.times[: flow.n_fitted]
        n_columns = signals.values.shape[1]
        examples = Examples.of(signals, times, PRESENT, recipe.lead)
        fitted = signals.until(times[-1])
        scale = timescale(fitted.t, np.nan_to_num((fitted.values - examples.centre) / examples.deviation))
        if recipe.make_method().reads_history and scale.resolved:
            period = min(scale.period, min(map(len, flow.recordings)) * flow.timescale.step / 4)
            steps = np.unique(np.ceil(np.array(LAGS) * period / signals.step))[: max(1, MOST_STATES // n_columns)]
            examples = Examples.of(signals, times, steps * signals.step, recipe.lead)

        self._rows = np.eye(n_columns)[:, None]
        self._noise = examples.noise[:n_columns, None] ** 2 + DOUBT / len(examples)
        history = examples.inputs.reshape(len(examples), -1, n_columns)
        target = flow.pod.coefficients[examples.frames].astype(np.float64)
        self.posterior = Posterior(history, target, self._rows, self._noise)

    def add(self, column: int) -> None:
        self.posterior.add(column, self._rows[column], self._noise[column])
