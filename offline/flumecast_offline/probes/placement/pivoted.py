"""Pivoted QR, which is Q-DEIM when there are as many modes as channels. Choose it for Method 1 and `l2`.

Each site is the one that most enlarges det(ΘᵀΘ + εI). While there are fewer channels than modes that is QR's pivot;
from then on it is the D-optimal choice, so no channel is ever placed at random.
"""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.data.tiles import cut, span
from flumecast_offline.probes.placement.search import most_gain

EPSILON = 1e-9  # of the largest leverage: small enough to give QR's own pivots
SHORTLIST = 2048  # sites: their rows stay in the cache, and the best is seldom outside them


class Pivoted:
    """A `Criterion`, with the arguments of `Deim`.

    Gains only ever fall, so a shortlist is kept exact and the rest are updated in bulk when it runs out.
    """

    def __init__(self, modes: Floats, cells: Ints, installed: Floats) -> None:
        self._by_value = np.ascontiguousarray(modes.T)
        self._cells = cells
        self._inverse = np.eye(len(modes)) / (EPSILON * np.einsum("kv,kv->v", modes, modes).max())
        self._leverage = np.empty((len(cells), cells.shape[1], cells.shape[1]))
        for piece in self._pieces():
            rows = self._rows(piece)
            self._leverage[piece] = self._inverse[0, 0] * rows @ rows.mT
        self._pending: list[Floats] = []
        self._shortlist(np.zeros(len(cells)))
        if len(installed):
            self._absorb(installed)

    def best(self, worth: Floats) -> int:
        listed = _gains(self._listed_leverage) * worth[self._listed]
        if listed.max() <= (self._unlisted_gains * worth).max():
            self._shortlist(worth)
        return int(self._listed[most_gain(_gains(self._listed_leverage), worth[self._listed])])

    def add(self, site: int) -> None:
        self._absorb(self._rows(np.array([site]))[0])

    def _absorb(self, rows: Floats) -> None:
        """A low-rank step of the inverse, for a probe that reads `rows` `(channel, mode)`."""
        seen = rows @ self._inverse
        step = np.linalg.solve(np.linalg.cholesky(seen @ rows.T + np.eye(len(rows))), seen).T
        self._inverse -= step @ step.T
        self._listed_leverage -= _outer(self._listed_rows, step)
        self._pending.append(step)

    def _shortlist(self, worth: Floats) -> None:
        if self._pending:
            steps = np.hstack(self._pending)
            self._pending = []
            for piece in self._pieces():
                self._leverage[piece] -= _outer(self._rows(piece), steps)
        self._unlisted_gains = _gains(self._leverage)
        self._listed = np.sort(np.argsort(-np.where(worth > 0, self._unlisted_gains * worth, -1))[:SHORTLIST])
        self._unlisted_gains[self._listed] = 0
        self._listed_rows = self._rows(self._listed)
        self._listed_leverage = self._leverage[self._listed]

    def _pieces(self) -> list[slice]:
        return [span(piece) for piece in cut(range(len(self._cells)), SHORTLIST)]

    def _rows(self, sites: slice | Ints) -> Floats:
        """`(site, channel, mode)`."""
        return self._by_value[self._cells[sites]].astype(np.float64)


def _outer(rows: Floats, steps: Floats) -> Floats:
    read = (rows.reshape(-1, len(steps)) @ steps).reshape(*rows.shape[:2], -1)
    return np.asarray(np.einsum("sck,sdk->scd", read, read))


def _gains(leverage: Floats) -> Floats:
    channels = leverage.shape[1]
    if channels == 1:
        return np.maximum(leverage[:, 0, 0], 0)
    return np.asarray(np.maximum(np.linalg.det(leverage + np.eye(channels)), 1) ** (1 / channels) - 1)
