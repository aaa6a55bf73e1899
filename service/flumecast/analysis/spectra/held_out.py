"""What training found of each signal, band by band: its coherence with the truth, and the power that it lacks."""

from typing import NamedTuple

import numpy as np

from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.statistics.pairs import variance_rows
from flumecast.analysis.statistics.result import share_of
from flumecast.analysis.statistics.unresolved import UnresolvedTally
from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.tensors import HeldOutSpectra

COHERENT = 0.5  # the least coherence of a band that is believed: half of the truth's power there is explained


class Judged(NamedTuple):
    """`(frequency, signal)`. The coherence is NaN where training measured none, and the density then stays as it is."""

    density: Floats
    coherence: Floats


def judge(signals: Signals, tally: UnresolvedTally, frequency: Floats, resolved: Floats) -> Judged:
    """For the `resolved` spectra of the frames in `tally`, at their speed and with their channels."""
    model = signals.model
    density = np.zeros_like(resolved)
    coherence = np.zeros_like(resolved)
    duration = sum(exposure.duration for exposure in tally.exposures.values())
    for index, exposure in tally.exposures.items():
        stored = model.runtime.conditions[index].held_out_spectra
        if stored is None:
            return Judged(resolved, np.full_like(resolved, np.nan))
        speed = exposure.distance / exposure.duration
        columns, sizes = _stored_columns(signals, stored, index, speed)
        kept = 1 - _lost_share(signals, tally, index)
        bands = speed * stored.band_frequencies

        true = sizes / speed * np.exp(_along(frequency, bands, stored.log_true_density[:, columns]))
        seen = kept * np.exp(_along(frequency, bands, stored.log_resolved_share[:, columns]))
        # Power that is lacking is added. Too much is taken off in proportion, which keeps the sum positive.
        whole = np.where(seen < 1, resolved + true * (1 - seen), resolved / np.maximum(seen, 1))
        is_known = (columns >= 0) & (frequency <= speed * stored.highest_frequency * (1 + 1e-6))[:, None]
        weight = exposure.duration / duration
        density += weight * np.where(is_known, whole, resolved)
        coherence += weight * np.where(is_known, kept * _along(frequency, bands, stored.coherence[:, columns]), np.nan)
    return Judged(density, np.where(np.isnan(resolved), np.nan, coherence))


def coherent_band(frequency: Floats, coherence: Floats, peak: float) -> tuple[float, float]:
    """The unbroken band about the peak, or else about the most coherent frequency. NaN if there is none."""
    is_coherent = coherence >= COHERENT
    if not is_coherent.any():
        return np.nan, np.nan
    within = int(np.abs(frequency - np.nan_to_num(peak)).argmin())
    if not is_coherent[within]:
        within = int(np.nanargmax(coherence))
    breaks = np.cumsum(~is_coherent)
    band = frequency[is_coherent & (breaks == breaks[within])]
    return float(band[0]), float(band[-1])


def _stored_columns(signals: Signals, stored: HeldOutSpectra, index: int, speed: float) -> tuple[Ints, Floats]:
    """For each signal, the stored one that stands for it or -1, and by what its variance is to be multiplied."""
    model = signals.model
    kept = stored.spectrum_points.astype(int)
    places = model.grid.positions()[kept]
    nearest = np.array([np.square(places - place).sum(1).argmin() for place in signals.places], int)
    variance = np.square(model.runtime.fluctuation(index)).reshape(len(model.components), -1)
    growth = np.nan_to_num(share_of(signals.interpolate(variance, index), variance[:, kept[nearest]]))
    columns = []
    sizes = []
    for layer in signals.layers:
        component = model.components.index(layer) if layer in model.components else None
        columns += [-1] * len(nearest) if component is None else list(component * len(kept) + nearest)
        sizes += list(speed**2 * growth[component or 0])
    for name in signals.named:
        output = signals.outputs.get(name)
        column = -1 if output is None else len(model.components) * len(kept) + output
        columns.append(column if column < stored.coherence.shape[1] else -1)  # pairing measures none of the outputs
        sizes.append(1 if output is None else speed ** (2 * (model.outputs[output].speed_power or 0)))
    return np.array(columns), np.array(sizes)


def _lost_share(signals: Signals, tally: UnresolvedTally, index: int) -> Floats:
    """`(signal,)`: of the variance that is resolved with all channels, the share that missing ones took."""
    model = signals.model
    condition = model.runtime.conditions[index]
    assert condition.unresolved
    variances = variance_rows(len(model.components))
    usual = np.square(condition.field.fluctuation).reshape(len(variances), -1)
    usual = signals.interpolate(usual - condition.unresolved.unresolved_stress[variances], index)
    lost = signals.interpolate(tally.lost_to_missing(index)[variances], index)
    shares = dict(zip(model.components, share_of(lost, usual), strict=True))
    of_layers = [shares.get(layer, np.zeros(len(signals.places))) for layer in signals.layers]
    of_outputs = tally.lost_of_outputs(index)
    of_named = [of_outputs[signals.outputs[name]] if name in signals.outputs else 0 for name in signals.named]
    return np.asarray(np.nan_to_num(np.concatenate([*of_layers, of_named]) / tally.exposures[index].energy).clip(0, 1))


def _along(frequency: Floats, bands: Floats, values: Floats) -> Floats:
    """From `(band, signal)` to `(frequency, signal)`. Beyond the outer bands their values hold."""
    return np.column_stack([np.interp(np.log(frequency), np.log(bands), column) for column in values.T.astype(float)])
