"""Training on the instruments themselves: a log recorded alongside the PIV, on a clock of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError, listing
from flumecast.model.samples.times import usual_step
from flumecast_offline.flows.flow import Flow
from flumecast_offline.logs import Log, read_log
from flumecast_offline.probes.alignment import align, evenly_sampled
from flumecast_offline.probes.log_columns import LogColumns
from flumecast_offline.probes.options import SignalOptions
from flumecast_offline.probes.signals import Signals

KEPT_REACH = 1.5  # recording lengths from its middle; more of a long log would run into the next recording's


@dataclass(frozen=True)
class Logged:
    """One flow's logs, on its clock."""

    columns: LogColumns
    signals: Signals  # of `columns.names`
    is_filmed: Bools  # (sample,), within one of the recordings

    @property
    def instruments(self) -> Signals:
        return self.signals.of_channels(range(len(self.columns.instruments)))

    @property
    def inputs(self) -> Signals:
        start = len(self.columns.instruments)
        return self.signals.of_channels(range(start, start + len(self.columns.inputs)))

    @property
    def outputs(self) -> Signals:
        return self.signals.of_channels(range(len(self.columns.names))[-len(self.columns.outputs) :])


def read_logs(
    flow: Flow, paths: Sequence[Sequence[Path]], options: SignalOptions, note: Callable[[str], None]
) -> Logged:
    """`paths` has the logs of each recording. Those of the first say which columns there are."""
    if flow.time_unit is None:
        raise FlumecastError("The PIV frames have no times, so a probe log cannot be aligned with them. Give `rate=`.")
    logs = [[read_log(path, options.log, time_unit=flow.time_unit) for path in own] for own in paths]
    sources = [" and ".join(map(str, own)) for own in paths]
    columns = LogColumns.of(logs[0], sources[0], options)
    pieces: list[Signals] = []
    for recording, own_logs in enumerate(logs):
        if lacking := [name for name in columns.names if not any(name in log.names for log in own_logs)]:
            raise FlumecastError(f"{sources[recording]} lacks the column {lacking[0]}, which {sources[0]} has.")
        aligned = {}
        for path, log in zip(paths[recording], own_logs, strict=True):
            names = tuple(name for name in columns.names if name in log.names)
            step = pieces[0].step if pieces else None
            signals = log_signals(log, path, names, [channel.name for channel in columns.inputs], step, note)
            aligned[names] = on_flow_clock(signals, path.name, flow, recording, options, note)
        pieces.append(_side_by_side(aligned, columns))
    signals = joined(pieces)
    spans = flow.times[[[frames[0], frames[-1]] for frames in flow.recordings]] + (-signals.step, signals.step)
    return Logged(columns, signals, is_filmed=spans.ravel().searchsorted(signals.t) % 2 == 1)


def log_signals(
    log: Log, path: Path, names: Sequence[str], inputs: Sequence[str], step: float | None, note: Callable[[str], None]
) -> Signals:
    """The columns of these `names`, on the log's own clock. Those among `inputs` are known."""
    if log.t is None:
        raise FlumecastError(f"{path} has no times. Give `log_rate=`.")
    if not names:
        raise FlumecastError(f"No column of {path} is used: it has {listing(log.names)}.")
    for remark in log.notes:
        note(remark)
    values = log.values[:, [log.names.index(name) for name in names]]
    known = tuple(column for column, name in enumerate(names) if name in inputs)
    return Signals(log.t, values, step or usual_step(log.t), known=known)


def _side_by_side(logs: dict[tuple[str, ...], Signals], columns: LogColumns) -> Signals:
    """`logs`, each under its columns' names, at the times of the fastest instruments."""
    instruments = {channel.name for channel in columns.instruments}
    fastest = logs[min(logs, key=lambda names: (instruments.isdisjoint(names), logs[names].step))]
    by_name: dict[str, Floats] = {}
    for names, log in logs.items():
        by_name |= zip(names, (log.values if log is fastest else log.at(fastest.t)).T, strict=True)
    return Signals(fastest.t, np.column_stack([by_name[name] for name in columns.names]), fastest.step)


def joined(pieces: Sequence[Signals]) -> Signals:
    """Those of several recordings, one after another."""
    t = np.concatenate([piece.t for piece in pieces])
    return Signals(t, np.vstack([piece.values for piece in pieces]), pieces[0].step)


def on_flow_clock(
    log: Signals, name: str, flow: Flow, recording: int, options: SignalOptions, note: Callable[[str], None]
) -> Signals:
    """`log`, which goes with that `recording` of `flow`, evenly sampled and as far as it is near its frames."""
    frames = flow.recordings[recording]
    start = flow.times[frames.start]
    origin = flow.origins[recording]
    frame_times = flow.times[frames.start : frames.stop] - start + origin
    # The held-out frames take no part, unless they are most of this recording.
    n_fitted = flow.n_fitted - frames.start
    count = min(n_fitted, len(frames)) if n_fitted > len(frames) // 2 else len(frames)
    alignment = align(
        log,
        name,
        frame_times[:count],
        _coefficients(flow, frames[:count]),
        time_unit=flow.time_unit,
        stated=options.clock_offset,
        options=options.log,
        epoch=flow.epochs[recording],
    )
    note(alignment.note)
    even = alignment.applied(evenly_sampled(log))
    near = np.abs(even.t - frame_times.mean()) <= KEPT_REACH * np.ptp(frame_times)
    return replace(even, t=even.t[near] - origin + start, values=even.values[near])


def _coefficients(flow: Flow, frames: range) -> Floats:
    """`(frame, mode)`. Only held-out frames take a pass."""
    if frames.stop <= flow.n_fitted:
        return flow.pod.coefficients[frames.start : frames.stop]
    return flow.snapshots.project(frames, flow.pod.mean, flow.pod.modes)
