"""DEIM: each probe goes where the probes so far interpolate the next mode worst. It needs an ordered basis."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.probes.placement.pivoted import Pivoted
from flumecast_offline.probes.placement.search import most


class Deim:
    """Once every mode has its channel, further ones are D-optimal."""

    def __init__(self, modes: Floats, cells: Ints, installed: Floats) -> None:
        self._modes, self._cells, self._probed = modes, cells, installed.astype(np.float64)
        self._beyond: Pivoted | None = None

    def best(self, worth: Floats) -> int:
        done, width = len(self._probed), self._cells.shape[1]
        if done >= len(self._modes):
            self._beyond = self._beyond or Pivoted(self._modes, self._cells, self._probed)
            return self._beyond.best(worth)
        upcoming = slice(done, done + width)
        square, following = self._probed[:, :done], self._probed[:, upcoming]
        try:
            weights = np.linalg.solve(square, following)
        except np.linalg.LinAlgError:  # installed probes need not be independent
            weights = np.linalg.lstsq(square, following)[0]
        residual = self._modes[upcoming] - weights.T.astype(np.float32) @ self._modes[:done]
        return most(np.square(residual).sum(0)[self._cells].sum(1), worth)

    def add(self, site: int) -> None:
        self._probed = np.vstack((self._probed, self._modes[:, self._cells[site]].T))
        if self._beyond:
            self._beyond.add(site)
