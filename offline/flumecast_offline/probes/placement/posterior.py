"""What is still unknown of the field given some probes, and how much each further probe would tell."""

import numpy as np

from flumecast.arrays import Bools, Floats


class Posterior:
    """A linear Gaussian model in mode space, updated by low-rank steps as probes are added and removed.

    `history` `(frame, lag, mode)` is the *state* that probes see, and `target` `(frame, any)` what they should tell.
    A site reads `rows` `(site, channel, mode)` at every lag, with white `noise` variance `(site, channel)`.
    """

    def __init__(self, history: Floats, target: Floats, rows: Floats, noise: Floats) -> None:
        n_frames, self._n_lags, _ = history.shape
        state = history.reshape(n_frames, -1)
        self._rows = rows
        self._width = self._n_lags * rows.shape[1]  # the readings of one site
        self._prior = state.T @ state / n_frames
        self._prior_cross = state.T @ target / n_frames

        # Given the chosen probes.
        self.unexplained = float(np.square(target).sum() / n_frames)
        self._cross = self._prior_cross.copy()
        white = np.tile(noise, self._n_lags)[:, :, None] * np.eye(self._width)
        self._site_variance = self._quadratic(self._prior) + white
        self._site_information = self._quadratic(self._cross @ self._cross.T)

        # One row for each reading of the chosen probes.
        self._reads = np.empty((0, state.shape[1]))
        self._reads_with_prior = np.empty((0, state.shape[1]))
        self._noise = np.empty(0)
        self._handles = np.empty(0, int)

    def gains(self) -> Floats:
        """The target variance that each site would remove."""
        if self._width == 1:
            return self._site_information[:, 0, 0] / self._site_variance[:, 0, 0]
        gains: Floats = np.linalg.solve(self._site_variance, self._site_information).trace(axis1=1, axis2=2)
        return gains

    def add(self, handle: int, rows: Floats, noise: Floats) -> None:
        """Choose a probe that reads `rows` `(channel, mode)`; `handle` names it to `remove`."""
        reads = np.kron(np.eye(self._n_lags), rows)
        self._reads = np.vstack((self._reads, reads))
        self._reads_with_prior = np.vstack((self._reads_with_prior, reads @ self._prior))
        self._noise = np.append(self._noise, np.tile(noise, self._n_lags))
        self._handles = np.append(self._handles, np.full(len(reads), handle))
        self._shift(self._handles == handle, -1)

    def remove(self, handle: int) -> None:
        """Take a chosen probe out again."""
        self._shift(self._handles == handle, +1)
        others = self._handles != handle
        self._reads = self._reads[others]
        self._reads_with_prior = self._reads_with_prior[others]
        self._noise = self._noise[others]
        self._handles = self._handles[others]

    def _shift(self, readings: Bools, sign: int) -> None:
        """Take away or give back what one probe's `readings` tell beyond the other chosen ones."""
        gram = self._reads_with_prior @ self._reads.T + np.diag(self._noise)
        innovation = np.linalg.solve(gram, np.eye(len(gram))[:, readings])
        innovation = innovation @ np.linalg.inv(np.linalg.cholesky(innovation[readings])).T
        # The covariances of that probe's whitened innovation.
        of_state = self._reads_with_prior.T @ innovation
        of_target = self._prior_cross.T @ (self._reads.T @ innovation)
        of_sites = self._read(of_state)
        mixed = self._read(self._cross @ of_target + sign * 0.5 * of_state @ (of_target.T @ of_target)) @ of_sites.mT
        self._site_variance += sign * (of_sites @ of_sites.mT)
        self._site_information += sign * (mixed + mixed.mT)
        self.unexplained += sign * float(np.square(of_target).sum())
        self._cross += sign * of_state @ of_target.T

    def _read(self, states: Floats) -> Floats:
        """What every site reads in the columns of `states`: `(site, lag * channel, column)`."""
        n_sites, n_channels, n_modes = self._rows.shape
        by_mode = states.reshape(self._n_lags, n_modes, -1).transpose(1, 0, 2).reshape(n_modes, -1)
        readings = (self._rows.reshape(-1, n_modes) @ by_mode).reshape(n_sites, n_channels, self._n_lags, -1)
        return readings.transpose(0, 2, 1, 3).reshape(n_sites, self._width, -1)

    def _quadratic(self, matrix: Floats) -> Floats:
        """A symmetric `matrix` over the state, as each site reads it: `(site, lag * channel, lag * channel)`."""
        n_sites, n_channels, n_modes = self._rows.shape
        blocks = matrix.reshape(self._n_lags, n_modes, self._n_lags, n_modes)
        result = np.empty((n_sites, self._n_lags, n_channels, self._n_lags, n_channels))
        for lag, other_lag in zip(*np.triu_indices(self._n_lags), strict=True):
            left = (self._rows.reshape(-1, n_modes) @ blocks[lag, :, other_lag]).reshape(self._rows.shape)
            result[:, lag, :, other_lag] = left @ self._rows.mT
            result[:, other_lag, :, lag] = result[:, lag, :, other_lag].mT
        return result.reshape(n_sites, self._width, self._width)
