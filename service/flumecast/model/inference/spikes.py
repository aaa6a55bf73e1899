"""Spikes that only a whole window shows. At an ADV's rate, the flow itself jumps as far from sample to sample."""

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.rules import Rules

SPARE_ROUNDS = 4  # each round takes one value out of each window
NEAR_LIMIT = 0.99  # leaves far more than rounding


def spike_precision(covariance: Floats, rules: Rules) -> Floats:
    """By which each input is predicted from the others."""
    return np.linalg.inv(covariance + rules.spike_blur * np.eye(len(covariance)))


class SpikeFinder:
    """Finds the inputs that lie further than `limits` `(input,)` from what all the others predict of them."""

    def __init__(self, covariance: Floats, limits: Floats, n_channels: int, rules: Rules) -> None:
        precision = spike_precision(covariance, rules)
        self._standing_out = rules.spike_standing_out
        self._n_channels = n_channels
        self._rounds = SPARE_ROUNDS + int(rules.spiked_share * len(precision))
        self._most_a_channel = 1 + rules.spiked_channel_share * len(precision) / n_channels
        self._limits = limits
        self._to_excess = precision / (precision.diagonal() * limits)  # a miss, over its limit
        self._to_rough_excess = self._to_excess.astype(np.float32)
        self._to_blame = limits * np.sqrt(precision.diagonal())  # and from that to its standard deviations

    def __call__(self, inputs: Floats, absent: Bools) -> Bools | None:
        """Which of the complete `inputs` `(frame, input)` are spikes; None if none is."""
        # Most windows are far from any limit, which single precision shows in half the time.
        rows = np.flatnonzero(np.abs(inputs.astype(np.float32) @ self._to_rough_excess).max(1) > NEAR_LIMIT)
        if not len(rows):
            return None
        spikes = np.zeros(inputs.shape, bool)
        spikes[rows] = self._spikes_in(inputs[rows], absent[rows])
        return spikes if spikes.any() else None

    def _spikes_in(self, inputs: Floats, absent: Bools) -> Bools:
        excess = inputs @ self._to_excess
        blames = np.zeros(inputs.shape)
        rows = np.arange(len(inputs))
        for _ in range(self._rounds):
            # A spike spoils the prediction of its neighbours too, but is itself the least likely.
            size = np.abs(excess[rows])
            blame = np.where((size > 1) & ~absent[rows], size * self._to_blame, 0)
            is_left = blame.any(1)
            rows = rows[is_left]
            if not len(rows):
                break
            worst = blame[is_left].argmax(1)
            blames[rows, worst] = np.maximum(blames[rows, worst], blame[is_left].max(1))
            excess[rows] -= (excess[rows, worst] * self._limits[worst])[:, None] * self._to_excess[worst]
        blames[rows] = 0
        by_lag = (len(inputs), -1, self._n_channels)
        of_lags = np.square(excess * self._to_blame).reshape(by_lag).mean(2, keepdims=True)
        of_rest = np.sqrt(np.maximum(of_lags, of_lags.mean(1, keepdims=True)))
        spikes = blames.reshape(by_lag) > self._standing_out * of_rest
        spikes &= spikes.sum(1, keepdims=True) <= self._most_a_channel
        return np.asarray(spikes.reshape(inputs.shape))
