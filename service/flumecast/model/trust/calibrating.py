"""Proposes each probe's offset, gain and rotation by matching a short recording's statistics to the PIV's.

A recording of a few periods is a rough sample, so a correction is proposed only where it explains more than chance.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model.inference.trail import read_at
from flumecast.model.model import Model
from flumecast.model.trust.calibration import Calibration, ProbeCalibration

FEWEST_PERIODS, DRAWS_A_PERIOD, MOST_DRAWS = 3, 2, 400
PRICE = 9.0  # in chi-square, of each number proposed: three standard errors
MOST_SAMPLES, STEPS, SWEEPS = 5000, 12, 2


def propose_calibration(model: Model, samples: Floats, t: Floats, condition: int = 0) -> Calibration:
    memory, known, count = model.manifest.memory, model.statistics(condition), model.manifest.n_probing
    if np.ptp(t) < FEWEST_PERIODS * memory.settle:
        raise FlumecastError(
            f"The log lasts {np.ptp(t):.3g}; calibrating needs {FEWEST_PERIODS * memory.settle:.3g} or more, "
            f"and about {30 * memory.settle:.3g} to be accurate."
        )
    draws = min(DRAWS_A_PERIOD * float(np.ptp(t)) / memory.settle, MOST_DRAWS, len(t))
    names = tuple(channel.name for channel in model.channels)
    columns: dict[str, list[int]] = {}
    for column, channel in enumerate(model.channels[:count]):
        if np.isfinite(samples[:, column]).mean() > 0.5 and np.nanstd(samples[:, column]) > 0:
            columns.setdefault(channel.probe, []).append(column)
    for own in columns.values():
        own.sort(key=lambda column: _component_order(model, column))
    wanted = t[:: 1 + len(t) // MOST_SAMPLES, None] - np.array(memory.lags)
    variance = known.covariance.diagonal()
    correlation = known.covariance / np.sqrt(np.outer(variance, variance))
    found: dict[str, ProbeCalibration] = {}
    for _ in range(SWEEPS):
        calibrated = Calibration(channels=names, probes=tuple(found.values())).apply(samples)[:, :count]
        windows = np.ma.masked_invalid(read_at(t, calibrated, wanted, memory.bridge)[0].reshape(len(wanted), -1))
        windows = ((windows - windows.mean(0)) / windows.std(0)).filled(0)
        for probe, own in columns.items():
            raw = samples[:: 1 + len(t) // MOST_SAMPLES, own].astype(np.float64)
            rows, others = np.isfinite(raw).all(1), ~np.isin(np.arange(len(correlation)) % count, own)
            others &= windows.any(0)
            turns = len(own) > 1 and [_component_order(model, column) for column in own[:2]] == [0, 1]
            mismatch = _mismatch(
                raw[rows],
                windows[rows][:, others] / np.sqrt(len(memory.lags)),
                (known.centre[own], known.deviation[own], correlation[np.ix_(own, own)]),
                correlation[own][:, others] / np.sqrt(len(memory.lags)),
                draws,
            )
            start = known.deviation[own] / raw[rows].std(0)
            offset, gain, rotation = _simplest_fit(mismatch, start, raw[rows].std(0), turns)
            own_names = tuple(names[column] for column in own)
            found[probe] = ProbeCalibration(channels=own_names, offset=offset, gain=gain, rotation=rotation)
    return Calibration(channels=names, probes=tuple(found.values()))


def _component_order(model: Model, column: int) -> int:
    component = model.channels[column].component
    return model.components.index(component) if component in model.components else len(model.components)


Mismatch = Callable[[Floats, Floats, float], Floats]


def _mismatch(raw: Floats, others: Floats, own: tuple[Floats, ...], expected: Floats, draws: float) -> Mismatch:
    """From an offset, gain and rotation to the calibrated statistics' errors, in standard errors."""
    centre, deviation, correlation = own
    mean, pairs = raw.mean(0), np.triu_indices(raw.shape[1], 1)
    covariance, cross = (raw - mean).T @ (raw - mean) / len(raw), (raw - mean).T @ others / len(raw)

    def errors(offset: Floats, gain: Floats, rotation: float) -> Floats:
        matrix = ProbeCalibration.matrix(gain, rotation)
        turned = matrix @ covariance @ matrix.T
        spread = np.sqrt(turned.diagonal()) + 1e-30
        parts = (
            (matrix @ (mean - offset) - centre) / deviation,
            np.sqrt(2) * np.log(spread / deviation),
            (turned / np.outer(spread, spread) - correlation)[pairs],
            (matrix @ cross / spread[:, None] - expected).ravel(),
        )
        return np.asarray(np.sqrt(draws) * np.concatenate(parts))

    return errors


def _simplest_fit(
    mismatch: Mismatch, start: Floats, scale: Floats, turns: bool
) -> tuple[tuple[float, ...], tuple[float, ...], float]:
    """Tries each subset of offset, gain and rotation. Parameters are offsets in `scale`, gains in `start`, radians."""
    count = len(start)

    def errors(p: Floats) -> Floats:
        return mismatch(p[:count] * scale, p[count:-1] * start, np.degrees(p[-1]))

    neutral = np.concatenate((np.zeros(count), 1 / start, [0]))
    least, best = float(np.square(errors(neutral)).sum()), neutral
    for offsets, gains, turned in product((False, True), (False, True), (False, True)[: 1 + turns]):
        free = np.repeat((offsets, gains, turned), (count, count, 1))
        if not 0 < PRICE * free.sum() < least:
            continue
        signs = product((1, -1), repeat=count) if gains else [(1,) * count]
        for sign, angle in product(signs, (0, np.pi / 2, np.pi, -np.pi / 2)[: 1 + 3 * turned]):
            guess = np.concatenate((np.zeros(count), sign if gains else 1 / start, [angle]))
            fitted = _gauss_newton(errors, guess, free)
            # Of equal fits, the one that turns least.
            cost = np.square(errors(fitted)).sum() + PRICE * free.sum() + (1 - np.cos(fitted[-1]))
            if cost < least:
                least, best = float(cost), fitted
    offset, gain = (tuple(float(f"{v:.4g}") for v in part) for part in (best[:count] * scale, best[count:-1] * start))
    return offset, gain, round((np.degrees(best[-1]) + 180) % 360 - 180, 1)


def _gauss_newton(errors: Callable[[Floats], Floats], guess: Floats, free: np.ndarray) -> Floats:
    nudges = 1e-6 * np.eye(len(guess))[free]
    for _ in range(STEPS):
        here = errors(guess)
        slopes = np.column_stack([errors(guess + nudge) - here for nudge in nudges])
        step = np.linalg.lstsq(slopes, -here)[0] @ nudges
        while np.square(errors(guess + step)).sum() > np.square(here).sum() and np.abs(step).max() > 1e-6:
            step /= 4
        guess = guess + step
        if np.abs(step).max() < 1e-4:
            break
    return guess
