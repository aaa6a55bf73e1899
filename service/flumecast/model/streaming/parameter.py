"""Follows the number that tells a model's conditions apart, and picks the condition by it."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.inference.moments import CurveReader, central, with_products
from flumecast.model.inference.trail import RunningSum

UNSETTLED = -1  # for a condition: the likeliest recorded one is to be taken
HALF_WAY = 0.25  # in steps between recorded conditions: from here on, the one in between is the nearest
KNOWN_SHARE = 0.5  # of the samples that the fullest moment has, for another to count
LEAST_TIME = 1e-6  # in settling times: less is what rounding leaves of samples that have passed


@dataclass(frozen=True, slots=True)
class ParameterVerdict:
    """One row a frame."""

    value: Floats  # as the probes show it, whether or not it is given
    deviation: Floats  # of that value's error
    condition: Ints  # or `UNSETTLED`
    strays: Bools  # it is outside the recorded range
    added_variance: Floats  # the mean square error of the field that its distance from the nearest condition adds


class ParameterWatch:
    """Holds the sums of one run, over the span of recognition."""

    def __init__(self, manifest: Manifest, reader: CurveReader) -> None:
        assert manifest.parameter
        self._parameter = manifest.parameter
        self._rules = manifest.rules
        self._reader = reader
        self._values = np.array(self._parameter.values)
        self._corners = self._values[self._parameter.recorded]
        self._steps = np.diff(self._corners)
        span = self._rules.recognition * manifest.memory.settle
        self._sums = RunningSum((2, reader.curve.moments.shape[1]), span, 1 / manifest.rate)

    def judge(self, t: Floats, weight: Floats, samples: Floats, given: Floats | None) -> ParameterVerdict:
        """`samples` are the sensing channels, screened. Where the number is `given`, it decides."""
        position, error = self._position(t, weight, samples)
        line = np.clip(position, 0, len(self._steps) - 1).astype(int)
        value = self._corners[line] + (position - line) * self._steps[line]

        # A recorded condition is left only on good evidence, so that it loses nothing by those in between.
        within = np.clip(position, 0, len(self._steps))
        is_between = np.abs(within - within.round()) > np.maximum(HALF_WAY, self._rules.between_deviations * error)
        condition = np.where(is_between, self._parameter.n_recorded + line, UNSETTLED)
        strays = np.abs(position - within) > np.maximum(HALF_WAY, self._rules.beyond_deviations * error)
        offset = within - np.where(is_between, line + 0.5, within.round())
        square_offset = np.maximum(offset**2 - error**2, 0)
        added_variance = square_offset * self._reader.curve.step_variance[line]
        if given is not None:
            is_given = np.isfinite(given)
            condition[is_given], strays[is_given], added_variance[is_given] = self._as_given(given[is_given])
        deviation = np.hypot(error, self._reader.bend(position, error)) * self._steps[line]
        deviation = np.minimum(deviation, np.abs(value - self._corners[:, None]).max(0))
        return ParameterVerdict(value, deviation, condition, strays, added_variance)

    def _as_given(self, given: Floats) -> tuple[Ints, Bools, Floats]:
        """The verdict's last three."""
        low, high = self._parameter.range
        within = np.clip(given, low, high)
        nearest = np.abs(within[:, None] - self._values).argmin(1)
        line = self._corners[1:-1].searchsorted(within)
        strays = np.abs(given - within) > self._rules.input_margin * self._steps[line]
        offset = (within - self._values[nearest]) / self._steps[line]
        return nearest, strays, offset**2 * self._reader.curve.step_variance[line]

    def _position(self, t: Floats, weight: Floats, samples: Floats) -> tuple[Floats, Floats]:
        """And its standard error, in steps between recorded conditions. With nothing to go by, it is the middle."""
        curve = self._reader.curve
        values = (samples[:, curve.moment_channels.astype(int)] - curve.moment_centre) / curve.moment_deviation
        terms = with_products(values.clip(-self._rules.largest_term, self._rules.largest_term))
        weighted = weight[:, None, None] * np.stack((np.nan_to_num(terms), ~np.isnan(terms)), 1)
        totals, times = self._sums.add(t, weighted).swapaxes(0, 1)
        longest = times.max(1)
        known = times > np.maximum(KNOWN_SHARE * longest, LEAST_TIME)[:, None]
        known &= with_products(known[:, : values.shape[1]].astype(float)) > 0
        moments = central(np.where(known, totals, 0) / np.maximum(times, LEAST_TIME), values.shape[1])

        position, by_chance, departure = self._reader(moments, known)
        brevity = np.sqrt(np.maximum(self._rules.recognition / np.maximum(longest, LEAST_TIME), 1))
        error = np.hypot(by_chance * brevity, self._rules.departure_share * departure)
        return np.where(known.any(1), position, len(self._steps) / 2), error
