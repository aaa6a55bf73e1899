"""How well each channel agrees with what the other channels predict of it."""

import numpy as np

from flumecast.arrays import Floats


class ChannelResiduals:
    """From the inputs' `precision`. `floor` joins the deviation of each prediction."""

    def __init__(self, precision: Floats, n_channels: int, floor: float) -> None:
        self._n_channels = n_channels
        windows = np.arange(len(precision)).reshape(-1, n_channels).T  # (channel, lag), each channel's inputs
        factor = np.linalg.inv(np.linalg.cholesky(precision[windows[:, :, None], windows[:, None, :]]))
        self._whitening = np.ascontiguousarray((factor @ precision[windows]).reshape(len(precision), -1).T)
        newest = factor[:, :, 0]
        self._newest = newest / np.sqrt(np.vecdot(newest, newest) + floor**2)[:, None]

    def __call__(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The residual and the blame, both `(frame, channel)`.

        The residual is the newest value's distance from its prediction, in standard deviations. The blame is the
        mean square of the same over the channel's whole window. One bad channel raises its neighbours' residuals
        too, but the blame is greatest for the culprit.
        """
        whitened = (inputs @ self._whitening).reshape(len(inputs), self._n_channels, -1)
        residual = np.abs(np.vecdot(whitened, self._newest))
        blame = np.vecdot(whitened, whitened) / whitened.shape[2]
        return residual, blame
