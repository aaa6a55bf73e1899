"""The error of the fields that come back, where the true ones are known."""

import math
from collections import deque

from flumecast.analysis.error import ErrorTally
from flumecast.arrays import Floats
from flumecast.client import Feeder, Frame, SampleRefused
from flumecast.model import Model


class ReplayScorer:
    """Pairs each frame that `feeder` receives with the true field of its time, and adds them to `tally`."""

    def __init__(self, feeder: Feeder, model: Model) -> None:
        self.tally = ErrorTally(len(model.components))
        self._feeder = feeder
        last_t = feeder.hello.last_t
        self._recorded_until = -math.inf if last_t is None else last_t  # a repeated sample gets no frame
        self._means = {name: model.runtime.mean(index) for index, name in enumerate(model.conditions)}
        self._truths: deque[tuple[float, Floats]] = deque()

    @property
    def awaited(self) -> int:
        """How many frames are still expected."""
        return len(self._truths)

    def expect(self, t: Floats, truths: Floats) -> None:
        """The true fields for the samples at `t`. A model that looks ahead has none for the last few."""
        pairs = zip(t.tolist(), truths, strict=False)
        self._truths.extend(pair for pair in pairs if pair[0] > self._recorded_until)

    def collect(self, timeout: float) -> None:
        """Score the frames that have come, waiting up to `timeout` for each."""
        while self._truths:
            try:
                frame = self._feeder.receive(timeout)
            except TimeoutError:
                return
            except SampleRefused:
                self._truths.popleft()
            else:
                self._score(frame)

    def _score(self, frame: Frame) -> None:
        while self._truths and self._truths[0][0] <= frame.t:  # an earlier one's refusal was missed
            t, truth = self._truths.popleft()
            if t == frame.t:
                self.tally.add(truth[None], frame.data[None], self._means[frame.condition])
