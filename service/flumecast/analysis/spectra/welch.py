"""Welch's average of windowed segments, over a trace that may be unevenly sampled and have gaps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flumecast.analysis.markers import Span
from flumecast.analysis.sequence.trace import Trace
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError

LONGEST_HOLE = 4.5  # steps between two samples that are joined by a line; a longer gap ends the stretch
SHORTEST_SEGMENT = 16  # samples
LONGEST_SEGMENT = 2**16
MOST_VALUES = 2**20  # in a segment of all signals
FEWEST_SEGMENTS = 6  # by default, which gives each density to about 40%
SEGMENT_BY_ROOT = 32  # times the root of the samples at most, so that a long run gains in both detail and precision
MOST_MISSING = 0.1  # of a channel's values in a segment, which are filled in
OVERLAP_CORRELATION = 1 / 36  # of the powers of two Hann segments that overlap by half
BINS_AN_OCTAVE = 8  # of the durations, among which the usual one is sought
SLACK = 1e-3  # steps: times are rounded


@dataclass(frozen=True)
class PowerSpectrum:
    """One-sided, so that its sum times the frequencies' spacing is the variance."""

    frequency: Floats  # (frequency,), without zero
    density: Floats  # (frequency, signal)
    segments: int

    @property
    def freedom(self) -> float:
        """The degrees of freedom of each value's chi-square distribution."""
        return 2 * self.segments / (1 + 2 * OVERLAP_CORRELATION * (1 - 1 / self.segments))

    def peaks(self) -> Floats:
        """`(signal,)`: the highest peak's frequency, between the lines by a parabola. NaN if there is none.

        The lowest line is no peak: a drift puts its power there.
        """
        logs = np.log(np.nan_to_num(self.density) + np.finfo(float).tiny)
        is_peak = (logs[1:-1] > logs[:-2]) & (logs[1:-1] >= logs[2:])
        top = np.where(is_peak, logs[1:-1], -np.inf).argmax(0)
        below, middle, above = (logs[top + offset, np.arange(len(top))] for offset in range(3))
        shift = (above - below) / 2 / np.maximum(2 * middle - below - above, np.finfo(float).eps)
        return np.where(is_peak.any(0), (top + 2 + shift) * self.frequency[0], np.nan)


def transform(segment: Floats, step: float) -> NDArray[np.complex128]:
    """Of `(sample, ...)` less its mean, under a Hann window, without frequency zero. Its square is a density."""
    window = np.hanning(len(segment) + 1)[:-1]
    window = (window * np.sqrt(2 * step / (window @ window))).astype(segment.dtype)
    lines = np.fft.rfft(((segment - segment.mean(0)).T * window).T, axis=0)[1:]
    lines[-1] /= np.sqrt(2)  # the highest frequency has no mirror image
    return lines


def power_spectrum(trace: Trace, resolution: float | None = None) -> PowerSpectrum:
    """`resolution` is the wanted spacing of the frequencies."""
    if len(trace) < SHORTEST_SEGMENT:
        raise FlumecastError(f"A spectrum needs {SHORTEST_SEGMENT} trusted frames; the interval has {len(trace)}.")
    step = usual_step(trace)
    length = _segment_length(trace, step, resolution)
    total = np.zeros((length // 2, trace.n_signals))
    counts = np.zeros(trace.n_signals)
    segments = 0
    for stretch in _stretches(trace, step):
        for number in range(_segments_in(stretch, step, length)):
            values = _resampled(trace, stretch[0] + step * (number * length // 2 + np.arange(length)))
            is_whole = np.isfinite(values).all(0)
            total[:, is_whole] += np.abs(transform(values[:, is_whole], step)) ** 2
            counts += is_whole
            segments += 1
    if not segments:
        remedy = "Ask for a coarser `resolution=`." if resolution else "The run has too many gaps or faults."
        raise FlumecastError(f"The interval has no stretch of {length} trusted frames without a gap. {remedy}")
    frequency = np.fft.rfftfreq(length, step)[1:]
    return PowerSpectrum(frequency, total / np.where(counts > 0, counts, np.nan), segments)


def usual_step(trace: Trace) -> float:
    """The spacing at which the middle half of the time was sampled, averaged over the rounding of times."""
    time: Counter[int] = Counter()
    count: Counter[int] = Counter()
    for rows in trace.chunks():
        bins = np.floor(BINS_AN_OCTAVE * np.log2(rows["duration"])).astype(int)
        for each in np.unique(bins).tolist():
            time[each] += rows["duration"][bins == each].sum()
            count[each] += (bins == each).sum()
    ordered = sorted(time)
    median = ordered[np.searchsorted(np.cumsum([time[each] for each in ordered]), time.total() / 2)]
    near = [each for each in ordered if abs(each - median) < BINS_AN_OCTAVE / 2]
    return float(sum(time[each] for each in near) / sum(count[each] for each in near))


def _segment_length(trace: Trace, step: float, resolution: float | None) -> int:
    longest = max(SHORTEST_SEGMENT, min(LONGEST_SEGMENT, MOST_VALUES // trace.n_signals // 2 * 2))
    if resolution:
        if not 1 / (longest * step) <= resolution * (1 + SLACK) <= (1 + 2 * SLACK) / (SHORTEST_SEGMENT * step):
            allowed = f"{1 / (longest * step):.4g} to {1 / (SHORTEST_SEGMENT * step):.4g}"
            raise FlumecastError(f"`resolution=` is {resolution:g}; for these signals it may be {allowed}.")
        return 2 * round(1 / (resolution * step) / 2)
    longest = min(longest, int(SEGMENT_BY_ROOT * len(trace) ** 0.5))
    lengths = [factor << power for power in range(longest.bit_length()) for factor in (2, 3)]
    lengths = [each for each in lengths if SHORTEST_SEGMENT <= each <= longest]
    counts = np.zeros(len(lengths), int)
    for stretch in _stretches(trace, step):
        counts += [_segments_in(stretch, step, length) for length in lengths]
    return max(
        (each for each, count in zip(lengths, counts, strict=True) if count >= FEWEST_SEGMENTS), default=lengths[0]
    )


def _stretches(trace: Trace, step: float) -> Iterator[Span]:
    """The spans without a gap."""
    start = latest = float(trace.around(-np.inf, -np.inf)["t"][0])
    for rows in trace.chunks():
        t = np.append(latest, rows["t"])
        for before in np.flatnonzero(np.diff(t) > LONGEST_HOLE * step):
            yield start, float(t[before])
            start = float(t[before + 1])
        latest = float(t[-1])
    yield start, latest


def _segments_in(stretch: Span, step: float, length: int) -> int:
    n_samples = int((stretch[1] - stretch[0]) / step + SLACK) + 1
    return max(0, n_samples // (length // 2) - 1)


def _resampled(trace: Trace, t: Floats) -> Floats:
    """`(sample, signal)`. A signal that lacks too many values is NaN."""
    rows = trace.around(t[0], t[-1])
    values = np.full((len(t), trace.n_signals), np.nan)
    for signal, column in enumerate(rows["values"].T):
        known = np.isfinite(column)
        if known.mean() >= 1 - MOST_MISSING:
            values[:, signal] = np.interp(t, rows["t"][known], column[known])
    return values
