"""Ways to lose inputs, on which `auto`'s network practises."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.inference.gaussian import Gaussian
from flumecast_offline.methods.auto.estimator import NETWORK_TOLERANCE

FEWEST_DAMAGES = 16  # however many inputs there are
MOST_DAMAGES = 512  # about every small set of dead channels in a usual rig
DAMAGE_VALUES = 1 << 24  # in all the imputing matrices together: 64 MB
DEAD_CHANNELS = 0.8  # the share of the damages that are whole channels, as most real ones are
SHORT_HISTORY = 0.1  # and that lack the oldest lags, as after a start; the rest are single values


def draw_damages(
    covariance: Floats, n_lags: int, n_channels: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The matrices `(damage, input, input)` that impute each loss as the runtime would, and 1 for the inputs lost."""
    gaussian = Gaussian(covariance)
    size = n_lags * n_channels
    count = min(MOST_DAMAGES, max(FEWEST_DAMAGES, DAMAGE_VALUES // size**2))
    imputers = np.empty((count, size, size), np.float32)
    absent = np.zeros((count, n_lags, n_channels), bool)
    for imputer, mask, kind in zip(imputers, absent, random.random(count), strict=True):
        share = NETWORK_TOLERANCE * random.random()
        if kind < DEAD_CHANNELS:
            # Squared, so that one or two dead channels are the commonest.
            n_dead = min(int(NETWORK_TOLERANCE * n_channels), 1 + int(share**2 / NETWORK_TOLERANCE * n_channels))
            mask[:, random.permutation(n_channels)[:n_dead]] = True
        elif kind < DEAD_CHANNELS + SHORT_HISTORY:
            mask[n_lags - int(share * n_lags) :] = True
        else:
            mask[:] = random.random(mask.shape) < share
        imputer[:] = gaussian.imputer(mask.ravel())
    return imputers, absent.reshape(count, size).astype(np.float64)
