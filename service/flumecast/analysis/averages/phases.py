"""Where in its cycle each frame is: by the leading pair of modes, by a signal, or by a marker that recurs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from flumecast.analysis.averages.leading_pair import leading_pair
from flumecast.analysis.markers import named
from flumecast.analysis.sequence.selection import Census, Selection
from flumecast.analysis.sequence.signals import AT, Signals, named_units
from flumecast.analysis.sequence.source import Frames
from flumecast.analysis.sequence.trace import Trace
from flumecast.analysis.spectra.spectrum import frequency_unit
from flumecast.analysis.spectra.welch import power_spectrum, usual_step
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError, listing

MODES = "modes"
LEAST_COVER = 0.85  # of the period on either side of a frame must have samples, or its phase would be biased
LEAST_SWING = 0.1  # of a signal's r.m.s.; with less it is at rest, and has no phase
LONGEST_CYCLE = 1.75  # times the median time between markers; a longer one is a pause, or lacks its marker
SAMPLES_A_CYCLE = (3, 2**17)  # the fewest that give a phase, and the most that are held in memory


class Phasing(NamedTuple):
    """`turns` gives each frame's phase as a share of a cycle, or NaN if it has none."""

    turns: Callable[[Frames], Floats]
    description: str


def is_marker(selection: Selection, on: str) -> bool:
    """Whether `on` names a marker. The modes and the model's own names come first, and any other name is refused."""
    known = [MODES, *named_units(selection.model)]
    if on in known:
        return False
    markers = dict.fromkeys(marker.name for marker in selection.source.markers())
    if on not in markers and AT not in on:
        offered = listing([*markers, *known])
        raise FlumecastError(f"There is nothing named {on[:100]!r} to average on. Give {offered}, or a probe as v@x,y.")
    return on in markers


@contextmanager
def phasing(selection: Selection, on: str, frequency: float | None = None) -> Iterator[Phasing]:
    """`frequency` is that of a signal's cycle; by default the peak of its spectrum."""
    by_marker = is_marker(selection, on)
    if frequency and (by_marker or on == MODES):
        raise FlumecastError("`frequency=` goes with the phase of a probe, an input or an output.")
    if by_marker:
        yield _by_marker(selection, on)
    elif on == MODES:
        pair = leading_pair(selection)
        yield Phasing(lambda frames: np.angle(pair.position(frames.estimates)) / (2 * np.pi), pair.describe())
    else:
        with Trace(1) as trace:
            yield _by_signal(selection, on, frequency, trace)


def _by_marker(selection: Selection, name: str) -> Phasing:
    starts = np.unique([marker.start for marker in named(name, selection.source.markers())])
    if len(starts) < 2:
        raise FlumecastError(f"A cycle runs from one marker {name!r} to the next, and there is only one.")
    cycles = np.diff(starts)
    cycles = np.append(np.where(cycles > LONGEST_CYCLE * np.median(cycles), np.nan, cycles), np.nan)
    lead = selection.model.manifest.lead

    def turns(frames: Frames) -> Floats:
        latest = starts.searchsorted(frames.t + lead, "right") - 1  # before the first, the final NaN
        return np.asarray((frames.t + lead - starts[latest]) / cycles[latest])

    return Phasing(turns, f"the marker {name}, at which it is 0")


def _by_signal(selection: Selection, name: str, frequency: float | None, trace: Trace) -> Phasing:
    model = selection.model
    signals = Signals.one(model, name)
    sums = np.zeros(3)
    for frames, durations in selection.trusted(Census(selection)):
        values = signals.read(frames)
        known = np.isfinite(values[:, 0])
        trace.append(frames.t[known], durations[known], values[known])
        sums += durations[known] @ values[known].astype(float) ** [0, 1, 2]
    if not len(trace):
        raise FlumecastError(f"{name} has no trusted value in that interval.")
    mean, mean_square = sums[1:] / sums[0]
    rms = np.sqrt(max(mean_square - mean**2, 0))
    if rms <= np.finfo(np.float32).eps * abs(mean):
        raise FlumecastError(f"{name} does not vary in that interval, so it has no phase.")
    frequency = frequency or float(power_spectrum(trace).peaks()[0])
    if np.isnan(frequency):
        raise FlumecastError(f"The spectrum of {name} has no peak. Give its cycle's `frequency=`.")
    highest, lowest = 1 / (usual_step(trace) * np.array(SAMPLES_A_CYCLE))
    if not lowest <= frequency <= highest:
        raise FlumecastError(f"The cycle's frequency is {frequency:.4g}; it may be {lowest:.4g} to {highest:.4g}.")
    # A forecast's field is of a later time than its sample.
    lead = model.manifest.lead if name in signals.named and name not in signals.outputs else 0
    demodulate = partial(_demodulated, trace, frequency, mean, LEAST_SWING * rms)
    about = f"{frequency:.4g} {frequency_unit(model)}".strip()
    return Phasing(lambda frames: demodulate(frames.t + lead), f"{name} at about {about}, whose crest is at 0")


def _demodulated(trace: Trace, frequency: float, mean: float, least_swing: float, t: Floats) -> Floats:
    """The phase of the signal's part near `frequency`, from the period on either side of each time.

    Two averages over one period, one after the other, take out the mean and every harmonic.
    """
    period = 1 / frequency
    rows = trace.around(t[0] - period, t[-1] + period)
    times = rows["t"] - t[0]
    durations = rows["duration"]
    starts = times - np.minimum(durations, np.diff(times, prepend=-np.inf)) / 2
    ends = times + np.minimum(durations, np.diff(times, append=np.inf)) / 2
    edges = np.column_stack((starts, ends)).ravel()

    def averaged(values: Floats, at: Floats) -> Floats:
        areas = values * (ends - starts)
        integral = np.column_stack((areas.cumsum() - areas, areas.cumsum())).ravel()
        return np.asarray(np.interp(at + period / 2, edges, integral) - np.interp(at - period / 2, edges, integral))

    def smoothed(values: Floats) -> Floats:
        return averaged(averaged(values, times), t - t[0]) / period**2

    wave = smoothed((rows["values"][:, 0] - mean) * np.exp(-2j * np.pi * frequency * times))
    has_phase = (smoothed(np.ones(len(times))) >= LEAST_COVER**2) & (2 * np.abs(wave) >= least_swing)
    return np.where(has_phase, frequency * (t - t[0]) + np.angle(wave) / (2 * np.pi), np.nan)
