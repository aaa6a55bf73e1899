"""Puts a probe log on the clock of the frames that it was recorded with, for training and for evaluation."""

from dataclasses import replace

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.labels import SECONDS_IN
from flumecast.model.samples.times import usual_step
from flumecast_offline.data.timescale import frame_timescale
from flumecast_offline.probes.clock.decision import Claim, Decision, source_of
from flumecast_offline.probes.clock.outcome import Alignment, Wording
from flumecast_offline.probes.clock.pairing import FEWEST_FRAMES, Clock, Pairing
from flumecast_offline.probes.clock.search import find_clock
from flumecast_offline.probes.clock.trace import Trace
from flumecast_offline.probes.signals import Signals

LONGEST_HOLE = 10  # of a column's own steps; a longer one is not interpolated
RESOLVING_FRAMES = 4  # in a period of the log's; fewer may show an alias of the flow's period
DAY = 86_400  # seconds


def align(
    log: Signals,
    name: str,
    times: Floats,
    coefficients: Floats,
    *,
    time_unit: str | None,
    stated: float | None,
    options: LogOptions,
    epoch: float | None = None,
    is_for_scoring: bool = False,
) -> Alignment:
    """The clock of `log` beside that of some frames, or a refusal if the data contradicts it or cannot decide it.

    >>> alignment = align(log, "taps.csv", times, coefficients, time_unit="s", stated=None, options=LogOptions())
    >>> print(alignment.note)
    >>> on_frame_clock = alignment.applied(log)

    Args:
        log: on its own clock, evenly sampled or not. Its known inputs take no part, since the flow lags them.
        name: of the log, for messages.
        times: `(frame,)`, as the recording has them.
        coefficients: `(frame, mode)`, with the strongest modes first.
        time_unit: of all times.
        stated: log time less frame time at the first frame, if the user gave it.
        options: those that the log was read with.
        epoch: for dated frames, their time zero in seconds since 1970.
        is_for_scoring: accept a lateness of doubtful cause, and a loose estimate. They can only worsen a score,
            where in training they would shift every field unseen.
    """
    start = float(times[0])
    origin = _shared_origin(log, start + (stated or 0), epoch, SECONDS_IN.get(time_unit or "s", 1))
    unstated = Claim.COUNTED if options.log_rate or options.start_together else Claim.STAMPED
    claim = unstated if stated is None else Claim.GIVEN
    clock = Clock(origin + (stated or 0), pivot=start)
    wording = Wording(name, "frames" if time_unit is None else time_unit, log.step, origin)

    if len(log.known) == log.values.shape[1]:
        return _of_inputs(log, times, clock, claim, wording)
    pairing = _paired(log.sensed, times, coefficients)
    is_checkable = pairing is not None and pairing.covered(clock) is not None
    if pairing and (found := find_clock(pairing, clock if is_checkable else None)):
        period = _flow_period(times, coefficients, pairing.trace)
        decision = Decision(pairing, found, replace(wording, period=period), start, period, is_for_scoring)
        if is_checkable:
            return decision.checked(clock.offset, claim)
        if stated is None:
            return decision.estimated()
        if found.is_unique:
            raise FlumecastError(decision.contradicted(clock))
    return _unchecked(log, times, clock, claim, wording)


def _shared_origin(log: Signals, start: float, epoch: float | None, seconds_a_unit: float) -> float:
    """What a shared clock reads in the log at the frames' time zero. A log may have dates, times of day or neither."""
    if epoch is None:
        return 0.0
    midnight = (epoch + start * seconds_a_unit) // DAY * DAY
    origins = (0.0, epoch / seconds_a_unit, (epoch - midnight) / seconds_a_unit)
    return min(origins, key=lambda origin: max(log.t[0] - origin - start, origin + start - log.t[-1], 0))


def _paired(log: Signals, times: Floats, coefficients: Floats) -> Pairing | None:
    """None if there is too little to compare."""
    if min(len(times), len(log.t)) < FEWEST_FRAMES or not varies(coefficients).any():
        return None
    even = evenly_sampled(log)
    varying = varies(even.values)
    if not varying.any():
        return None
    return Pairing.of(times, coefficients, Trace(replace(even, values=even.values[:, varying]), times))


def _flow_period(times: Floats, coefficients: Floats, trace: Trace) -> float:
    """The frames' own if they resolve the flow, since a log's depends on where its probes are."""
    scale = frame_timescale(times, coefficients, usual_step(times))
    is_resolved = scale.resolved and RESOLVING_FRAMES * scale.step <= trace.period <= scale.burst
    return scale.period if is_resolved else trace.period


def _overlaps(log: Signals, due: Floats) -> bool:
    return bool(((due >= log.t[0] - log.step) & (due <= log.t[-1] + log.step)).any())


def _of_inputs(log: Signals, times: Floats, clock: Clock, claim: Claim, wording: Wording) -> Alignment:
    """Nobody knows how long the flow takes to answer, so the clock must be stated."""
    if claim is Claim.COUNTED or not _overlaps(log, clock.log_times(times)):
        raise FlumecastError(
            f"{wording.name} does not share the frames' clock, and inputs alone cannot show the offset. "
            "Give `clock_offset=`, which is log time less PIV time: 0 for a shared trigger."
        )
    return Alignment(clock, wording, f"{source_of(claim)}. Inputs alone cannot check that.")


def _unchecked(log: Signals, times: Floats, clock: Clock, claim: Claim, wording: Wording) -> Alignment:
    """A stated clock that the data is too little to judge."""
    due = clock.log_times(times)
    if _overlaps(log, due) and claim is not Claim.COUNTED:
        return Alignment(clock, wording, f"{source_of(claim)}. There is too little data to check that.")
    if claim is Claim.GIVEN:
        raise FlumecastError(
            f"With {wording.option(clock.offset)}, {wording.name} does not overlap its PIV frames: it runs from "
            f"{wording.number(log.t[0])} to {wording.time(log.t[-1])}, and they would from {wording.number(due[0])} to "
            f"{wording.time(due[-1])}. The offset is log time less PIV time."
        )
    if not varies(log.values).any():
        raise FlumecastError(f"No channel of {wording.name} varies, so it cannot be aligned with the frames.")
    length = wording.time(float(np.ptp(log.t)))
    raise FlumecastError(
        f"{wording.name} lasts {length}, which spans too few PIV frames to find its clock offset: "
        f"that takes {FEWEST_FRAMES}. Are both rates right? If so, give `clock_offset=`."
    )


def varies(values: Floats) -> Bools:
    """Which columns of `values` `(sample, column)` hold two different numbers."""
    return np.asarray(np.fmax.reduce(values) > np.fmin.reduce(values))


def evenly_sampled(log: Signals) -> Signals:
    """At every `log.step` from its start; NaN in long holes."""
    steps = (log.t[-1] - log.t[0]) / log.step
    t = log.t[0] + log.step * np.arange(int(steps + 1.01))  # rounding must not cost the last sample
    return replace(log, t=t, values=np.column_stack([_resampled(log.t, column, t) for column in log.values.T]))


def _resampled(t: Floats, column: Floats, wanted: Floats) -> Floats:
    present = np.isfinite(column)
    t = t[present]
    if len(t) < 2:
        return np.full(len(wanted), np.nan)
    hole = np.diff(t).take(t.searchsorted(wanted) - 1, mode="clip")
    return np.where(hole <= LONGEST_HOLE * usual_step(t), np.interp(wanted, t, column[present]), np.nan)
