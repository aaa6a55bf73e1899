"""One sitting of `flumecast feed`: its spool file, its connection, and what it prints about them."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from flumecast.cli.common.terminal import tell
from flumecast.client import Feeder
from flumecast.client.addressing import address
from flumecast.client.link import Remark
from flumecast.errors import FlumecastError
from flumecast.feed.sender import Sender
from flumecast.feed.spool import DiskBacklog
from flumecast.feed.stopping import StopRequest
from flumecast.model import Calibration
from flumecast.model.estimates import in_words
from flumecast.wire import Change, Gap, Reply


@dataclass(frozen=True)
class Destination:
    """Where the samples go, as the user gave it."""

    url: str
    run: str | None
    model: str | None
    token: str | None


class FeedSession:
    """Use it in `with`. The same command finds the same file in `spool`, and so carries an unfinished run on.

    Attributes:
        run: the run's name, which is that of the unfinished run if there is one.
        outcome: a sentence for the user, once sending has ended.
    """

    def __init__(self, destination: Destination, spool: Path, sources: list[str], frames: str | None) -> None:
        command = (destination.model, str(Path.cwd()), sources, frames)
        identity = repr((address(destination.url, "http"), destination.run or command))
        digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
        new_run = destination.run or time.strftime("%Y%m%d-%H%M%S-") + digest[:4]
        self._backlog = DiskBacklog(spool / f"{digest[:16]}.db", new_run)
        self._is_finished = False
        self.destination = destination
        self.run = self._backlog.run
        self.outcome = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._backlog.close(self._is_finished)

    @contextmanager
    def sending(self, reply: Reply, calibration: Calibration | None) -> Iterator[Sender]:
        """Connect, which starts the run. Leaving the block waits until the server has every sample."""
        feeder = Feeder(
            self.destination.url,
            self.run,
            self.destination.model,
            reply,
            token=self.destination.token,
            feeder=self._backlog.feeder,
            calibration=calibration,
            backlog=self._backlog,
            on_notice=_tell_remark,
            patience=None,
        )
        stop = StopRequest()
        with feeder, stop.listening():
            sender = Sender(feeder, self._backlog, stop, tell)
            verb = "Carrying on" if feeder.hello.next_seq or self._backlog.next_seq else "Feeding"
            viewer = address(self.destination.url, "http")
            print(f"{verb} run {self.run} with model {feeder.hello.model}. Watch it at {viewer}/", flush=True)
            yield sender
            sender.finish()
            self._is_finished = not stop.is_termination  # a service that is restarted carries its run on

        if sender.skipped:
            tell(
                f"The run already reached past the first {sender.skipped:,} samples. Another --run would take them all."
            )
        elif not self._backlog.next_seq and not stop:
            raise FlumecastError("No row of numbers came, so nothing was sent.")
        self.outcome = f"Sent {sender.sent:,} samples; run {self.run} has them on disk."


def _tell_remark(remark: Remark) -> None:
    if isinstance(remark, Gap):
        tell(f"Samples {remark.first} to {remark.last} are recorded as a gap: {remark.reason}.")
    elif isinstance(remark, Change):
        tell(f"From t = {remark.t:.10g} the status is {in_words(remark.status)}. {remark.cause}".strip())
    else:
        tell(remark.message)
