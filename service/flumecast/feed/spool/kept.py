"""What is not in the record, as CSV files beside the spool, and in words."""

import csv
import sys
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from flumecast.analysis.spreadsheets import as_text
from flumecast.feed.spool.spool import Spool
from flumecast.instruments.track import Loss, LossKind
from flumecast.model import Channel
from flumecast.outputs.drafts import new_files
from flumecast.wire import Records


def report_losses(spool: Spool) -> str:
    """Add the rows that were set aside to their file. Gives a sentence on them; "" if there are none."""
    counts = Counter(loss.kind for loss in spool.unreported_losses())
    if not counts:
        return ""
    path = spool.path.with_suffix(".set-aside.csv")
    try:
        with path.open("a", encoding="utf-8", newline="") as file:
            _write_losses(file, spool.unreported_losses(), with_header=not file.tell())
        place = f"in {path}"
    except OSError:  # a full disk must not lose them
        _write_losses(sys.stderr, spool.unreported_losses(), with_header=True)
        place = "above"
    spool.mark_losses_reported()

    n_gaps = counts.pop(LossKind.GAP, 0)
    sentences = []
    if counts:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
        sentences.append(f"Rows set aside: {kinds}.")
    if n_gaps:
        sentences.append(f"Gaps where a file could not be followed: {n_gaps:,}.")
    return f"{' '.join(sentences)} They are listed {place}."


def write_unsent(spool: Spool, channels: Sequence[Channel]) -> tuple[Path, int]:
    """Move the unacknowledged samples to a probe log. Gives its path, and their number."""
    path = spool.path.with_suffix(f".unsent-{uuid.uuid4().hex[:6]}.csv")
    count = 0
    with new_files([path]) as (draft,), draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(["time", *(as_text(channel.name) for channel in channels)])
        for samples in spool.all_after(spool.released):
            file.writelines(f"{line}\n" for line in as_lines(samples))
            count += len(samples)
    spool.release(spool.next_seq)
    return path, count


def as_lines(samples: Records) -> Iterator[str]:
    """Each sample's time and values, with every digit that they have."""
    for t, values in zip(samples["t"].tolist(), samples["values"].tolist(), strict=True):
        yield ",".join([repr(t), *(f"{value:.9g}" for value in values)])


def _write_losses(file: TextIO, losses: Iterable[Loss], with_header: bool) -> None:
    writer = csv.writer(file)
    if with_header:
        writer.writerow(("kind", "source", "line", "reason", "row"))
    for loss in losses:
        writer.writerow((loss.kind, as_text(loss.source), loss.line, as_text(loss.reason), as_text(loss.text)))
