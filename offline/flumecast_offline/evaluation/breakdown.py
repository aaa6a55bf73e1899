"""Where and when a model's error arises."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Model
from flumecast_offline.evaluation.blocks import Block
from flumecast_offline.evaluation.scoring import band_ratios

KEPT_RATIOS = 20_000  # of each block: enough for a smooth curve of coverage


class Breakdown:
    """Square errors by frame and by point, gathered from the blocks on their way to being scored."""

    def __init__(self, model: Model, condition: int) -> None:
        self.exact: list[Floats] = []  # the blocks' own coefficients
        self.ratios: list[Floats] = []  # samples of the error in stated standard deviations
        self._runtime = model.runtime
        self._mean = model.runtime.mean(condition)
        self._by_frame: list[Floats] = []
        self._by_point = np.zeros((2, *self._mean.shape))
        self._count_by_point = np.zeros(self._mean.shape)

    def add(self, block: Block) -> Block:
        """Returns `block`, to pass it on."""
        error = self._runtime.decode(block.estimates) - block.truth
        spread = self._runtime.spread(block.estimates)
        instant_error = error if block.instant is None else self._runtime.decode(block.instant) - block.truth
        measured = ~np.isnan(error + self._mean)
        fluctuation = block.truth - self._mean
        squares = [
            np.nan_to_num(np.square(values)) * measured for values in (error, spread, instant_error, fluctuation)
        ]
        sums = [values.reshape(len(values), -1).sum(1, np.float64) for values in (*squares, measured)]
        self._by_frame.append(np.column_stack(sums))
        self._by_point += [values.sum(0) for values in squares[:2]]
        self._count_by_point += measured.sum(0)
        self.exact.append(block.exact)
        self.ratios.append(band_ratios(error, spread)[:KEPT_RATIOS].copy())
        return block

    def by_frame(self) -> Floats:
        """The error, the stated error and the error without history `(3, frame)`, over the whole r.m.s. fluctuation."""
        *squares, energy, count = np.vstack(self._by_frame).T
        expected_energy = count * energy.sum() / count.sum()
        return np.asarray(np.sqrt(squares / np.where(expected_energy > 0, expected_energy, np.nan)))

    def by_point(self) -> Floats:
        """The r.m.s. error and the stated one, `(2, *shape)`."""
        return np.asarray(np.sqrt(self._by_point / np.where(self._count_by_point > 0, self._count_by_point, np.nan)))
