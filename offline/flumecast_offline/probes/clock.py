"""The offset between a probe log's clock and the PIV's: the one at which the frames best explain the log.

Not the other way round: a probe upstream foretells the field, which would pull the offset away from the truth.
"""

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.data.timescale import timescale
from flumecast_offline.probes.signals import Signals

LEAST_OVERLAP = 0.6
FRAMES_A_MODE, COARSE_MODES, COARSE_SIGNALS, COARSE_STEPS_A_PERIOD, PEAKS = 4, 24, 8, 24, 5
ABOVE_CHANCE, WEAKEST_DIRECTION = 0.2, 0.01


def find_offset(times: Floats, coefficients: Floats, log: Signals, name: str) -> tuple[float, float]:
    """`offset` such that log time = `times` + `offset`, and the share of the log's variance explained there."""
    values = (log.values - np.nanmean(log.values, 0)) / np.nanstd(log.values, 0)
    log = Signals(log.t, np.nan_to_num(values), log.step, 0)
    coefficients = coefficients[:, : max(1, len(times) // FRAMES_A_MODE)].astype(np.float64)
    step = max(log.step, timescale(log.t, log.values).period / COARSE_STEPS_A_PERIOD)

    def explained(log: Signals, offsets: Floats) -> Floats:
        inside = (times + offsets.min() >= log.t[0]) & (times + offsets.max() <= log.t[-1])
        modes = np.linalg.qr(coefficients[inside] - coefficients[inside].sum(0) / max(1, inside.sum()))[0]
        chance = min(0.99, modes.shape[1] / max(1, inside.sum()))
        shares = []
        for offset in offsets:
            seen = log.at(times[inside] + offset, np.zeros(1))
            seen -= seen.mean(0)
            shares.append(np.mean(np.square(modes.T @ seen).sum(0) / np.maximum(np.square(seen).sum(0), 1e-12)))
        return np.asarray((np.array(shares) - chance) / (1 - chance))

    trials = [peak + step * np.linspace(-4, 4, 33) for peak in _coarse_peaks(times, coefficients, log, step, name)]
    shares = np.array([explained(log, offsets).max() for offsets in trials])
    if shares.max() < ABOVE_CHANCE:
        raise FlumecastError(
            f"At no clock offset do the frames explain more than {max(0, shares.max()):.0%} of {name}. Was it recorded "
            "with this PIV, and are both rates right? If you know the offset, give --clock-offset."
        )
    # What the signals share is large and slow. Their differences are fine and quick, and fix the offset more sharply.
    _, sizes, directions = np.linalg.svd(log.values[:: 1 + len(log.t) // 20_000], full_matrices=False)
    whitened = Signals(log.t, log.values @ directions[sizes > WEAKEST_DIRECTION * sizes[0]].T, log.step, 0)
    offsets = trials[shares.argmax()]
    return float(offsets[explained(whitened, offsets).argmax()]), float(shares.max())


def _coarse_peaks(times: Floats, coefficients: Floats, log: Signals, step: float, name: str) -> list[float]:
    """The best few offsets by cross-correlation, over all at which the two recordings mostly overlap."""
    grid = np.arange(log.t[0], log.t[-1], step)
    slots = np.round((times - times[0]) / step).astype(int)
    size = 1 << int(len(grid) + slots[-1]).bit_length()

    def spectrum(columns: Floats) -> Floats:
        return np.conj([np.fft.rfft(np.bincount(slots, column, size)) for column in columns.T])

    overlap = np.fft.irfft(spectrum(np.ones((len(slots), 1)))[0] * np.fft.rfft(np.ones(len(grid)), size), size)
    if overlap.max() < 3 * FRAMES_A_MODE:
        raise FlumecastError(f"{name} lasts {np.ptp(log.t):g}, which spans too few PIV frames. Are both rates right?")
    modes = spectrum(np.linalg.qr(coefficients[:, :COARSE_MODES] - coefficients[:, :COARSE_MODES].mean(0))[0])
    signals = np.linalg.svd(log.at(grid, np.zeros(1)), full_matrices=False)[0][:, :COARSE_SIGNALS]
    match = sum(np.square(np.fft.irfft(modes * np.fft.rfft(signal, size), size)).sum(0) for signal in signals.T)
    match = np.where(overlap >= LEAST_OVERLAP * overlap.max(), match / np.maximum(overlap, 1), 0)
    peaks = []
    for _ in range(PEAKS):
        shift = int(match.argmax())
        if match[shift] > 0:
            peaks.append(float(grid[0] - times[0] + step * (shift if shift < len(grid) else shift - size)))
        match[np.arange(shift - 4, shift + 5) % size] = 0
    return peaks
