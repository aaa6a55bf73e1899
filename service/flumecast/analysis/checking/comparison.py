"""A log's statistics beside the training flow's, each with its standard error.

A chaotic flow has calm and lively spells, so a channel's own mean and r.m.s. settle slowly. Each probe is therefore
compared with what the other probes predict of it at the same moment, in which those spells cancel.
Known inputs take part in the predictions. They are not judged, and nor is the flow as a whole, which they change.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.bundle.tensors import InputStatistics
from flumecast.model.channels import Role
from flumecast.model.trust.calibrating import FEWEST_SETTLING_TIMES
from flumecast.model.trust.causes.excerpt import Excerpt, as_measured
from flumecast.model.trust.causes.pace import PaceMoments

MOST_FRAMES = 3000  # many more than a log has independent ones
MOST_INPUTS = 600  # lags times channels: with many channels, history adds little to a prediction
FEWEST_BLOCKS = 6
MOST_BLOCKS = 12  # longer blocks see more of the flow's slow changes
FRAMES_A_BLOCK = 5
FLOOR = 0.15  # of a deviation, added to each input as noise, so that no prediction rests on a fine balance
UNSURE = 0.02  # of a variance: how well the model's covariance gives the usual residual, once its penalty is off
SURE = 3.0  # standard errors by which a fault must show, as a log has dozens of chances to fail
RULED_OUT = 2.0  # and by which it must be absent
LEAST_LENGTHENING = 2.0  # less would change little
TINY = 1e-12


@dataclass(frozen=True)
class Discrepancy:
    """Departures from the training flow, which gives 0."""

    value: Floats
    error: Floats  # one standard error

    def exceeds(self, tolerance: Floats | float) -> Bools:
        """Whether its size is past `tolerance` beyond doubt."""
        return np.asarray(np.abs(self.value) - SURE * self.error > tolerance)

    def is_above(self, tolerance: float) -> Bools:
        """The same, for one that may be as low as it likes."""
        return self.exceeds(tolerance) & (self.value > 0)

    def lengthening(self, fault: Floats | float) -> Floats:
        """How many times as long a log would rule out a `fault` of this size; 1 if this one does."""
        is_ruled_out = np.abs(self.value) + RULED_OUT * self.error < fault
        needed = np.square((RULED_OUT + SURE) * self.error / np.maximum(fault, TINY))
        return np.where(is_ruled_out, 1, np.maximum(needed, LEAST_LENGTHENING))


@dataclass(frozen=True)
class ProbeComparison:
    """Discrepancies are `(column,)` unless they say otherwise. Lengths are in a channel's training deviations."""

    columns: Ints  # the sensing channels that were compared
    offset: Discrepancy  # of the mean
    gain: Discrepancy  # the logarithm of the fluctuation's ratio
    drift: Discrepancy  # of the mean, from the start of the log to its end
    scatter: Discrepancy  # the logarithm of the ratio of what no offset or gain explains
    all_scatter: Discrepancy  # (), its mean over the channels
    residual: Floats  # the mean square of all that is not predicted, over its usual value
    speed: Discrepancy  # (), the share by which the means together call for a faster flow
    speed_drift: Discrepancy  # (), of that, from start to end
    liveliness: Discrepancy  # (), the logarithm of all the fluctuations' ratio
    pace: Discrepancy  # (), the logarithm of the ratio of how quickly they change; 0 without history


class ProbeComparer:
    """Holds a log's standardised windows. `excerpt` is at the training speed.

    Attributes:
        probes: `(column,)`, the name of each compared channel's probe.
        means: `(column,)`, the training means over the deviations.
        is_possible: whether there are enough samples for a standard error.
    """

    def __init__(self, manifest: Manifest, usual: InputStatistics, excerpt: Excerpt) -> None:
        all_lags = np.array(manifest.memory.lags)
        stride = 1 + len(all_lags) * len(excerpt.columns) // (MOST_INPUTS + 1)
        lags = excerpt.readable(np.arange(0, len(all_lags), stride))
        ends = excerpt.t[:: 1 + len(excerpt.t) // MOST_FRAMES]
        readings = excerpt.read(ends[:, None] - all_lags[lags])
        readings = readings[np.isfinite(readings).all((1, 2))]

        self._columns = excerpt.columns
        self._windows = (readings - usual.centre[self._columns]) / usual.deviation[self._columns]
        self._inputs = lags[:, None] * len(usual.centre) + self._columns  # (lag, column)
        self._covariance = usual.covariance
        sensing = manifest.sensing_channels
        channels = [sensing[column] for column in self._columns]
        self.probes = np.array([channel.probe for channel in channels])
        self._powers = np.array([channel.speed_power for channel in channels])
        self._is_probe = ~excerpt.is_input
        self.means = (usual.centre / usual.deviation)[self._columns]

        settling_times = excerpt.duration / manifest.memory.settle
        self._n_blocks = int(min(np.clip(settling_times, FEWEST_BLOCKS, MOST_BLOCKS), len(readings) / FRAMES_A_BLOCK))
        is_long_enough = settling_times >= FEWEST_SETTLING_TIMES and self._n_blocks >= FEWEST_BLOCKS
        self.is_possible = is_long_enough and bool(self._is_probe.any())
        self._judges_flow = self.is_possible and not manifest.columns(Role.INPUT)
        self._changes = PaceMoments.of(manifest, usual, excerpt, MOST_FRAMES) if self._judges_flow else None

    def compare(self, distrusted: Collection[str] = ()) -> ProbeComparison:
        """The `distrusted` probes are judged too, but nothing is predicted from them."""
        trusted = ~np.isin(self.probes, list(distrusted))
        flat = self._inputs.ravel()
        covariance = self._covariance[np.ix_(flat, flat)]
        windows = self._windows.reshape(len(self._windows), -1)
        used = np.tile(trusted, len(self._inputs))
        precision = np.linalg.inv(covariance[np.ix_(used, used)] + FLOOR**2 * np.eye(used.sum()))
        targets, weights = self._predictors(covariance, precision, np.flatnonzero(used))

        covariance = as_measured(covariance)
        read = windows[:, targets]
        predicted = windows @ weights
        usual_read = covariance[targets, targets]
        usual_predicted = (weights * (covariance @ weights)).sum(0)
        usual_product = (weights * covariance[:, targets]).sum(0)
        usual_residual = np.maximum(usual_read - 2 * usual_product + usual_predicted, 0) + UNSURE + FLOOR**2
        unpredicted = np.maximum(usual_read - usual_predicted, 0)

        def gain(means: Floats) -> Floats:
            read, predicted, read_square, predicted_square, _ = means
            expected = predicted_square - predicted**2 + unpredicted
            ratio = np.maximum(read_square - read**2, TINY) / np.maximum(expected, TINY)
            return np.asarray(np.log(ratio) / 2 * self._is_probe)

        def scatter(means: Floats) -> Floats:
            read, predicted, read_square, predicted_square, product = means
            factor = np.exp(-gain(means))
            variance = (
                factor**2 * (read_square - read**2)
                - 2 * factor * (product - read * predicted)
                + (predicted_square - predicted**2)
            )
            return np.asarray(np.log((variance + FLOOR**2) / usual_residual) / 2 * self._is_probe)

        moments = self._in_blocks(np.stack((read, predicted, read**2, predicted**2, read * predicted), 1))
        offsets = (moments[:, 0] - moments[:, 1]) * self._is_probe
        speeds = self._in_blocks(windows[:, used] @ self._speed_weights(precision, used)) * self._judges_flow
        own_moments = moments[:, [0, 2]][..., trusted]

        def liveliness(means: Floats) -> Floats:
            variances = np.maximum(means[1] - means[0] ** 2, TINY) / usual_read[trusted]
            return np.asarray(np.log(variances).sum() / max(1, trusted.sum()) / 2 * self._judges_flow)

        n_judged = max(1, int((trusted & self._is_probe).sum()))
        return ProbeComparison(
            columns=self._columns,
            offset=_jackknife(np.asarray, offsets),
            gain=_jackknife(gain, moments),
            drift=_trend(offsets),
            scatter=_jackknife(scatter, moments),
            all_scatter=_jackknife(lambda means: scatter(means)[trusted].sum() / n_judged, moments),
            residual=(np.square(read - predicted).mean(0) + FLOOR**2) / usual_residual * self._is_probe,
            speed=_jackknife(np.asarray, speeds),
            speed_drift=_trend(speeds),
            liveliness=_jackknife(liveliness, own_moments),
            pace=self._pace(trusted),
        )

    def _predictors(self, covariance: Floats, precision: Floats, used: Ints) -> tuple[Ints, Floats]:
        """Each column's input at the lag that is best predicted, and its weights `(input, column)`.

        `precision` is that of the `used` inputs. No probe takes part in its own prediction.
        """
        n_lags, n_columns = self._inputs.shape
        targets = np.empty(n_columns, int)
        weights = np.zeros((len(covariance), n_columns))
        for probe in dict.fromkeys(self.probes):
            columns = np.flatnonzero(self.probes == probe)
            own = (np.arange(n_lags)[:, None] * n_columns + columns).ravel()
            is_own = np.isin(used, own)
            solved: Floats
            if is_own.any():
                solved = -np.linalg.solve(precision[np.ix_(is_own, is_own)], precision[is_own]).T
                solved[is_own] = 0
            else:
                solved = precision @ covariance[np.ix_(used, own)]
            explained = (solved * covariance[np.ix_(used, own)]).sum(0).reshape(n_lags, -1)
            best = explained.argmax(0) * len(columns) + np.arange(len(columns))
            targets[columns] = own[best]
            weights[np.ix_(used, columns)] = solved[:, best]
        return targets, weights

    def _speed_weights(self, precision: Floats, used: Bools) -> Floats:
        """Least squares for the one speed that moves all means. Signals without a mean give a huge error."""
        response = np.tile(self._powers * self.means, len(self._inputs))[used]
        return np.asarray(precision @ response / (response @ precision @ response + TINY))

    def _pace(self, trusted: Bools) -> Discrepancy:
        changes = self._changes
        if changes is None or not trusted.any():
            return Discrepancy(np.zeros(()), np.zeros(()))
        return _jackknife(lambda means: changes.pace(means)[trusted].mean(), self._in_blocks(changes.moments))

    def _in_blocks(self, series: Floats) -> Floats:
        return np.stack([block.mean(0) for block in np.array_split(series, self._n_blocks)])


def _jackknife(statistic: Callable[[Floats], Any], blocks: Floats) -> Discrepancy:
    """`statistic` of the mean of `blocks`, with the error that leaving out each in turn shows."""
    count = len(blocks)
    others = np.stack([statistic((blocks.sum(0) - block) / (count - 1)) for block in blocks])
    return Discrepancy(statistic(blocks.mean(0)), np.sqrt(count - 1) * others.std(0) * _widening(count))


def _trend(blocks: Floats) -> Discrepancy:
    """The rise of a straight line through `blocks`, from the start of the first to the end of the last."""
    count = len(blocks)
    places = (np.arange(count) + 0.5) / count - 0.5
    rise = places @ blocks / (places @ places)
    scatter = (blocks - blocks.mean(0) - np.multiply.outer(places, rise)).std(0, ddof=2)
    return Discrepancy(rise, scatter / np.sqrt(places @ places) * _widening(count - 1))


def _widening(count: int) -> float:
    """Student's t over the normal quantile, near three standard errors: few blocks give an unsure error."""
    return 1 + 3 / (count - 2)
