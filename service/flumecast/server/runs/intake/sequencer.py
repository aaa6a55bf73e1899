"""Each sample's place in its run: accepted, refused, a repeat, or the end of a gap."""

import math

import numpy as np

from flumecast.arrays import Floats
from flumecast.server import metrics
from flumecast.server.peer import Peer
from flumecast.server.runs.recorder import Recorder
from flumecast.store.entries import Lost
from flumecast.wire import MAX_SEQ, Error, Gap, Records

LONGEST_JUMP = 2**32  # seqs; a garbled seq must not turn the rest of the run into a gap
LARGEST_TIME = 1e15  # in the model's unit; a little past this, a double cannot tell whole numbers apart


class Sequencer:
    """Sees that the run's seqs have no holes and that its times rise. The feeder is told of each fault once."""

    def __init__(self, run: Recorder, peer: Peer) -> None:
        self._run = run
        self._peer = peer
        self._last_t = -math.inf if run.last_t is None else run.last_t  # of the latest good sample
        self._unreadable = 0  # messages since the last sample; they hold places in a feed that is not numbered

    def number(self, stated_seq: int | None) -> int:
        """The seq of the next message, whether or not it states one."""
        return self._run.next_seq + self._unreadable if stated_seq is None else stated_seq

    def ignore(self, message: str) -> None:
        """Report a message that has no usable seq."""
        self._unreadable += 1
        self._peer.tell(Error(code="bad_sample", message=message))

    def refuse(self, seq: int | None, cause: str) -> None:
        """Report a sample whose values cannot be read. Its seq becomes a gap, if the run could take that seq."""
        if seq is None or not self._run.next_seq <= seq <= self._highest_seq():
            self.ignore(f"The sample was refused: {cause}.")
        else:
            self._skip_to(seq)
            self._refuse_seqs(seq, seq, cause)

    def place(self, samples: Records) -> list[int]:
        """Hands the samples to the run, and gives the rows whose seqs it already has.

        They go in stretches whose seqs are consecutive, and which are all good or all bad.
        """
        infinite_rows = set(np.isinf(samples["values"]).nonzero()[0].tolist())
        repeated_rows: list[int] = []
        expected = self._run.next_seq
        start = 0  # the first row of the present stretch
        fault = ""  # what is wrong with that row
        for row, (seq, t) in enumerate(zip(samples["seq"].tolist(), samples["t"].tolist(), strict=True)):
            if math.isnan(t):
                t = samples["t"][row] = seq / self._run.rate
            if seq != expected or seq > MAX_SEQ:
                self._hand_over(samples[start:row], fault, next_seq=expected)
                if not self._jump_to(seq):
                    if seq < expected:
                        repeated_rows.append(row)
                    start = row + 1
                    continue
                start = row
            is_good = self._last_t < t and abs(t) <= LARGEST_TIME and row not in infinite_rows
            if row > start and is_good != (not fault):
                self._hand_over(samples[start:row], fault, next_seq=expected)
                start = row
            if row == start:
                fault = "" if is_good else self._describe_fault(t, samples["values"][row])
            if is_good:
                self._last_t = t
            expected = seq + 1
        self._hand_over(samples[start:], fault, next_seq=expected)
        return repeated_rows

    def _hand_over(self, stretch: Records, fault: str, next_seq: int) -> None:
        if not len(stretch):
            return
        if fault:
            self._refuse_seqs(next_seq - len(stretch), next_seq - 1, fault, stretch.tobytes())
        else:
            self._run.accept(stretch, next_seq)
            self._unreadable = 0

    def _jump_to(self, seq: int) -> bool:
        """Whether the run can go on at `seq`. If so, the seqs that it passes over become a gap."""
        if seq < self._run.next_seq:
            return False
        if seq > self._highest_seq():
            self.ignore(f"The sample was refused: its seq is {seq}; the most now is {self._highest_seq()}.")
            return False
        self._skip_to(seq)
        return True

    def _highest_seq(self) -> int:
        """A run may begin at any seq."""
        has_begun = self._last_t > -math.inf
        return min(MAX_SEQ, self._run.next_seq + LONGEST_JUMP) if has_begun else MAX_SEQ

    def _describe_fault(self, t: float, values: Floats) -> str:
        if np.isinf(values).any():
            name = self._run.model.channels[np.isinf(values).argmax()].name
            return f"{name} is infinite, or too large for float32. Send null or NaN for a missing value"
        if abs(t) > LARGEST_TIME:
            return f"t is {t:g}; it must be finite and within {LARGEST_TIME:g}, in the model's time unit"
        remedy = "Times must rise: carry on, or start a new run"
        return f"t is {t!r}, not after the run's latest, {self._last_t!r}. {remedy}"

    def _skip_to(self, seq: int) -> None:
        n_skipped = seq - self._run.next_seq
        if n_skipped <= 0:
            return
        gap = Gap(first=self._run.next_seq, last=seq - 1, reason="unreadable" if self._unreadable else "skipped")
        self._record_gap(Lost(gap))
        if n_skipped != self._unreadable:  # else each has had its error
            self._peer.tell(gap)

    def _refuse_seqs(self, first: int, last: int, cause: str, raw: bytes = b"") -> None:
        self._record_gap(Lost(Gap(first=first, last=last, reason=f"refused: {cause}"), raw))
        self._unreadable = 0
        which = f"Sample {first} was refused:" if first == last else f"Samples {first} to {last} were refused. First,"
        self._peer.tell(Error(code="bad_sample", message=f"{which} {cause}.", seq=first, last=last))

    def _record_gap(self, lost: Lost) -> None:
        self._run.accept(lost, next_seq=lost.gap.last + 1)
        metrics.MISSING.inc(lost.gap.last - lost.gap.first + 1)
