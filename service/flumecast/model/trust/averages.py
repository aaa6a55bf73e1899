"""Each channel's figures over the settling time. The trainer sets the alarm limits from the same ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.rules import Rules
from flumecast.model.inference.gaussian import Gaussian

# What is summed for each channel.
N_TERMS = 6
COUNT, TIME, RESIDUAL, BLAME, VALUE, SQUARE = range(N_TERMS)


def frame_terms(
    values: Floats, residual: Floats, blame: Floats, present: Bools, weight: Floats, rules: Rules
) -> Floats:
    """Each frame's share `(frame, term, channel)` of the sums; `weight` is its share of the settling time."""
    terms = np.empty((len(values), N_TERMS, values.shape[1]))
    terms[:, COUNT] = 1
    terms[:, TIME] = weight[:, None]
    terms[:, RESIDUAL] = np.minimum(residual, rules.largest_residual)
    terms[:, BLAME] = blame
    terms[:, VALUE] = values
    np.minimum(terms, rules.largest_term, out=terms)
    np.maximum(terms, -rules.largest_term, out=terms)
    np.square(terms[:, VALUE], out=terms[:, SQUARE])
    terms *= present[:, None]
    return terms


@dataclass(frozen=True, slots=True)
class Averages:
    """`(frame, channel)`. A window that is not yet full errs towards finding no fault."""

    residual: Floats
    mean: Floats
    variance: Floats  # inf where it is not yet known
    overall: Floats  # (frame,) the mean residual of the channels in use

    @classmethod
    def of(cls, sums: Floats, rules: Rules) -> Self:
        """From the running sums of `frame_terms`."""
        count = sums[:, COUNT]
        means = sums / np.maximum(count, rules.fewest_samples)[:, None]
        filled = np.minimum(sums[:, TIME], 1)
        residual = means[:, RESIDUAL] * filled
        variance = means[:, SQUARE] - means[:, VALUE] ** 2
        variance[(filled < rules.filled_window) | (count < rules.fewest_samples)] = np.inf
        in_use = (count > 0.5).sum(1)
        return cls(residual, means[:, VALUE], variance, residual.sum(1) / np.maximum(in_use, 1))

    def signature(self, rules: Rules) -> Floats:
        """The first channels' means and log r.m.s.: another condition shifts them together. inf where unknown."""
        variance = self.variance[:, : rules.signature_channels]
        mean = np.where(variance < np.inf, self.mean[:, : rules.signature_channels], np.inf)
        return np.concatenate((mean, 0.5 * np.log(variance + rules.signature_floor)), 1)


def strangeness(signatures: Floats, centre: Floats, usual: Gaussian) -> Floats:
    """The r.m.s. Mahalanobis distance of what is known of each signature."""
    offsets = signatures - centre
    usual.fill(offsets, offsets == np.inf)
    return np.asarray(np.sqrt(np.abs(np.vecdot(offsets @ usual.precision, offsets)) / len(centre)))
