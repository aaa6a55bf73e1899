"""The three things that `flumecast feed` can send: live lines, a log, or a dataset's frames."""

import time
from pathlib import Path

import numpy as np

from flumecast.analysis.netcdf import frames_per_block
from flumecast.cli.reading import tell
from flumecast.errors import FlumecastError
from flumecast.feed.pacing import Pace
from flumecast.feed.scoring import Scorer
from flumecast.feed.sender import Outlet, Stop
from flumecast.instruments.live import ClockChoice, LiveMerger
from flumecast.instruments.merging import Target
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import stream_samples
from flumecast.instruments.sources.gather import gather
from flumecast.instruments.sources.kinds import TICK, open_source
from flumecast.model import Model
from flumecast_offline.data.recording import Recording


def feed_live(
    outlet: Outlet, stop: Stop, texts: list[str], target: Target, options: LogOptions, clock: ClockChoice, idle: float
) -> None:
    sources = [open_source(text, tell) for text in texts]
    merger = LiveMerger([(source.name, source.path) for source in sources], target, options, tell, clock)
    are_files = all(source.path for source in sources)

    def send(now: float) -> None:
        if rows := merger.take(now):
            t, samples = rows
            if are_files and not merger.by_arrival:
                unsent = outlet.unsent(t)
                outlet.send(t[unsent], samples[unsent])
            else:
                outlet.send(outlet.following(t), samples)

    with gather(sources) as inbox:
        open_sources, heard = len(sources), time.monotonic()
        try:
            while open_sources:
                ending = stop or time.monotonic() - heard > idle
                arrivals = inbox.take(0 if ending else TICK)
                for arrival in arrivals:
                    heard = arrival.at
                    if arrival.lines is None:
                        merger.end(arrival.source)
                        open_sources -= 1
                    else:
                        merger.add(arrival.source, arrival.lines, arrival.at)
                # Judged by the last line read, so that falling behind never makes a source look silent.
                send(heard if arrivals else time.monotonic())
                outlet.show_progress()
                if stop or (ending and not arrivals):
                    break
        finally:
            send(np.inf)


def feed_logs(outlet: Outlet, stop: Stop, paths: list[Path], target: Target, options: LogOptions, pace: Pace) -> None:
    for t, samples in stream_samples(paths, target, options, tell):
        unsent = outlet.unsent(t)
        t, samples = t[unsent], samples[unsent]
        for due in pace.portions(t):
            if stop:
                return
            outlet.send(t[due], samples[due])


def feed_frames(outlet: Outlet, stop: Stop, recording: Recording, model: Model, noise: float, pace: Pace) -> Scorer:
    """Send what the model's probes would read in each frame, and score the fields that come back."""
    if difference := recording.grid.difference(model.grid):
        raise FlumecastError(f"{recording.name} does not fit the model {outlet.feeder.hello.model}: {difference}.")
    for note in recording.notes:
        tell(note)
    times = recording.times / model.rate if recording.time_unit is None else recording.times
    if model.time_unit is None and recording.time_unit is not None:
        times = np.arange(float(len(times)))
    ahead = round(model.manifest.lead / np.median(np.diff(times))) if len(times) > 1 else 0
    scorer, random, step = Scorer(outlet.feeder, model), np.random.default_rng(0), frames_per_block(model.grid)
    for start in range(outlet.unsent(times).start, len(times), step):
        t = times[start : start + step]
        fields = recording.read(start, min(len(times), start + step + ahead))
        samples = model.read_channels(fields[: len(t)])
        samples += noise * random.standard_normal(samples.shape)
        for due in pace.portions(t):
            if stop:
                return scorer
            scorer.expect(t[due], fields[ahead:][due])
            outlet.send(t[due], samples[due])
            scorer.collect(0)
            outlet.detail = f"; error so far {scorer.error:.3f}" if scorer.frames else ""
            while len(scorer) > 2 * step and not stop:  # the true fields must not pile up
                scorer.collect(TICK)
                outlet.show_progress()
    while len(scorer) and not stop:
        scorer.collect(TICK)
        outlet.show_progress()
    return scorer
