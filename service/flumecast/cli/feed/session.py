"""One sitting of `flumecast feed`: its run, its spool, its connection, and what it prints about them."""

import hashlib
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from flumecast.cli.common.terminal import command_line, tell
from flumecast.cli.feed.remarks import RemarkHandler
from flumecast.client import Feeder
from flumecast.client.addressing import address
from flumecast.errors import FlumecastError
from flumecast.feed.output_lines import Outlet, relaying
from flumecast.feed.sender import NotThisRun, Sender
from flumecast.feed.spool.kept import report_losses, write_unsent
from flumecast.feed.spool.spool import Spool
from flumecast.feed.stopping import StopRequest
from flumecast.model import Calibration
from flumecast.wire import Hello, Reply


@dataclass(frozen=True)
class Destination:
    """Where the samples go, as the user gave it."""

    url: str
    run: str | None
    model: str | None
    token: str | None
    outlet: Outlet | None = None  # for the outputs that come back


class FeedSession:
    """Use it in `with`. The same command finds its unfinished run in the spool's `folder`, and carries it on.

    Attributes:
        run: the run's name.
        outcome: a sentence for the user, once sending has ended.
        losses: another on what is not in the record, after the block; "" if everything is.
    """

    def __init__(self, destination: Destination, folder: Path, sources: list[str], frames: str | None) -> None:
        self.destination = destination
        server = address(destination.url, "http")
        command = _digest(server, destination.model, str(Path.cwd()), sources, frames)
        self._unfinished = None if destination.run else folder / f"{command}.run"  # holds the run's name
        self.run = destination.run or self._unfinished_run() or time.strftime("%Y%m%d-%H%M%S-") + uuid.uuid4().hex[:4]
        self._spool = Spool(folder / f"{_digest(server, self.run)}.db", tell)
        self._is_finished = False
        self.outcome = ""
        self.losses = ""

    def __enter__(self) -> Self:
        if self._unfinished and not self._unfinished_run():
            with suppress(OSError):  # the spool has said that its disk fails
                self._unfinished.write_text(self.run, "utf-8")
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        spool = self._spool
        self.losses = report_losses(spool)
        if kind and self.losses:
            tell(self.losses)
        if self._unfinished and (self._is_finished or not spool.next_seq):
            with suppress(OSError):
                self._unfinished.unlink()
        is_empty = spool.is_empty
        if not spool.close(self._is_finished):
            tell(f"The samples that the server lacks are lost, since {spool.path} cannot be written.")
        elif not is_empty:
            tell(f"The samples that the server lacks are kept in {spool.path}. The same command sends them.")

    @contextmanager
    def sending(self, reply: Reply, calibration: Calibration | None, *, is_repeatable: bool) -> Iterator[Sender]:
        """Connect, which starts the run. Leaving the block waits until the server has every sample.

        `is_repeatable` says that reading the input again would give the same samples.
        """
        spool = self._spool
        was_fed = spool.next_seq > 0
        had_unsent = not spool.is_empty
        remarks = RemarkHandler(spool)
        feeder = Feeder(
            self.destination.url,
            self.run,
            self.destination.model,
            reply,
            token=self.destination.token,
            feeder=spool.feeder,
            calibration=calibration,
            backlog=spool,
            on_notice=remarks.handle,
            exclusive=True,
        )
        stop = StopRequest()
        with self._unsent_saved_on_conflict(feeder, remarks), feeder, self._relaying(feeder), stop.listening():
            self._begin(feeder.hello, had_unsent, is_repeatable)
            self._announce(feeder.hello, calibration)
            sender = Sender(feeder, spool, stop, tell)
            try:
                yield sender
            except NotThisRun:
                sender.finish()
                self._is_finished = True
                raise
            sender.finish()
            self._is_finished = not stop.is_termination  # a service that is restarted carries its run on

        has_losses = next(spool.unreported_losses(), None) is not None
        if not (sender.sent or was_fed or had_unsent or has_losses or stop):
            raise FlumecastError("No row of numbers came, so nothing was sent.")
        recorded = f"{max(0, sender.sent - remarks.n_refused):,} of them" if remarks.n_refused else "them"
        self.outcome = f"Sent {sender.sent:,} samples; run {self.run} has {recorded} on disk."

    def _relaying(self, feeder: Feeder) -> AbstractContextManager[None]:
        to = self.destination
        return relaying(feeder, to.url, to.token, to.outlet, tell) if to.outlet else nullcontext()

    def _unfinished_run(self) -> str:
        return self._unfinished.read_text("utf-8") if self._unfinished and self._unfinished.exists() else ""

    def _begin(self, hello: Hello, had_unsent: bool, is_repeatable: bool) -> None:
        spool = self._spool
        is_same_run = hello.run_id == spool.run_id
        if not is_same_run and not had_unsent:
            spool.forget()
        # The server may have samples that the spool could not note. They go again under their seqs, to count once.
        is_spool_ahead = had_unsent and spool.next_seq > hello.next_seq
        if is_spool_ahead or (is_same_run and spool.was_cut_off and is_repeatable):
            spool.begin(hello.run_id, spool.next_seq, spool.last_t)
        else:
            spool.begin(hello.run_id, hello.next_seq, hello.last_t)

    def _announce(self, hello: Hello, calibration: Calibration | None) -> None:
        verb = "Carrying on" if self._spool.next_seq else "Feeding"
        viewer = address(self.destination.url, "http")
        print(f"{verb} run {self.run} with model {hello.model}. Watch it at {viewer}/", flush=True)
        if hello.calibration and not calibration:
            tell("The run keeps the calibration that it was last given.")

    @contextmanager
    def _unsent_saved_on_conflict(self, feeder: Feeder, remarks: RemarkHandler) -> Iterator[None]:
        """Their seqs have gone to another feeder's samples, so no later feed of this run could send them."""
        try:
            yield
        except FlumecastError:
            if not remarks.has_conflict:
                raise
            path, count = write_unsent(self._spool, feeder.hello.channels)
            self._is_finished = True
            remedy = command_line(["flumecast", "feed", str(path), "--url", self.destination.url, "--speed", "0"])
            raise FlumecastError(
                f"Another feeder has written to run {self.run}, so it cannot take {count:,} samples of this one. "
                f"They are kept, and this sends them to a new run: {remedy}"
            ) from None


def _digest(*identity: object) -> str:
    return hashlib.sha256(repr(identity).encode(errors="replace")).hexdigest()[:16]
