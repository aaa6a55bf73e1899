"""What is still unknown of the field given some probes, and how much each further probe would tell."""

import numpy as np

from flumecast.arrays import Bools, Floats


class Posterior:
    """A linear Gaussian model in mode space, updated by low-rank steps as probes are added and removed.

    `history` `(frame, lag, mode)` is what probes see and `target` `(frame, any)` what they should tell.
    A site reads `rows` `(site, channel, mode)` at every lag, with white `noise` variance `(site, channel)`.
    """

    def __init__(self, history: Floats, target: Floats, rows: Floats, noise: Floats) -> None:
        frames, self._lags, modes = history.shape
        state = history.reshape(frames, -1)
        self._prior, self._prior_cross = state.T @ state / frames, state.T @ target / frames
        self._cross, self.unexplained = self._prior_cross.copy(), float(np.square(target).sum() / frames)
        self._rows, self._width = rows, self._lags * rows.shape[1]
        self._variance = self._quadratic(self._prior) + np.tile(noise, self._lags)[:, :, None] * np.eye(self._width)
        self._told = self._quadratic(self._cross @ self._cross.T)
        self._seen, self._reads = np.empty((0, self._lags * modes)), np.empty((0, self._lags * modes))
        self._noise, self._owners = np.empty(0), np.empty(0, int)

    def gains(self) -> Floats:
        """The target variance that each site would remove."""
        if self._width == 1:
            return self._told[:, 0, 0] / self._variance[:, 0, 0]
        gains: Floats = np.linalg.solve(self._variance, self._told).trace(axis1=1, axis2=2)
        return gains

    def add(self, owner: int, rows: Floats, noise: Floats) -> None:
        """A probe that reads `rows` `(channel, mode)`; `owner` is its handle for `remove`."""
        reads = np.kron(np.eye(self._lags), rows)
        self._reads, self._seen = np.vstack((self._reads, reads)), np.vstack((self._seen, reads @ self._prior))
        self._noise = np.append(self._noise, np.tile(noise, self._lags))
        self._owners = np.append(self._owners, np.full(len(reads), owner))
        self._shift(self._owners == owner, -1)

    def remove(self, owner: int) -> None:
        self._shift(self._owners == owner, +1)
        others = self._owners != owner
        self._reads, self._seen = self._reads[others], self._seen[others]
        self._noise, self._owners = self._noise[others], self._owners[others]

    def _shift(self, own: Bools, sign: int) -> None:
        """Take away or give back what one probe tells beyond the other chosen ones."""
        gram = self._seen @ self._reads.T + np.diag(self._noise)
        innovation = np.linalg.solve(gram, np.eye(len(gram))[:, own])
        innovation = innovation @ np.linalg.inv(np.linalg.cholesky(innovation[own])).T
        of_state, of_target = self._seen.T @ innovation, self._prior_cross.T @ (self._reads.T @ innovation)
        of_sites = self._read(of_state)
        mixed = self._read(self._cross @ of_target + sign * 0.5 * of_state @ (of_target.T @ of_target)) @ of_sites.mT
        self._variance += sign * (of_sites @ of_sites.mT)
        self._told += sign * (mixed + mixed.mT)
        self.unexplained += sign * float(np.square(of_target).sum())
        self._cross += sign * of_state @ of_target.T

    def _read(self, states: Floats) -> Floats:
        """What every site reads in the columns of `states`: `(site, lag * channel, column)`."""
        sites, channels, modes = self._rows.shape
        by_mode = states.reshape(self._lags, modes, -1).transpose(1, 0, 2).reshape(modes, -1)
        read = (self._rows.reshape(-1, modes) @ by_mode).reshape(sites, channels, self._lags, -1)
        return read.transpose(0, 2, 1, 3).reshape(sites, self._width, -1)

    def _quadratic(self, matrix: Floats) -> Floats:
        sites, channels, modes = self._rows.shape
        blocks = matrix.reshape(self._lags, modes, self._lags, modes)
        result = np.empty((sites, self._lags, channels, self._lags, channels))
        for a, b in zip(*np.triu_indices(self._lags), strict=True):
            left = (self._rows.reshape(-1, modes) @ blocks[a, :, b]).reshape(self._rows.shape)
            result[:, a, :, b] = left @ self._rows.mT
            result[:, b, :, a] = result[:, a, :, b].mT
        return result.reshape(sites, self._width, self._width)
