"""Keeps those of a calibration's corrections that explain a probe's mismatch, and names the probes that none does."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.analysis.checking.findings import check_log
from flumecast.analysis.checking.log import SensedLog
from flumecast.analysis.checking.probes import SCATTER, departing, isolate
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Calibration, Channel, Estimates, Model, Role
from flumecast.model.runtime import Runtime
from flumecast.model.sensing import ChannelReader
from flumecast.model.trust.calibrating import SURE, propose_calibration
from flumecast.model.trust.calibration import ProbeCalibration

LIKELY = 1.5  # standard errors
NEARBY_POINTS = 80  # tried as a probe's true place: those within about five cells of a plane
REACHES = (1, 0.3, 0.06)  # of that pattern, which closes in on the best place so far
MOST_FRAMES = 400  # that are decoded for it
VALUES_AT_ONCE = 1 << 22
LOOSE_SCATTER = 0.05  # half of what is a fault: commissioning mends a gain too, so a doubt costs little
LOOSE_PROBES = 2  # with so many misplaced, others are likely to be
GROSS_GAIN = 4  # across a shear layer, a few cells change the r.m.s. by a factor of two
GROSS_TURN = 60  # degrees
CLEARLY_BETTER = 0.97  # of the misfit with a correction: another place that leaves less is believed


@dataclass(frozen=True)
class CalibrationProposal:
    """What a log says of the probes' calibration."""

    calibration: Calibration  # it leaves alone each probe that needs no correction, or that none explains
    misplaced: list[str]  # the probes of the second kind

    @property
    def corrections(self) -> list[ProbeCalibration]:
        """Those of the calibration that change anything."""
        return [probe for probe in self.calibration.probes if probe.changes]


def propose_corrections(model: Model, samples: Floats, t: Floats) -> CalibrationProposal:
    """From raw `samples` `(time, channel)`. A flow at another speed, or wrong times, is no matter of calibration."""
    if model.manifest.columns(Role.INPUT):
        raise FlumecastError(
            "A model with inputs cannot calibrate its probes from a log, since the inputs change their statistics. "
            "Give known corrections as `gain=` and `offset=`, or train on the probes' own log."
        )
    findings = check_log(model, samples, t)
    names = tuple(channel.name for channel in model.channels)
    if findings.speed or findings.has_wrong_times:
        return CalibrationProposal(Calibration(channels=names, probes=()), [])
    sure = _fitted(model, samples, t, findings.condition, SURE)
    # The comparison with the other probes, which each correction must pass, sees more than a probe's own statistics.
    likely = _fitted(model, samples, t, findings.condition, LIKELY) if findings.may_be_miscalibrated else sure
    calibrated = sure.apply(samples)
    probes = {channel.name: channel.probe for channel in model.channels}

    # A correction that only hides a fault would make the other probes seem to depart.
    suspects = [probes[fit.channels[0]] for fit in sure.probes if fit.changes]
    if len(suspects) >= len(sure.probes) / 2:
        suspects = []

    needed = {}
    misplaced = set()
    for sure_fit, likely_fit in zip(sure.probes, likely.probes, strict=True):
        correction = sure_fit if sure_fit.changes else likely_fit
        probe = probes[correction.channels[0]]
        columns = [names.index(name) for name in correction.channels]
        uncorrected = calibrated.copy()
        uncorrected[:, columns] = samples[:, columns]
        if correction.changes and _departs(model, uncorrected, t, probe, suspects):
            needed[probe] = correction
            corrected = Calibration(channels=names, probes=(correction,)).apply(uncorrected)
            if _is_elsewhere(model, uncorrected, corrected, t, columns):
                misplaced.add(probe)
    scattered, is_loose = _scattered(
        model, Calibration(channels=names, probes=tuple(needed.values())).apply(samples), t
    )
    misplaced |= scattered
    if is_loose or len(misplaced) >= LOOSE_PROBES:
        misplaced |= {probe for probe, correction in needed.items() if not _is_gross(correction)}

    kept = {correction.channels: correction for probe, correction in needed.items() if probe not in misplaced}
    corrections = (kept.get(fit.channels, ProbeCalibration.none(fit.channels)) for fit in sure.probes)
    # A place that is too little off to be a fault gets no correction, and no blame.
    blamed = [probe for probe in dict.fromkeys(probes.values()) if probe in misplaced and findings.faults]
    return CalibrationProposal(Calibration(channels=names, probes=tuple(corrections)), blamed)


def _fitted(model: Model, samples: Floats, t: Floats, condition: int, standard_errors: float) -> Calibration:
    """The corrections to be tried, at the speed that a free-stream channel reads."""
    usual = model.runtime.conditions[condition].inputs
    if model.manifest.freestream:
        speed = float(np.median(model.estimate(samples, t).scale))
        factors = speed ** np.array([channel.speed_power for channel in model.manifest.sensing_channels])
        usual = replace(usual, centre=factors * usual.centre, deviation=factors * usual.deviation)
        t = speed * t
    return propose_calibration(model.manifest, usual, samples, t, standard_errors)


def _sensed(model: Model, samples: Floats, t: Floats) -> SensedLog:
    return SensedLog.of(model, samples, model.estimate(samples, t))


def _departs(model: Model, samples: Floats, t: Floats, probe: str, suspects: list[str]) -> bool:
    """Whether the probe differs from what the others, but for the `suspects`, predict by more than chance."""
    log = _sensed(model, samples, t)
    comparer = log.comparer()
    if not comparer.is_possible:
        return True
    _, comparison = isolate(log, comparer, *{probe, *suspects})
    return bool(departing(log, comparison, leniency=0.5)[comparer.probes == probe].any())


def _scattered(model: Model, samples: Floats, t: Floats) -> tuple[set[str], bool]:
    """The probes that do not follow the others, whatever their gains and offsets, and whether most do not.

    On so loose a rig each probe is judged by others that have moved too, and a wrong place passes for a gain.
    """
    log = _sensed(model, samples, t)
    comparer = log.comparer()
    if not comparer.is_possible:
        return set(), False
    distrusted, comparison = isolate(log, comparer)
    scattered = set(comparer.probes[comparison.scatter.is_above(SCATTER)])
    return scattered, bool(comparer.compare(distrusted[:1]).all_scatter.is_above(LOOSE_SCATTER))


def _is_gross(correction: ProbeCalibration) -> bool:
    """Whether it is more than a wrong place could call for, as with other units or a wrong sign."""
    has_gross_gain = any(not 1 / GROSS_GAIN < gain < GROSS_GAIN for gain in correction.gain)
    return has_gross_gain or abs(correction.rotation) > GROSS_TURN


def _is_elsewhere(model: Model, raw: Floats, calibrated: Floats, t: Floats, columns: list[int]) -> bool:
    """Whether the field that the other probes give matches the raw readings nearby better than the corrected ones."""
    own = [model.channels[column] for column in columns]
    if own[0].role is not Role.PROBE:
        return False
    runtime = model.runtime
    others = calibrated.copy()
    others[:, columns] = np.nan
    rows = np.flatnonzero(np.isfinite(raw[:, columns]).all(1))
    rows = rows[:: 1 + len(rows) // MOST_FRAMES]
    frames = model.estimate(others, t)[rows]

    def misfits(samples: Floats, places: Floats) -> Floats:
        read = runtime.laws.velocities(samples[rows])[:, None, columns].astype(np.float64)
        return np.asarray((np.square(read - _readings_at(runtime, frames, own, places)).mean(0) / read.var(0)).sum(1))

    stated = np.array([own[0].place])
    positions = runtime.geometry.positions()
    nearby = positions[np.argsort(np.linalg.norm(positions - stated, axis=1))[:NEARBY_POINTS]] - stated
    best = stated
    for reach in REACHES:
        places = np.vstack((best, best + reach * nearby)).clip(positions.min(0), positions.max(0))
        places = places[np.isfinite(runtime.geometry.stencil(places, runtime.fluid)[1]).all(1)]
        found = misfits(raw, places)
        best = places[[found.argmin()]]
    return bool(found.min() < CLEARLY_BETTER * misfits(calibrated, stated)[0])


def _readings_at(runtime: Runtime, frames: Estimates, own: list[Channel], places: Floats) -> Floats:
    """`(frame, place, channel)`, what one probe's channels would read at other `places` in the frames' fields."""
    moved = [channel.model_copy(update={"x": x, "y": y}) for x, y in places for channel in own]
    reader = ChannelReader(runtime.geometry, moved, runtime.fluid)
    step = max(1, VALUES_AT_ONCE // runtime.geometry.size)
    fields = (runtime.decode(frames[start : start + step]) for start in range(0, len(frames), step))
    readings = np.vstack([reader.read(batch.reshape(len(batch), -1)[:, reader.cells]) for batch in fields])
    return readings.reshape(len(frames), len(places), len(own))
