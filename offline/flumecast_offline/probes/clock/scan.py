"""Likely clocks, found roughly by cross-correlation at every offset."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from flumecast.arrays import Floats
from flumecast_offline.probes.clock.pairing import FEWEST_FRAMES, Clock, Pairing
from flumecast_offline.probes.clock.trace import standardised

LEAST_OVERLAP = 0.4  # of the most that the two can overlap: a short overlap matches well by chance
MODES = 20  # each costs a transform for each signal, and the leading ones hold the large, slow motion
FRAMES_A_MODE = 8  # fewer modes for few frames, or chance would drown the peak
SIGNALS = 6  # the strongest mixes of the log's
STEPS_A_PERIOD = 16  # so that no peak falls between two steps
PEAK_REACH = 4  # steps to either side that belong to a peak
LONGEST_STRETCH = 1.04  # of the frames' span by any drift
QUIETEST = 1e-3  # of a signal's usual variance: where the rig was off, there is nothing to explain


class Scan:
    """The log's transforms, for any number of searches among the frames of `pairing`."""

    def __init__(self, pairing: Pairing) -> None:
        trace = pairing.trace
        self.step = max(trace.step, trace.period / STEPS_A_PERIOD)
        self._t, values, present = trace.coarse(self.step)
        n_slots = int(LONGEST_STRETCH * pairing.span / self.step) + 2
        self._size = fft.next_fast_len(len(self._t) + n_slots, real=True)

        # Changes slower than the whole recording, as when the rig starts, say nothing of the frames.
        values = (values - uniform_filter1d(values, n_slots, axis=0)) * present[:, None]
        mixes = np.linalg.svd(standardised(values), full_matrices=False)
        signals = mixes.U[:, QUIETEST * mixes.S[0] < mixes.S][:, :SIGNALS].T * np.sqrt(len(values))
        self._present = self._spectra(present.astype(float))
        self._signals = self._spectra(signals)
        self._squares = self._spectra(np.square(signals))

    def peaks(self, frames: Pairing, drift: float, count: int) -> list[tuple[float, Clock]]:
        """The best `count` clocks of that `drift` with their heights, among those by which the two overlap well."""
        slots = np.rint((frames.times - frames.times[0]) * (1 + drift) / self.step).astype(int)
        leading = frames.coefficients[:, : min(MODES, len(frames) // FRAMES_A_MODE)]
        histories = np.linalg.qr(leading - leading.mean(0))[0]
        modes = self._spectra(np.array([np.bincount(slots, history) for history in histories.T])).conj()
        marks = self._spectra(np.bincount(slots).astype(float)).conj()

        overlap = self._correlation(marks, self._present).round()
        heights = np.zeros(self._size)
        for signal, squares in zip(self._signals, self._squares, strict=True):
            energy = np.maximum(self._correlation(marks, squares), QUIETEST * len(frames))
            heights += np.square(self._correlation(modes, signal)).sum(0) / energy
        heights[overlap < max(FEWEST_FRAMES, LEAST_OVERLAP * float(overlap.max()))] = 0

        peaks: list[tuple[float, Clock]] = []
        while len(peaks) < count and heights.any():
            shift = int(heights.argmax())
            start = self._t[0] + self.step * (shift if shift < len(self._t) else shift - self._size)
            clock = Clock(float(start - frames.times[0]), drift, float(frames.times[0]))
            peaks.append((float(heights[shift]), clock))
            heights[np.arange(shift - PEAK_REACH, shift + PEAK_REACH + 1) % self._size] = 0
        return peaks

    def _spectra(self, series: Floats) -> Floats:
        spectra: Floats = fft.rfft(series.astype(np.float32), self._size)
        return spectra

    def _correlation(self, frames: Floats, log: Floats) -> Floats:
        correlation: Floats = fft.irfft(frames * log, self._size)
        return correlation
