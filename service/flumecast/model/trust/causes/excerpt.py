"""A stretch of samples made fit for statistics: without spikes, gaps or dead channels."""

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Role
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import read_at

LEAST_PRESENT = 0.2  # of a channel's values; a slow instrument beside a fast one gives only some
SPIKE = 5.0  # times a channel's median step: further from the median of three samples is no part of the flow


def knows_its_pace(condition: Condition) -> bool:
    """Whether it was trained on time-resolved signals. Only those set a least variance for a live channel."""
    return bool(condition.limits.quiet.any())


def as_measured(covariance: Floats) -> Floats:
    """A model's `covariance` of inputs, without the penalty that training added to their variances of 1."""
    return np.asarray(covariance - np.diag(np.maximum(covariance.diagonal() - 1, 0)))


class Excerpt:
    """From `values` `(time, sensing channel)`, in velocities.

    Attributes:
        columns: the probes' channels that are there and vary, and the known inputs if it is made `with_inputs`.
        is_input: `(column,)`.
        values: `(time, column)`, complete.
        is_bridged: whether the samples are close enough to be interpolated.
    """

    def __init__(self, manifest: Manifest, t: Floats, values: Floats, with_inputs: bool = False) -> None:
        self._manifest = manifest
        self.t = t
        self.duration = float(t[-1] - t[0])
        self.is_bridged = len(t) > 1 and bool(np.median(np.diff(t)) <= manifest.memory.bridge)
        present = np.isfinite(values)
        varies = np.where(present, values, -np.inf).max(0) > np.where(present, values, np.inf).min(0)
        is_input = np.array([channel.role is Role.INPUT for channel in manifest.sensing_channels])
        self.columns = np.flatnonzero(np.where(is_input, with_inputs, varies) & (present.mean(0) >= LEAST_PRESENT))
        self.is_input = is_input[self.columns]
        self.values = values[:, self.columns].astype(np.float64)
        for index in np.flatnonzero(~present[:, self.columns].all(0)):
            known = present[:, self.columns[index]]
            self.values[:, index] = np.interp(t, t[known], self.values[known, index])
        if len(t) > 2 and len(self.columns):
            _remove_spikes(self.values, ~self.is_input)

    def readable(self, lags: Ints) -> Ints:
        """Those of the model's `lags`, by number, that the feed is fast enough to fill."""
        return lags if self.is_bridged else lags[:1]

    def read(self, wanted: Floats) -> Floats:
        """`(frame, lag, column)` at the `wanted` times `(frame, lag)`; NaN where there are no samples."""
        return read_at(self.t, self.values, wanted, self._manifest.memory.bridge, self._manifest.rules)[0]


def _remove_spikes(values: Floats, columns: Bools) -> None:
    """In place. It knows no training figure, so it works in any unit."""
    before = values[:-2]
    after = values[2:]
    median = values[1:-1].clip(np.minimum(before, after), np.maximum(before, after))
    usual_step = np.median(np.abs(np.diff(values, axis=0)), 0)
    np.copyto(values[1:-1], median, where=columns & (np.abs(values[1:-1] - median) > SPIKE * usual_step))
