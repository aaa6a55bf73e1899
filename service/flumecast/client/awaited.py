"""Which sample a feeder's next frame belongs to, so that a refused one is never waited for."""

from collections import deque
from dataclasses import dataclass

from flumecast.errors import FlumecastError

MOST_REFUSALS = 10_000  # that are remembered for a caller who takes no frames


class SampleRefused(FlumecastError):
    """Raised by `receive` in place of the frame of sample `seq`. The feeder goes on."""

    def __init__(self, seq: int, cause: str) -> None:
        super().__init__(f"Sample {seq} has no frame. {cause}")
        self.seq = seq


@dataclass(slots=True)
class _Seqs:
    first: int
    last: int
    cause: str = ""


class AwaitedFrames:
    """A refusal may come before the frames of earlier samples. It is due once those have been taken."""

    def __init__(self) -> None:
        self._sent: deque[_Seqs] = deque()
        self._refused: deque[_Seqs] = deque(maxlen=MOST_REFUSALS)

    def expect(self, first: int, last: int) -> None:
        """These seqs have been sent."""
        if self._sent and self._sent[-1].last + 1 == first:
            self._sent[-1].last = last
        elif first <= last:
            self._sent.append(_Seqs(first, last))

    def refuse(self, first: int, last: int, cause: str) -> None:
        """The server will send no frames for these."""
        self._refused.append(_Seqs(first, last, cause))

    def due_refusal(self) -> SampleRefused | None:
        """That of the oldest sample which has had no answer, if it was refused."""
        if not self._sent:
            return None
        seq = self._sent[0].first
        while self._refused and self._refused[0].last < seq:
            self._refused.popleft()
        if self._refused and self._refused[0].first <= seq:
            return SampleRefused(seq, self._refused[0].cause)
        return None

    def answered(self, seq: int) -> None:
        """The caller has had this sample's frame or refusal."""
        while self._sent and self._sent[0].last <= seq:
            self._sent.popleft()
        if self._sent:
            self._sent[0].first = max(self._sent[0].first, seq + 1)
