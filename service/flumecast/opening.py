"""Opens a recorded run, or a model and a log, for analysis."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flumecast.analysis.analysis import Analysis
from flumecast.analysis.sequence.log import LogSource
from flumecast.analysis.sequence.selection import Selection
from flumecast.client.remote import RemoteRun
from flumecast.errors import FlumecastError, checked
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import stream_samples
from flumecast.model import Calibration, Model, load
from flumecast.model.samples.reading import Samples, timed_samples
from flumecast.progress import to_standard_error
from flumecast.store.folder import DATA
from flumecast.store.source import RecordedRun

FilePath = str | PathLike[str]


def open_run(
    run: str,
    data: FilePath = DATA,
    *,
    model: Model | FilePath | None = None,
    url: str | None = None,
    token: str | None = None,
) -> Analysis:
    """A run in the server's folder `data`, or with `url` at a server. `model` redoes it with another.

    >>> flumecast.open_run("trial-1").during("flap on").statistics().energy.plot()
    """
    if url is None:
        return Analysis(Selection(RecordedRun(Path(data), run, None if model is None else _loaded(model))))
    if model is not None:
        raise FlumecastError("A server gives the frames of the run's own model. `model=` needs the folder, as `data=`.")
    return Analysis(Selection(RemoteRun(url, run, token)))


def open_log(
    model: Model | FilePath,
    log: FilePath | Sequence[FilePath] | Samples,
    t: ArrayLike | None = None,
    *,
    calibration: Calibration | None = None,
    say: Callable[[str], None] = to_standard_error,
    **options: Any,
) -> Analysis:
    """What `model` makes of a probe log: one file, several that are merged by time, or samples as for `reconstruct`.

    `options` say how to read a file, as those of `flumecast reconstruct` do, and `say` is told what was assumed.

    >>> flumecast.open_log("models/jet", "probes.csv").spectrum(points=[(12, 25)])
    """
    model = _loaded(model)
    paths = _paths(log)
    if paths is None:
        if options:
            raise FlumecastError(f"`{min(options)}=` says how to read a file, and these samples are in memory.")
        samples, times = timed_samples(log, t, model)
        rows = [(np.arange(len(samples)) / model.rate if times is None else times, samples)]
        return Analysis(Selection(LogSource("samples", model, lambda: rows, calibration)))
    if t is not None:
        raise FlumecastError("`t=` goes with samples in memory. A file has its own times, or takes `log_rate=`.")
    reading = checked(LogOptions, **options)
    return Analysis(Selection(log_files(model, paths, reading, calibration, say)), paths)


def log_files(
    model: Model, paths: list[Path], options: LogOptions, calibration: Calibration | None, say: Callable[[str], None]
) -> LogSource:
    """They are read through once now, so that a fault late in a log is found at once, and each note is said once."""
    for _ in stream_samples(paths, model, options, say):
        pass
    return LogSource(paths[0].stem, model, lambda: stream_samples(paths, model, options, lambda _: None), calibration)


def _loaded(model: Model | FilePath) -> Model:
    return model if isinstance(model, Model) else load(model)


def _paths(log: Any) -> list[Path] | None:
    entries = log if isinstance(log, list | tuple) else [log]
    are_paths = bool(entries) and all(isinstance(entry, str | PathLike) for entry in entries)
    return [Path(entry) for entry in entries] if are_paths else None
