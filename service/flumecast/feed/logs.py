"""Replays probe logs."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from flumecast.arrays import Floats
from flumecast.feed.pacing import Pace
from flumecast.feed.replayed import Replayed
from flumecast.feed.sender import Sender
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import stream_samples
from flumecast.instruments.track import Note, Rows


def feed_logs(sender: Sender, paths: Sequence[Path], options: LogOptions, note: Note, pace: Pace) -> None:
    """Send the logs' merged samples, less the first ones if those are what the run was last sent."""
    model = sender.feeder.hello
    done = Replayed.of(sender.spool)
    if done.count and not _start_with(stream_samples(paths, model, options, lambda _: None, use="replay"), done):
        done = Replayed()
    if done.count:
        note(f"The run already has the first {done.count:,} samples.")

    to_skip = done.count
    for t, samples in stream_samples(paths, model, options, note, use="replay", on_loss=sender.spool.set_aside):
        if not done.count:
            sender.require_later(t[0], ", ".join(map(str, paths)))
        unsent = slice(to_skip, None)
        to_skip = max(0, to_skip - len(t))
        for due in pace.portions(t[unsent]):
            if sender.should_end:
                return
            portion = samples[unsent][due]
            done = Replayed(done.count + len(portion), _checksum(portion, done.checksum))
            sender.send(t[unsent][due], portion, done.as_positions())


def _start_with(blocks: Iterator[Rows], done: Replayed) -> bool:
    n_left = done.count
    checksum = 0
    for _, samples in blocks:
        checksum = _checksum(samples[:n_left], checksum)
        n_left -= len(samples)
        if n_left <= 0:
            return checksum == done.checksum
    return False


def _checksum(samples: Floats, of_earlier: int) -> int:
    return zlib.crc32(np.ascontiguousarray(samples).tobytes(), of_earlier)
