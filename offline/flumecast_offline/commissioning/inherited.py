"""The trained networks, made to read the probes as they were found, so that a refit need not start afresh."""

import numpy as np

from flumecast_offline.export.builder import Layers
from flumecast_offline.methods.auto import ridge
from flumecast_offline.methods.auto.lags import FIRST_PENALTY
from flumecast_offline.probes.examples import Examples


def inherited(networks: tuple[Layers, ...], described: Examples, found: Examples, speed: float) -> list[Layers]:
    """The `networks` read `described`. Those inputs are now estimated from `found`, in a flow `speed` times as fast."""
    _, of_described, of_found = np.intersect1d(described.frames, found.frames, return_indices=True)
    noise_variance = np.square(found.noise) + FIRST_PENALTY.weight
    translation = ridge.solve(found.inputs[of_found], described.inputs[of_described], noise_variance)
    adapted: list[Layers] = []
    for (first, first_bias), middle, (last, last_bias) in networks:
        of_inputs, of_absence = np.split(first, 2)
        by_channel = of_absence.reshape(len(described.lags), described.n_channels, -1).sum(0)
        of_absence = np.tile(by_channel / len(found.lags), (len(found.lags), 1))
        first = np.vstack((translation @ of_inputs, of_absence))
        adapted.append(((first, first_bias), middle, (speed * last, speed * last_bias)))
    return adapted
