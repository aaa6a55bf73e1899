"""Spurious vectors on a plane grid: values that stand out both from their own history and from their neighbours.

The test runs on fluctuations, so a steady shear layer is no outlier however sharp, and a passing one is vouched for by
the neighbours on its own side.
"""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats, Ints

SAMPLED_VALUES = 2**23  # the limits are learnt from 32 MiB of frames,
FEWEST_SAMPLED_FRAMES = 16  # or from this many if that is more
SPREAD_QUANTILE = 0.85  # a tenth of outliers does not move it far
SPREAD_DEVIATIONS = 1.44  # what that quantile of a Gaussian's distance from its centre comes to
LIVELIEST_QUANTILE = 0.99  # of the points' r.m.s. fluctuations

UNUSUAL = 4.0  # times the point's own typical roughness
APART = 3.0  # times the neighbours' scatter: the normalised median test
SIZEABLE = 1.0  # times the r.m.s. fluctuation: anything less would do no harm
VOUCHING_SHARE = 0.25  # of the neighbours: with so many alike, a value is part of the flow
ALIKE_IN_FLUCTUATION = 0.5  # of the suspect's distance from its neighbours' median
ALIKE_IN_VALUE = 0.2  # likewise, with the mean flow included

GROSS = 10.0  # times the liveliest points' r.m.s. fluctuation
WIDE_REACH = 3  # points to the ring that a gross value is compared with
GROSS_APART = 0.8  # of a gross fluctuation: its least distance from that ring's median
FILL_NEIGHBOURS = 2  # with the very same gross value, which makes it a fill value; a row of them has no more

_RING_Y, _RING_X = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]).T[..., None]

Suspects = tuple[Ints, ...]  # the frame, component, y and x of each


def sampled_frames(frames: int, values: int) -> list[int]:
    """Those to learn from, spread evenly, out of `frames` of `values` each."""
    count = min(frames, max(FEWEST_SAMPLED_FRAMES, SAMPLED_VALUES // values))
    return [int(frame) for frame in np.linspace(0, frames - 1, count)]


@dataclass(frozen=True)
class OutlierTest:
    """The limits of one flow. Arrays are `(component, y, x)`."""

    centre: Floats  # each value's median
    roughness: Floats  # the limit of a value's distance from the mean of its four neighbours
    floor: Floats  # an outlier's least distance from the neighbours' median
    gross: float  # a larger fluctuation is suspect however smooth

    @classmethod
    def learn(cls, fields: Floats) -> OutlierTest:
        """From a sample of frames `(frame, component, y, x)`, NaN where not measured."""
        centre = quantile(fields, 0.5)
        fluctuations = fields - centre
        spread = robust_deviation(np.abs(fluctuations))
        fluid_spread = np.append(spread[np.isfinite(spread)], 0)  # never empty
        usual_roughness = robust_deviation(np.where(np.isnan(fields), np.nan, _roughness(fluctuations)))
        floor = SIZEABLE * np.fmax(spread, np.sqrt(np.mean(fluid_spread**2)))
        return cls(
            centre=centre,
            roughness=np.fmax(UNUSUAL * usual_roughness, floor / 2),
            floor=floor,
            gross=GROSS * float(np.quantile(fluid_spread, LIVELIEST_QUANTILE)),
        )

    def flag(self, fields: Floats) -> Bools:
        """`(frame, y, x)`: the vectors of `fields` `(frame, component, y, x)` of which any component is spurious."""
        fluctuations = fields - self.centre
        flags = np.zeros(fields[:, 0].shape, bool)
        for frame, _, y, x in (self._lone(fields, fluctuations), self._clustered(fields, fluctuations)):
            flags[frame, y, x] = True
        return flags

    def _lone(self, fields: Floats, fluctuations: Floats) -> Suspects:
        """Values that are rough for their point, fail the median test, and have too few like neighbours."""
        suspects = _where(_roughness(fluctuations) > self.roughness)
        distance, spurious = _median_test(fluctuations, suspects, reach=1, floor=self.floor[suspects[1:]])
        spurious &= ~_is_vouched_for(fluctuations, suspects, ALIKE_IN_FLUCTUATION * distance)
        spurious &= ~_is_vouched_for(fields, suspects, ALIKE_IN_VALUE * distance)
        return tuple(index[spurious] for index in suspects)

    def _clustered(self, fields: Floats, fluctuations: Floats) -> Suspects:
        """Overlapping windows go wrong together and vouch for each other, so a gross value answers to a wider ring.

        A patch of one fill value may be wider still, but no flow repeats a value exactly.
        """
        suspects = _where(np.abs(fluctuations) > self.gross)
        floor = np.maximum(self.gross, GROSS_APART * np.abs(fluctuations[suspects]))
        _, spurious = _median_test(fluctuations, suspects, reach=WIDE_REACH, floor=floor)
        spurious |= (_ring(fields, suspects, reach=1) == fields[suspects]).sum(0) >= FILL_NEIGHBOURS
        return tuple(index[spurious] for index in suspects)


def _where(mask: Bools) -> Suspects:
    return np.unravel_index(np.flatnonzero(mask), mask.shape)  # faster than `np.nonzero` on four axes


def _ring(values: Floats, suspects: Suspects, reach: int) -> Floats:
    """`(8, suspect)`: the values `reach` points away, NaN past the edge."""
    frame, component, y, x = suspects
    ny, nx = values.shape[2:]
    rows = y + reach * _RING_Y
    columns = x + reach * _RING_X
    ring: Floats = values[frame, component, rows.clip(0, ny - 1), columns.clip(0, nx - 1)]
    ring[(rows < 0) | (rows >= ny) | (columns < 0) | (columns >= nx)] = np.nan
    return ring


def _median_test(fluctuations: Floats, suspects: Suspects, reach: int, floor: Floats) -> tuple[Floats, Bools]:
    """Each suspect's distance from its ring's median, and whether it is too far and the larger of the two."""
    suspected = fluctuations[suspects]
    ring = _ring(fluctuations, suspects, reach)
    median = quantile(ring, 0.5)
    scatter = quantile(np.abs(ring - median), 0.5)
    distance = np.abs(suspected - median)
    return distance, (distance > APART * scatter + floor) & (np.abs(suspected) > np.abs(median))


def _is_vouched_for(values: Floats, suspects: Suspects, tolerance: Floats) -> Bools:
    ring = _ring(values, suspects, reach=1)
    alike = (np.abs(ring - values[suspects]) < tolerance).sum(0)
    needed = np.maximum(np.floor(VOUCHING_SHARE * (~np.isnan(ring)).sum(0)), 1)
    return np.asarray(alike >= needed)


def _roughness(fluctuations: Floats) -> Floats:
    """Each value's distance from the mean of its four neighbours, a missing one counting as no fluctuation."""
    filled = np.where(np.isnan(fluctuations), np.float32(0), fluctuations)
    total = filled * np.float32(-4)
    total[..., 1:] += filled[..., :-1]
    total[..., :-1] += filled[..., 1:]
    total[..., 1:, :] += filled[..., :-1, :]
    total[..., :-1, :] += filled[..., 1:, :]
    total *= np.float32(0.25)
    return np.abs(total, out=total)


def robust_deviation(distances: Floats) -> Floats:
    """The standard deviation along the first axis that these `distances` from a centre suggest."""
    return quantile(distances, SPREAD_QUANTILE) / SPREAD_DEVIATIONS


def quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, ignoring NaN; `np.nanquantile` loops in Python."""
    ordered = np.sort(values, 0)
    position = share * np.maximum((~np.isnan(values)).sum(0, keepdims=True) - 1, 0)
    below = np.take_along_axis(ordered, np.floor(position).astype(int), 0)[0]
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), 0)[0]
    middle: Floats = (below + above) / 2
    return middle
