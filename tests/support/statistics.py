"""Statistics against the truth."""

import numpy as np


def energy_ratio(statistics, truth):
    """The whole turbulent energy of a Dataset of statistics, over that of the fields."""
    return float(statistics.energy.sum() / np.nansum(truth.var(0) / 2))
