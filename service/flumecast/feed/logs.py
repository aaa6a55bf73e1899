"""Replays probe logs."""

from collections.abc import Sequence
from pathlib import Path

from flumecast.feed.pacing import Pace
from flumecast.feed.sender import Sender
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import stream_samples
from flumecast.instruments.track import Note


def feed_logs(sender: Sender, paths: Sequence[Path], options: LogOptions, note: Note, pace: Pace) -> None:
    """Send the logs' merged samples, from where the run stands."""
    for t, samples in stream_samples(paths, sender.feeder.hello, options, note):
        unsent = sender.skip_recorded(t)
        for due in pace.portions(t[unsent]):
            if sender.stop:
                return
            sender.send(t[unsent][due], samples[unsent][due])
