"""The flow's recurring states, such as the phases of its shedding: clusters of the probes' windows."""

import numpy as np
from scipy.spatial.distance import cdist

from flumecast.arrays import Floats

LEADING = 10  # components of a window that tell its state; a small departure hardly changes them
ROUNDS = 15  # of k-means
OVERLAP = 0.5  # of the mean square distance to a state's centre: a window belongs to about three
LEAST_SHARE = 0.01  # a smaller one is dropped, to save its work


class FlowStates:
    """`count` of them, among these `windows` `(window, input)` in their order in time."""

    def __init__(self, windows: Floats, count: int) -> None:
        _, directions = np.linalg.eigh(np.cov(windows.T))
        self._directions = directions[:, -LEADING:].astype(np.float32)
        points = windows @ self._directions
        centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
        for _ in range(ROUNDS):
            nearest = cdist(points, centres, "sqeuclidean").argmin(1)
            centres = np.array([points[nearest == state].mean(0) for state in np.unique(nearest)])
        self._centres = centres
        within = cdist(points, centres, "sqeuclidean").min(1).mean()
        self._width = OVERLAP * within
        self.explained = float(1 - within / points.var(0).sum())  # the share of those components' variance

    def shares(self, windows: Floats) -> Floats:
        """`(state, window)`: how much each window belongs to each state."""
        distances = cdist(self._centres, windows @ self._directions, "sqeuclidean")
        nearness = np.exp((distances.min(0) - distances) / self._width)
        shares = nearness / nearness.sum(0)
        return np.asarray(np.where(shares > LEAST_SHARE, shares, 0), np.float32)
