"""What `flumecast feed` does with the server's remarks."""

from flumecast.cli.common.terminal import tell
from flumecast.client.link import Remark
from flumecast.feed.spool.kept import as_lines
from flumecast.feed.spool.spool import Spool
from flumecast.instruments.track import Loss, LossKind
from flumecast.model.estimates import in_words
from flumecast.wire import NOT_RECORDED, Change, Gap

MOST_TOLD_REFUSALS = 3  # a wrong clock has every message refused; the summary counts them all


class RemarkHandler:
    """Prints them, and sets refused samples aside before their ack takes them out of the spool.

    Attributes:
        n_refused: how many samples were.
        has_conflict: whether the run has other samples under this feed's seqs.
    """

    def __init__(self, spool: Spool) -> None:
        self.n_refused = 0
        self.has_conflict = False
        self._spool = spool
        self._n_refusals = 0

    def handle(self, remark: Remark) -> None:
        if isinstance(remark, Gap):
            tell(f"Samples {remark.first} to {remark.last} are recorded as a gap: {remark.reason}.")
        elif isinstance(remark, Change):
            tell(f"From t = {remark.t:.10g} the status is {in_words(remark.status)}. {remark.cause}".strip())
        elif remark.code == "conflict":
            self.has_conflict = True
        elif remark.code in NOT_RECORDED and remark.seq is not None and remark.last is not None:
            self._set_aside(remark.seq, remark.last, remark.message)
            self._n_refusals += 1
            if self._n_refusals <= MOST_TOLD_REFUSALS:
                tell(remark.message)
        else:
            tell(remark.message)

    def _set_aside(self, first: int, last: int, reason: str) -> None:
        for samples in self._spool.all_after(first - 1):
            refused = samples[samples["seq"] <= last]
            for seq, line in zip(refused["seq"].tolist(), as_lines(refused), strict=True):
                self._spool.set_aside(Loss(LossKind.REFUSED, "seq", seq, reason, line))
            self.n_refused += len(refused)
            if samples["seq"][-1] >= last:
                return
