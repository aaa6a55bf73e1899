"""Spurious vectors: values that stand out both from their own history and from their neighbours in the frame.

The test runs on fluctuations, so a steady shear layer is no outlier however sharp, and a passing one is vouched for by
the neighbours on its own side.
"""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats, Ints

SAMPLED_VALUES, FEWEST_SAMPLED_FRAMES = 1 << 23, 16
UNUSUAL = 4.0  # times the point's own typical roughness
APART = 3.0  # times the neighbours' scatter: the normalised median test
SIZEABLE = 1.0  # times the r.m.s. fluctuation: anything less would do no harm
GROSS = 10.0  # times the liveliest points' r.m.s. fluctuation
VOUCHING_SHARE = 0.25
_AROUND = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]).T


@dataclass(frozen=True)
class OutlierTest:
    centre: Floats  # (component, y, x)
    roughness: Floats  # (component, y, x), the limit of a value's distance from the mean of its four neighbours
    floor: Floats  # (component, y, x), the least distance from the neighbours' median
    gross: float

    @classmethod
    def learn(cls, fields: Floats) -> "OutlierTest":
        """From a sample of frames `(frame, component, y, x)`, NaN where not measured."""
        centre = _quantile(fields, 0.5)
        fluctuations = fields - centre
        # The 85th percentile of a Gaussian's distance is 1.44 deviations, and a tenth of outliers does not move it far.
        local = _quantile(np.abs(fluctuations), 0.85) / 1.44
        known = np.append(local[np.isfinite(local)], 0)
        rough = _quantile(np.where(np.isnan(fields), np.nan, _roughness(fluctuations)), 0.85) / 1.44
        floor = SIZEABLE * np.fmax(local, np.sqrt(np.mean(known**2)))
        return cls(centre, np.fmax(UNUSUAL * rough, floor / 2), floor, GROSS * float(np.quantile(known, 0.99)))

    def flag(self, fields: Floats) -> Bools:
        """`(frame, y, x)`: the vectors of which any component is spurious."""
        fluctuations = fields - self.centre
        at = np.unravel_index(np.flatnonzero(_roughness(fluctuations) > self.roughness), fields.shape)
        distance, lone = _stands_out(fluctuations, at, 1, self.floor[at[1:]])
        for values, tolerance in ((fluctuations, 0.5), (fields, 0.2)):
            around = _around(values, at, 1)
            alike = (np.abs(around - values[at]) < tolerance * distance).sum(0)
            lone &= alike < np.maximum(np.floor(VOUCHING_SHARE * (~np.isnan(around)).sum(0)), 1)
        # Overlapping windows go wrong together and vouch for each other, so a gross value must answer to a wider ring.
        gross = np.unravel_index(np.flatnonzero(np.abs(fluctuations) > self.gross), fields.shape)
        _, clustered = _stands_out(fluctuations, gross, 3, np.maximum(self.gross, 0.8 * np.abs(fluctuations[gross])))
        flags = np.zeros(fields[:, 0].shape, bool)
        for (frame, _, y, x), spurious in ((at, lone), (gross, clustered)):
            flags[frame[spurious], y[spurious], x[spurious]] = True
        return flags


def _around(values: Floats, at: tuple[Ints, ...], reach: int) -> Floats:
    """`(8, suspect)`: the values `reach` points away, NaN past the edge."""
    (frame, component, y, x), (ny, nx) = at, values.shape[2:]
    rows, columns = y + reach * _AROUND[0][:, None], x + reach * _AROUND[1][:, None]
    around: Floats = values[frame, component, rows.clip(0, ny - 1), columns.clip(0, nx - 1)]
    around[(rows < 0) | (rows >= ny) | (columns < 0) | (columns >= nx)] = np.nan
    return around


def _stands_out(fluctuations: Floats, at: tuple[Ints, ...], reach: int, floor: Floats) -> tuple[Floats, Bools]:
    """The distance from the neighbours' median, and whether it fails the normalised median test."""
    own, around = fluctuations[at], _around(fluctuations, at, reach)
    median = _quantile(around, 0.5)
    distance = np.abs(own - median)
    return distance, (distance > APART * _quantile(np.abs(around - median), 0.5) + floor) & (
        np.abs(own) > np.abs(median)
    )


def sampled_frames(frames: int, values: int) -> list[int]:
    count = min(frames, max(FEWEST_SAMPLED_FRAMES, SAMPLED_VALUES // values))
    return [int(frame) for frame in np.linspace(0, frames - 1, count)]


def _roughness(fluctuations: Floats) -> Floats:
    """Each value's distance from the mean of its four neighbours, a missing one counting as no fluctuation."""
    known = np.where(np.isnan(fluctuations), np.float32(0), fluctuations)
    total = known * np.float32(-4)
    total[..., 1:] += known[..., :-1]
    total[..., :-1] += known[..., 1:]
    total[..., 1:, :] += known[..., :-1, :]
    total[..., :-1, :] += known[..., 1:, :]
    total *= np.float32(0.25)
    return np.abs(total, out=total)


def _quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, ignoring NaN; `np.nanquantile` loops in Python."""
    ordered = np.sort(values, 0)
    position = share * np.maximum((~np.isnan(values)).sum(0) - 1, 0)
    low, high = (np.take_along_axis(ordered, f(position).astype(int)[None], 0)[0] for f in (np.floor, np.ceil))
    middle: Floats = (low + high) / 2
    return middle
