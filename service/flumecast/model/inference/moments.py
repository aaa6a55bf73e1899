"""The parameter from the probes' *moments*: their means, then the upper triangle of their covariance.

The conditions' moments, joined by straight lines, make a curve. The estimate is its nearest point, where a
distance counts for less in the directions in which the moments wander by themselves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.tensors import MomentCurve
from flumecast.model.inference.cache import Cache
from flumecast.model.inference.gaussian import by_mask

LINES_A_STEP = 2  # from one recorded condition to the next, by way of the one in between
LEAST_BEND = 0.05  # of a step: however alike the neighbours, nothing between them was measured
LEAST_LENGTH = 1e-12  # squared, of a line between two conditions that the probes cannot tell apart


def with_products(values: Floats) -> Floats:
    """`values` `(sample, channel)`, followed by the product of each pair: their average is the moments about zero."""
    rows, columns = np.triu_indices(values.shape[1])
    return np.hstack((values, values[:, rows] * values[:, columns]))


def central(moments: Floats, n_channels: int) -> Floats:
    """The moments `(frame, moment)`, from those about zero."""
    of_means = with_products(moments[:, :n_channels])
    of_means[:, :n_channels] = 0
    return moments - of_means


class Nearest(NamedTuple):
    """For each frame."""

    position: Floats  # counts the conditions by rising value, and goes on past the ends
    distance: Floats  # from the curve, squared
    length: Floats  # of the line that it is on, squared


@dataclass(frozen=True)
class Lines:
    """A curve in the space where chance moves all moments alike."""

    whitening: Floats  # (moment, direction)
    corners: Floats  # (condition, direction)

    @classmethod
    def through(cls, corners: Floats, covariance: Floats, known: Bools | slice = slice(None)) -> Lines:
        """`corners` are `(condition, moment)`. Only the `known` moments count."""
        root = np.linalg.cholesky(covariance[known][:, known])
        whitening = np.zeros((len(covariance), len(root)))
        whitening[known] = np.linalg.inv(root).T
        return cls(whitening, corners @ whitening)

    def nearest(self, moments: Floats) -> Nearest:
        """To each of `moments` `(frame, moment)`."""
        steps = np.diff(self.corners, axis=0)
        lengths = np.square(steps).sum(1) + LEAST_LENGTH
        offsets = (moments @ self.whitening)[:, None] - self.corners[:-1]
        shares = np.einsum("fld,ld->fl", offsets, steps) / lengths
        shares[:, 1:] = np.maximum(shares[:, 1:], 0)
        shares[:, :-1] = np.minimum(shares[:, :-1], 1)
        distances = np.square(offsets - shares[..., None] * steps).sum(2)
        line = distances.argmin(1)
        frames = np.arange(len(line))
        return Nearest(line + shares[frames, line], distances[frames, line], lengths[line])


class CurveReader:
    """Shared by all streams of a model."""

    def __init__(self, curve: MomentCurve) -> None:
        self.curve = curve
        self._lines: Cache[Lines] = Cache()
        whole = Lines.through(curve.moments, curve.moment_covariance)
        self._whole_lengths = np.square(np.diff(whole.corners, axis=0)).sum(1) + LEAST_LENGTH

    def __call__(self, moments: Floats, known: Bools) -> tuple[Floats, Floats, Floats]:
        """Each frame's position, its standard error by chance, and how much further off the curve it is than usual.

        All are in steps from one recorded condition to the next. Both arguments are `(frame, moment)`.
        """
        found = np.empty((len(Nearest._fields), len(moments)))
        for mask, rows in by_mask(known):
            found[:, rows] = self._lines_of(mask).nearest(moments[rows])
        position, distance, length = found
        line = np.clip(position, 0, len(self._whole_lengths) - 1).astype(int)
        position = position / LINES_A_STEP
        corners = np.arange(len(self.curve.position_error))
        error = np.interp(position, corners, self.curve.position_error) * np.sqrt(self._whole_lengths[line] / length)
        excess = np.maximum(distance - np.interp(position, corners, self.curve.usual_distance), 0)
        return position, error, np.sqrt(excess / length) / LINES_A_STEP

    def bend(self, position: Floats, error: Floats) -> Floats:
        """How far the true course may be from a straight line's, for frames at that position with that standard error.

        Where one neighbour wanders far more than the other, the flow changes its kind at an unknown place between them.
        """
        wandering = np.sqrt(self.curve.usual_distance) + LEAST_LENGTH
        unlikeness = np.abs(np.diff(wandering)) / (wandering[1:] + wandering[:-1])
        bends = np.maximum(unlikeness / 2, LEAST_BEND)
        within = np.clip(position, 0, len(bends))
        is_off_corner = np.minimum(np.abs(within - within.round()) / (error + LEAST_LENGTH), 1)
        return np.asarray(is_off_corner * bends[np.minimum(within.astype(int), len(bends) - 1)])

    def _lines_of(self, known: Bools) -> Lines:
        curve = self.curve
        return self._lines.get(known.tobytes(), lambda: Lines.through(curve.moments, curve.moment_covariance, known))
