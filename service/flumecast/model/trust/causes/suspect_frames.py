"""How well a few frames fit the training flow, after one change or another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.residuals import ChannelResiduals
from flumecast.model.trust.causes.excerpt import Excerpt, as_measured, knows_its_pace
from flumecast.model.trust.causes.pace import PaceMoments

# A diagnosis runs beside the feed and may take only milliseconds, so it looks at few frames, lags and channels.
FRAMES = 16
LAGS = 4
CHANNELS = 24
SUSPECTS = 3
LONGEST_LAG = 0.2  # of the settling time, so that a young fault fills the frames' windows
MARGIN = 0.2  # of the excerpt at each end, in which probes that are early or late are read
SMOOTH = 0.4  # the correlation of neighbouring samples that noise does not reach
MOST_CHANNELS = 0.7  # a quantile of them that one bad probe does not reach
TAIL_FREEDOM = 20  # of the Student-t likelihood: a burst in the flow must not decide


@dataclass(frozen=True)
class Plausibility:
    """For the training flow each figure is about 1, unless it says otherwise."""

    distance: float  # Mahalanobis, squared, of nearly the worst frame
    residuals: Floats  # (channel,) from what the others predict
    misfit: float  # the worst of the runtime's tests of residuals, over its limit
    liveliness: Floats  # (channel,) the r.m.s. fluctuation
    shift: float  # the r.m.s. of the channels' means from their usual ones, in deviations; about 0


class SuspectFrames:
    """*Readings* are `(..., frame, lag, channel)` in the data's units.

    Attributes:
        channels: those examined, which `centre` and `deviation` follow.
        suspects: the places among them of the likeliest culprits.
        readings: as they were fed. There may be no frame.
    """

    def __init__(self, manifest: Manifest, condition: Condition, excerpt: Excerpt) -> None:
        self._manifest = manifest
        self._excerpt = excerpt
        self._condition = condition
        self._floor = manifest.rules.residual_floor
        self._is_resolved = knows_its_pace(condition) and excerpt.is_bridged
        all_lags = np.array(manifest.memory.lags)
        reach = min(all_lags[-1], LONGEST_LAG * manifest.memory.settle)
        lags = excerpt.readable(np.unique(all_lags.searchsorted(np.linspace(0, reach, LAGS), "right") - 1))
        self._lags = all_lags[lags]

        margin = MARGIN * excerpt.duration
        ends = np.linspace(excerpt.t[0] + max(margin, self._lags[-1]), excerpt.t[-1] - margin, FRAMES)
        ends = np.unique(excerpt.t.take(excerpt.t.searchsorted(ends), mode="clip"))
        readings = excerpt.read(ends[:, None] - self._lags)
        complete = np.isfinite(readings).all((1, 2))
        self._ends = ends[complete]

        self._chosen = self._most_telling(readings[complete, 0])
        self._columns = excerpt.columns[self._chosen]
        sensing = manifest.sensing_channels
        self.channels = [sensing[column] for column in self._columns]
        self.centre = condition.inputs.centre[self._columns]
        self.deviation = condition.inputs.deviation[self._columns]
        self.readings = readings[complete][..., self._chosen]

        inputs = (lags[:, None] * len(sensing) + self._columns).ravel()
        covariance = condition.inputs.covariance[np.ix_(inputs, inputs)]
        self._precision = np.linalg.inv(covariance + self._floor**2 * np.eye(len(inputs)))
        # The floor hides part of each channel's variation. What is left is its share of the usual distance.
        self._freedom = np.vecdot(self._precision, as_measured(covariance)).reshape(len(lags), -1).sum(0)
        self._residuals = ChannelResiduals(self._precision, len(self.channels), floor=0)

    @property
    def suspects(self) -> list[int]:
        """The most blamed channels, and the quietest, since one that reads nothing draws little blame."""
        inputs = self._inputs(self.readings)
        blame = self._residuals(inputs)[1].mean(0)
        quietest = (self.readings[:, 0].std(0) / self.deviation).argmin()
        return list(dict.fromkeys([*np.argsort(-blame)[: SUSPECTS - 1].tolist(), int(quietest)]))

    def read(self, speeds: Floats, delays: Floats) -> Floats:
        """Readings for each of `speeds`, with the lags of a flow so many times as fast, and its `delays` later."""
        wanted = self._ends[:, None] + delays[:, None, None] - self._lags / speeds[:, None, None]
        wanted = wanted.clip(self._excerpt.t[0], self._excerpt.t[-1])
        readings = self._excerpt.read(wanted.reshape(-1, len(self._lags)))[..., self._chosen]
        readings = readings.reshape(len(speeds), *self.readings.shape)
        return np.where(np.isnan(readings), self.readings, readings)

    def surprise(self, readings: Floats, gains: Floats) -> Floats:
        """Minus the log-likelihood of a frame, for each of `readings` that was divided by its `gains` `(channel,)`."""
        of_distance = np.log1p(self._distances(readings) / TAIL_FREEDOM).mean(-1)
        of_gains = np.log(np.abs(gains)) @ self._freedom  # or shrinking any signal would seem to mend it
        return np.asarray((TAIL_FREEDOM + self._freedom.sum()) / 2 * of_distance + of_gains)

    @cached_property
    def pace(self) -> float | None:
        """The logarithm of how much more quickly the signals change than in training; None without history."""
        changes = PaceMoments.of(self._manifest, self._condition.inputs, self._excerpt)
        return None if changes is None else float(changes.pace(changes.moments.mean(0))[self._chosen].mean())

    def plausibility(self, readings: Floats) -> Plausibility:
        """Of one set of readings."""
        limits = self._condition.limits
        residuals = self._residuals(self._inputs(readings))[0].mean(0)
        return Plausibility(
            distance=np.sort(self._distances(readings))[-2:][0] / self._freedom.sum(),
            residuals=residuals,
            misfit=(residuals / limits.disagreement[self._columns]).max(
                initial=residuals.mean() / float(limits.misfit)
            ),
            liveliness=readings.std((0, 1)) / self.deviation,
            shift=np.sqrt(np.square((readings.mean((0, 1)) - self.centre) / self.deviation).mean()),
        )

    def usual_shift(self) -> float:
        """How far most channels' means over the whole excerpt are from their usual ones, in deviations."""
        shifts = (self._excerpt.values.mean(0)[self._chosen] - self.centre) / self.deviation
        return float(np.quantile(np.abs(shifts), MOST_CHANNELS))

    def is_noise(self, channels: Bools) -> bool:
        """Whether most of these `channels` jump at random from sample to sample, where the flow would not."""
        values = self._excerpt.values[len(self._excerpt.t) // 4 :, self._chosen[channels]]  # the fault may start late
        mean_square_steps = np.square(np.diff(values, axis=0)).mean(0)
        return self._is_resolved and bool(np.mean(mean_square_steps > 2 * (1 - SMOOTH) * values.var(0)) > 0.5)

    def _inputs(self, readings: Floats) -> Floats:
        return ((readings - self.centre) / self.deviation).reshape(-1, len(self._precision))

    def _distances(self, readings: Floats) -> Floats:
        inputs = self._inputs(readings)
        return np.asarray(np.vecdot(inputs @ self._precision, inputs).reshape(readings.shape[:-2]))

    def _most_telling(self, newest: Floats) -> Ints:
        """Of many channels, the few most blamed and those that say most about them, by place in the excerpt."""
        columns = self._excerpt.columns
        if len(columns) <= CHANNELS or not len(newest):
            return np.arange(len(columns))[:CHANNELS]
        condition = self._condition
        readings = np.full((len(newest), len(condition.inputs.covariance)), np.nan)
        readings[:, columns] = newest
        inputs, _ = condition.standardise(readings, np.isnan(readings))
        blamed = np.argsort(-condition.residuals(inputs)[1].mean(0)[columns])[:SUSPECTS]
        closeness = np.abs(condition.inputs.covariance[np.ix_(columns[blamed], columns)]).max(0)
        closeness[blamed] = np.inf
        return np.sort(np.argsort(-closeness)[:CHANNELS])
