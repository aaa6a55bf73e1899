"""Proposes each probe's offset, gain and rotation by matching a short recording's statistics to the PIV's."""

from collections.abc import Callable

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.bundle.tensors import InputStatistics
from flumecast.model.inference.trail import read_at
from flumecast.model.trust.calibration import Calibration, ProbeCalibration
from flumecast.model.trust.simplest_fit import simplest_correction

FEWEST_SETTLING_TIMES = 3  # a shorter log has no statistics to speak of
ACCURATE_SETTLING_TIMES = 30  # find a gain within about 10%
DRAWS_A_SETTLING_TIME = 2  # independent ones: the flow forgets itself in about half of it
MOST_DRAWS = 400  # past this, the PIV's own statistics are no better known than the log's
MOST_SAMPLES = 5000  # many more than the draws, so thinning to this loses nothing
SWEEPS = 2  # a probe is fitted against the others, which the first sweep corrects


def propose_calibration(manifest: Manifest, usual: InputStatistics, samples: Floats, t: Floats) -> Calibration:
    """From raw `samples` `(time, channel)` of the flow whose inputs in training were `usual`."""
    memory = manifest.memory
    duration = float(np.ptp(t))
    if duration < FEWEST_SETTLING_TIMES * memory.settle:
        raise FlumecastError(
            f"The log lasts {duration:.3g}; calibrating needs {FEWEST_SETTLING_TIMES * memory.settle:.3g} or more, "
            f"and about {ACCURATE_SETTLING_TIMES * memory.settle:.3g} to be accurate."
        )
    draws = min(DRAWS_A_SETTLING_TIME * duration / memory.settle, MOST_DRAWS, len(t))
    thinned = slice(None, None, 1 + len(t) // MOST_SAMPLES)
    names = tuple(channel.name for channel in manifest.channels)
    channels = manifest.sensing_channels
    sensed = samples[:, manifest.sensing_columns]

    found: dict[str, ProbeCalibration] = {}
    for _ in range(SWEEPS):
        calibrated = Calibration(channels=names, probes=tuple(found.values())).apply(samples)
        windows = _standardised_windows(manifest, t, calibrated[:, manifest.sensing_columns], t[thinned])
        for probe, columns in _live_probes(manifest, sensed).items():
            raw = sensed[thinned, columns].astype(np.float64)
            complete = np.isfinite(raw).all(1)
            others = ~np.isin(np.arange(windows.shape[1]) % len(channels), columns) & windows.any(0)
            mismatch = _mismatch(usual, columns, np.flatnonzero(others), raw[complete], windows[complete], draws)
            spread = raw[complete].std(0)
            can_turn = [channels[column].component for column in columns[:2]] == [*manifest.grid.components[:2]]
            offset, gain, rotation = simplest_correction(
                mismatch, usual.deviation[columns] / spread, spread, can_turn and len(columns) > 1
            )
            found[probe] = ProbeCalibration(
                channels=tuple(channels[column].name for column in columns), offset=offset, gain=gain, rotation=rotation
            )
    return Calibration(channels=names, probes=tuple(found.values()))


def _live_probes(manifest: Manifest, sensed: Floats) -> dict[str, list[int]]:
    """Each probe's columns that are mostly there and vary, in the order of the field's components."""
    channels = manifest.sensing_channels
    order = {component: index for index, component in enumerate(manifest.grid.components)}
    probes: dict[str, list[int]] = {}
    for column, (channel, values) in enumerate(zip(channels, sensed.T, strict=True)):
        if np.isfinite(values).mean() > 0.5 and np.nanstd(values) > 0:
            probes.setdefault(channel.probe, []).append(column)
    for columns in probes.values():
        columns.sort(key=lambda column: order.get(channels[column].component, len(order)))
    return probes


def _standardised_windows(manifest: Manifest, t: Floats, sensed: Floats, ends: Floats) -> Floats:
    """`(end, input)`, zero where unknown."""
    wanted = ends[:, None] - np.array(manifest.memory.lags)
    readings, _ = read_at(t, sensed, wanted, manifest.memory.bridge, manifest.rules)
    windows = np.ma.masked_invalid(readings.reshape(len(ends), -1))
    return np.asarray(((windows - windows.mean(0)) / windows.std(0)).filled(0))


def _mismatch(
    usual: InputStatistics, columns: list[int], others: Ints, raw: Floats, windows: Floats, draws: float
) -> Callable[[Floats, Floats, float], Floats]:
    """From one probe's offset, gain and rotation to the errors of its calibrated statistics, in standard errors."""
    variance = usual.covariance.diagonal()
    correlation = usual.covariance / np.sqrt(np.outer(variance, variance))
    lag_weight = 1 / np.sqrt(len(correlation) / len(usual.centre))  # a channel's lags together count as one
    usual_within = correlation[columns][:, columns]
    usual_across = lag_weight * correlation[columns][:, others]
    centre = usual.centre[columns]
    deviation = usual.deviation[columns]

    mean = raw.mean(0)
    within = (raw - mean).T @ (raw - mean) / len(raw)
    across = lag_weight * (raw - mean).T @ windows[:, others] / len(raw)
    pairs = np.triu_indices(len(columns), 1)

    def errors(offset: Floats, gain: Floats, rotation: float) -> Floats:
        matrix = ProbeCalibration.matrix(gain, rotation)
        turned = matrix @ within @ matrix.T
        spread = np.sqrt(turned.diagonal()) + 1e-30
        of_means = (matrix @ (mean - offset) - centre) / deviation
        of_spreads = np.sqrt(2) * np.log(spread / deviation)
        of_pairs = (turned / np.outer(spread, spread) - usual_within)[pairs]
        of_others = (matrix @ across / spread[:, None] - usual_across).ravel()
        return np.asarray(np.sqrt(draws) * np.concatenate((of_means, of_spreads, of_pairs, of_others)))

    return errors
