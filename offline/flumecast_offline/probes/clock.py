"""The offset between a probe log's clock and the PIV's: the one at which the frames best explain the log.

Not the other way round: a probe upstream foretells the field, which would pull the offset away from the truth.
"""

from dataclasses import replace

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.data.timescale import timescale
from flumecast_offline.probes.signals import Signals

LEAST_OVERLAP = 0.6  # of the most that the two can overlap: a short overlap matches well by chance
FRAMES_A_MODE = 4  # with more modes, the frames would explain anything
FEWEST_OVERLAPPING_FRAMES = 3 * FRAMES_A_MODE
ABOVE_CHANCE = 0.2  # the share of the log that must be explained, beyond what as many random modes would
WEAKEST_DIRECTION = 0.01  # of the strongest mix of the signals: weaker ones are noise, which whitening would raise
WHITENED_SAMPLES = 20_000  # enough to find those mixes

# The coarse search, by cross-correlation at every offset.
COARSE_MODES = 24  # each costs a transform for each signal, and the leading ones hold the large, slow motion
COARSE_SIGNALS = 8  # likewise
COARSE_STEPS_A_PERIOD = 24  # so that no peak falls between two steps
PEAKS = 5  # kept for the fine search, since a periodic flow has one each period
PEAK_REACH = 4  # coarse steps to either side that belong to a peak
FINE_OFFSETS = 33  # tried across a peak: four a coarse step


def find_offset(times: Floats, coefficients: Floats, log: Signals, name: str) -> tuple[float, float]:
    """`offset` such that log time = `times` + `offset`, and the share of the log's variance explained there.

    `coefficients` `(frame, mode)` are the frames', and `log` is evenly sampled.
    """
    standardised = (log.values - np.nanmean(log.values, 0)) / np.nanstd(log.values, 0)
    log = replace(log, values=np.nan_to_num(standardised))
    coefficients = coefficients[:, : max(1, len(times) // FRAMES_A_MODE)].astype(np.float64)
    step = max(log.step, timescale(log.t, log.values).period / COARSE_STEPS_A_PERIOD)

    around = step * np.linspace(-PEAK_REACH, PEAK_REACH, FINE_OFFSETS)
    candidates = [peak + around for peak in _coarse_peaks(times, coefficients, log, step, name)]
    shares = np.array([_explained(times, coefficients, log, offsets).max() for offsets in candidates])
    if shares.max() < ABOVE_CHANCE:
        raise FlumecastError(
            f"At no clock offset do the frames explain more than {max(0, shares.max()):.0%} of {name}. Was it recorded "
            "with this PIV, and are both rates right? If you know the offset, give `clock_offset=`."
        )
    offsets = candidates[shares.argmax()]
    sharper = _explained(times, coefficients, _whitened(log), offsets)
    return float(offsets[sharper.argmax()]), float(shares.max())


def _whitened(log: Signals) -> Signals:
    """What the signals share is large and slow. Their differences are fine and quick, and fix the offset sharply."""
    _, sizes, directions = np.linalg.svd(log.values[:: 1 + len(log.t) // WHITENED_SAMPLES], full_matrices=False)
    return replace(log, values=log.values @ directions[sizes > WEAKEST_DIRECTION * sizes[0]].T)


def _explained(times: Floats, coefficients: Floats, log: Signals, offsets: Floats) -> Floats:
    """At each offset, the mean share of the signals' variance that the frames explain beyond chance."""
    inside = (times + offsets.min() >= log.t[0]) & (times + offsets.max() <= log.t[-1])
    n_inside = max(1, inside.sum())
    histories = np.linalg.qr(coefficients[inside] - coefficients[inside].sum(0) / n_inside)[0]
    chance = min(0.99, histories.shape[1] / n_inside)
    shares = []
    for offset in offsets:
        readings = log.at(times[inside] + offset)
        readings -= readings.mean(0)
        shares.append(np.mean(np.square(histories.T @ readings).sum(0) / np.maximum(np.square(readings).sum(0), 1e-12)))
    return np.asarray((np.array(shares) - chance) / (1 - chance))


def _coarse_peaks(times: Floats, coefficients: Floats, log: Signals, step: float, name: str) -> list[float]:
    """The best few offsets, over all at which the two recordings mostly overlap."""
    log_times = np.arange(log.t[0], log.t[-1], step)
    slots = np.round((times - times[0]) / step).astype(int)
    size = 1 << int(len(log_times) + slots[-1]).bit_length()

    def frame_spectra(columns: Floats) -> Floats:
        return np.conj([np.fft.rfft(np.bincount(slots, column, size)) for column in columns.T])

    def correlate(spectra: Floats, signal: Floats) -> Floats:
        return np.fft.irfft(spectra * np.fft.rfft(signal, size), size)

    overlap = correlate(frame_spectra(np.ones((len(slots), 1)))[0], np.ones(len(log_times)))
    if overlap.max() < FEWEST_OVERLAPPING_FRAMES:
        raise FlumecastError(f"{name} lasts {np.ptp(log.t):g}, which spans too few PIV frames. Are both rates right?")
    leading = coefficients[:, :COARSE_MODES]
    spectra = frame_spectra(np.linalg.qr(leading - leading.mean(0))[0])
    signals = np.linalg.svd(log.at(log_times), full_matrices=False)[0][:, :COARSE_SIGNALS]
    match = sum(np.square(correlate(spectra, signal)).sum(0) for signal in signals.T)
    match = np.where(overlap >= LEAST_OVERLAP * overlap.max(), match / np.maximum(overlap, 1), 0)

    peaks = []
    for _ in range(PEAKS):
        shift = int(match.argmax())
        if match[shift] > 0:
            signed_shift = shift if shift < len(log_times) else shift - size
            peaks.append(float(log_times[0] - times[0] + step * signed_shift))
        match[np.arange(shift - PEAK_REACH, shift + PEAK_REACH + 1) % size] = 0
    return peaks
