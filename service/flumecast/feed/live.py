"""Feeds the lines of live instruments."""

import math
import time
from collections.abc import Sequence

from flumecast.feed.sender import Sender
from flumecast.instruments.live import ClockChoice, LiveMerger
from flumecast.instruments.options import LogOptions
from flumecast.instruments.sources.gather import gather
from flumecast.instruments.sources.opening import open_source
from flumecast.instruments.sources.source import TICK
from flumecast.instruments.track import Note


def feed_live(
    sender: Sender, texts: Sequence[str], options: LogOptions, note: Note, *, clock: ClockChoice, idle_seconds: float
) -> None:
    """Send what the sources named by `texts` give, until all have ended or been silent for `idle_seconds`."""
    sources = [open_source(text, note) for text in texts]
    merger = LiveMerger([(source.name, source.path) for source in sources], sender.feeder.hello, options, note, clock)
    are_files = all(source.path for source in sources)

    def send_settled(now: float) -> None:
        rows = merger.take(now)
        if rows is None:
            return
        t, samples = rows
        if are_files and not merger.by_arrival:
            unsent = sender.skip_recorded(t)
            sender.send(t[unsent], samples[unsent])
        else:
            sender.send(sender.after_recorded(t), samples)

    with gather(sources) as inbox:
        n_open = len(sources)
        last_heard = time.monotonic()
        try:
            while n_open:
                is_ending = bool(sender.stop) or time.monotonic() - last_heard > idle_seconds
                arrivals = inbox.take(0 if is_ending else TICK)
                for arrival in arrivals:
                    last_heard = arrival.at
                    if arrival.lines is None:
                        merger.end(arrival.source)
                        n_open -= 1
                    else:
                        merger.add(arrival.source, arrival.lines, arrival.at)
                # Judged by the last line read, so that falling behind never makes a source look silent.
                send_settled(last_heard if arrivals else time.monotonic())
                sender.show_progress()
                if sender.stop or (is_ending and not arrivals):
                    break
        finally:
            send_settled(math.inf)
