"""The error of the fields that come back, where the true ones are known."""

from collections import deque

import numpy as np

from flumecast.arrays import Floats
from flumecast.client import Feeder
from flumecast.model import Model


class Scorer:
    """R.m.s. error over r.m.s. fluctuation, so that the mean field alone would score 1."""

    def __init__(self, feeder: Feeder, model: Model) -> None:
        self._feeder, self._model = feeder, model
        self._truths: deque[tuple[float, Floats]] = deque()
        self._sums = np.zeros(2)
        self.frames = 0

    def __len__(self) -> int:
        """The frames that are still expected."""
        return len(self._truths)

    @property
    def error(self) -> float:
        return float(np.sqrt(self._sums[0] / self._sums[1])) if self._sums[1] else np.nan

    def expect(self, t: Floats, truths: Floats) -> None:
        self._truths.extend(zip(t.tolist(), truths, strict=False))

    def collect(self, timeout: float) -> None:
        """Score the frames that have come, waiting up to `timeout` for each."""
        while self._truths:
            try:
                frame = self._feeder.receive(timeout)
            except TimeoutError:
                return
            while self._truths and self._truths[0][0] <= frame.t:
                t, truth = self._truths.popleft()
                if t == frame.t:
                    mean = self._model.mean(self._model.conditions.index(frame.condition))
                    pair = np.stack([frame.data - truth, mean - truth]).reshape(2, -1)
                    np.copyto(pair, 0, where=np.isnan(pair[0] + pair[1]))
                    self._sums += np.einsum("ij,ij->i", pair, pair)
                    self.frames += 1
