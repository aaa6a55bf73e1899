"""Band by band: the truth's power, the share of it that the estimates have, and their coherence with it."""

import numpy as np

from flumecast.analysis.spectra.welch import SHORTEST_SEGMENT, transform
from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.tensors import HeldOutSpectra
from flumecast_offline.fitting.unresolved.unseen import Unseen
from flumecast_offline.methods.fit import spread_rows

LONGEST_SEGMENT = 512  # frames
MOST_FRAMES = 4096  # in all segments, which overlap by half
WANTED_SEGMENTS = 6  # longer ones would reach lower frequencies, but know them too poorly
FEWEST_SEGMENTS = 3  # one alone is always coherent
MOST_POINTS = 8192  # of a larger field; any other point takes the bands of the nearest of these
BANDS_AN_OCTAVE = 2
LINES_INDEPENDENT = 1.9  # a Hann window blurs each line over about so many
LEAST_POWER = 1e-30  # keeps the logarithm finite where nothing moves
EVEN = 0.5  # steps by which the time between two frames may be off


def held_out_spectra(unseen: Unseen) -> HeldOutSpectra | None:
    """Of each component at many points, and then of each output. None unless enough frames follow each other."""
    flow = unseen.flow
    frames = unseen.frames
    held_out = unseen.held_out
    of_outputs = _segment_length(unseen, held_out.frames, FEWEST_SEGMENTS) if held_out and flow.outputs else 0
    length = _segment_length(unseen, frames, WANTED_SEGMENTS) or _segment_length(unseen, frames, FEWEST_SEGMENTS)
    length = min(length, of_outputs or length)
    if not (length and flow.timescale.resolved):
        return None
    fluid = np.flatnonzero(flow.snapshots.fluid[: flow.geometry.n_points])
    points = np.sort(np.random.default_rng(0).permutation(fluid)[:MOST_POINTS])
    cells = (points + np.arange(0, flow.geometry.size, flow.geometry.n_points)[:, None]).ravel()
    modes = unseen.basis.modes[:, cells]
    coefficients = unseen.coefficients
    parts = [_Bands(length, flow.timescale.step)]
    for start in _segment_starts(unseen, frames, length):
        truth = flow.snapshots.columns(range(frames[start], frames[start] + length), cells)
        parts[0].add(truth, coefficients[start : start + length] @ modes)
    if of_outputs and held_out and flow.outputs:
        parts.append(_Bands(length, flow.timescale.step))
        for start in _segment_starts(unseen, held_out.frames, length):
            rows = slice(start, start + length)
            truth = flow.outputs.values[held_out.frames[rows]]
            parts[1].add(truth, held_out.estimates.outputs[rows, : truth.shape[1]])
    log_density, log_share, coherence = np.concatenate([part.figures() for part in parts], -1).astype(np.float16)
    return HeldOutSpectra(
        band_frequencies=parts[0].frequencies,
        highest_frequency=np.array(0.5 / flow.timescale.step),
        spectrum_points=points.astype(float),
        log_true_density=log_density,
        log_resolved_share=log_share,
        coherence=coherence,
    )


def _segment_length(unseen: Unseen, frames: Ints, segments: int) -> int:
    """The longest of which there are so many, or 0."""
    length = LONGEST_SEGMENT
    while length >= SHORTEST_SEGMENT and len(_segment_starts(unseen, frames, length)) < segments:
        length //= 2
    return length if length >= SHORTEST_SEGMENT else 0


def _segment_starts(unseen: Unseen, frames: Ints, length: int) -> Ints:
    """Rows of `frames` at which so many follow each other evenly."""
    steps = np.diff(unseen.flow.times[frames]) / unseen.flow.timescale.step
    breaks = 1 + np.flatnonzero((np.diff(frames) != 1) | (np.abs(steps - 1) > EVEN))
    stretches = zip([0, *breaks], [*breaks, len(frames)], strict=True)
    starts = np.concatenate([np.arange(first, stop - length + 1, length // 2) for first, stop in stretches])
    return starts[spread_rows(len(starts), MOST_FRAMES // length)] if len(starts) else starts


class _Bands:
    """Sums over segments, `(line, signal)`, which are gathered into bands at the end."""

    def __init__(self, length: int, step: float) -> None:
        self._step = step
        lines = np.arange(1, length // 2 + 1)
        self._starts = np.unique(np.floor(BANDS_AN_OCTAVE * np.log2(lines[:-1])), return_index=True)[1]
        self._widths = np.diff(self._starts, append=len(lines))
        self.frequencies = np.exp(self._by_band(np.log(lines[:, None] / (length * step))))[:, 0]
        self._sums: list[Floats | float] = [0.0] * 4

    def add(self, truth: Floats, estimate: Floats) -> None:
        """One segment, both `(frame, signal)`. A signal with a hole in it is left out."""
        is_whole = np.isfinite(truth).all(0)
        true, estimated = (transform(np.where(is_whole, each, 0), self._step) for each in (truth, estimate))
        # Only what is in phase counts: an estimate that comes late is not coherent with the present.
        more = np.abs(true) ** 2, np.abs(estimated) ** 2, (true * estimated.conj()).real, is_whole[None]
        self._sums = [total + part for total, part in zip(self._sums, more, strict=True)]

    def figures(self) -> Floats:
        """`(3, band, signal)`: the logarithms of the true density and of the resolved share, and the coherence."""
        true, estimated, crossed, segments = (np.asarray(total, float) for total in self._sums)
        segments = np.maximum(segments, 1)
        true, estimated, crossed = (
            self._by_band(each) for each in (true + LEAST_POWER, estimated + LEAST_POWER, crossed)
        )
        coherence = np.maximum(crossed, 0) ** 2 / (true * estimated)
        averaged = np.maximum(segments * np.maximum(self._widths / LINES_INDEPENDENT, 1)[:, None], 2)
        by_chance = 1 / (2 * averaged)
        return np.array(
            [np.log(true / segments), np.log(estimated / true), np.maximum(coherence - by_chance, 0) / (1 - by_chance)]
        )

    def _by_band(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self._starts) / self._widths[:, None])
