"""From a model and a log of its mounted probes to a model of those probes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Health, Model, Status
from flumecast.model.inference.engine import THREADS, Engine
from flumecast_offline.commissioning.finding.finding import RigFinding
from flumecast_offline.commissioning.finding.search import find_rig
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import ChannelScaling
from flumecast_offline.commissioning.found_rig import FoundRig
from flumecast_offline.commissioning.outcome import Commissioning, Measured, measure, standard_errors
from flumecast_offline.commissioning.refitting import AsTrained, Refit
from flumecast_offline.commissioning.remembered import refitted_bundle, stored_records
from flumecast_offline.commissioning.trial_log import TrialLog, first_speed, grossly_corrected
from flumecast_offline.data.timescale import timescale
from flumecast_offline.fitting.memory import SETTLING_PERIODS
from flumecast_offline.fitting.record import FlowRecord

STRETCH = 0.75  # flow periods, in which a flow about forgets itself
# A rig that is off by less than all of these is left alone.
HARMLESS_ERROR = 1.02  # over the trained one
HARMLESS_SPEED = 0.02  # in its logarithm: a flow's own speed wanders as much
HARMLESS_NOISE = 1.5
SAME_RATE = 0.01  # in its logarithm
FASTEST_OWN_RATE = 1.5  # over the model's: a faster log teaches nothing more, so the model keeps its rate
MOST_NOISE = 10  # times that stated
FURTHEST = 20  # times an unknown's usual size
MOST_UNTRUSTED = 0.25  # of the log's frames, or of a channel's values, once the model is refitted


def commission_model(
    model: Model, t: Floats, samples: Floats, delay: float, log_names: Sequence[str], notes: Sequence[str]
) -> Commissioning:
    """`samples` `(time, channel)` are raw. `delay` is that which all the probes share, beyond those described."""
    records = stored_records(model, "commissioned")
    log = TrialLog.of(model, t, samples)
    has_period = model.manifest.memory.has_history or records[log.condition].timescale.resolved
    if delay and not has_period:
        raise FlumecastError(f"`delay=` cannot be made up for: {model.name} is from frames that are not time-resolved.")
    finding = _find(model, records[log.condition], log, has_period)
    _require_plausible(model, finding)
    rig = _found_rig(model, finding, log, delay)
    trained = [AsTrained(model, index, record) for index, record in enumerate(records)]
    described = tuple(model.manifest.sensing_channels)
    speed_error = finding.unknowns.value(standard_errors(finding), Quantity.SPEED)
    mounted_error = trained[log.condition].error_on(rig)
    unchanged = Commissioning(
        model=model,
        described=model,
        probes=tuple(measure(finding, described, [0.0] * len(finding.unknowns.columns))),
        speed=Measured(rig.speed, rig.speed * speed_error) if speed_error else None,
        stated_delay=delay,
        trained_error=trained[log.condition].error,
        mounted_error=mounted_error,
        error=mounted_error,
        duration=log.duration,
        settling_duration=log.duration,
        notes=tuple(notes),
    )
    refit = _useful_refit(unchanged, trained, rig, log)
    if refit is None:
        _require_explained(model, t, samples)
        return unchanged

    errors = [refit.error(index) for index in range(len(records))]
    conditions = refit.conditions(log.condition)
    provenance = {
        "commissioned": {"from": model.digest, "logs": list(log_names), "speed": rig.speed, "stated_delay": delay},
        "noise": [condition.problem.signals.typical_noise for condition in conditions],
    }
    bundle = refitted_bundle(
        model, conditions, errors, {"memory": refit.memory, "rate": rig.rate, "provenance": provenance}
    )
    refitted = Model(bundle, Engine(THREADS))
    _require_explained(refitted, t, samples, model)
    longer = refit.doubts[log.condition].settling_length(refit.square_error(log.condition))
    return replace(
        unchanged,
        model=refitted,
        probes=tuple(measure(finding, described, refit.remount_gains(log.condition))),
        error=errors[log.condition],
        settling_duration=longer and longer * log.duration,
    )


def _find(model: Model, record: FlowRecord, log: TrialLog, has_period: bool) -> RigFinding:
    surroundings = record.surroundings
    described = model.manifest.sensing_channels
    channels = grossly_corrected(described, surroundings.signals(described, record.noise), log.signals)
    gross_gains = _gain_ratios(channels, described)
    training = surroundings.signals(channels, record.noise * gross_gains)
    deviation = np.hypot(np.nanstd(training.values, 0), training.noise)
    scaling = ChannelScaling(centre=np.nanmean(training.values, 0), deviation=np.where(deviation > 0, deviation, 1))

    period = model.manifest.memory.settle / SETTLING_PERIODS if has_period else None
    do_outputs_scale = all(output.speed_power is not None for output in model.manifest.fitted_outputs)
    asks_speed = surroundings.has_speed(channels) and do_outputs_scale and not model.manifest.freestream
    standardised = np.nan_to_num((log.signals.values - scaling.centre) / scaling.deviation)
    return find_rig(
        Unknowns(surroundings, channels, scaling.deviation, period, asks_speed),
        replace(log.signals, noise=training.noise),
        scaling,
        speed=first_speed(channels, training, log.signals),
        stretch=STRETCH * (period or timescale(log.signals.t, standardised).period),
    )


def _gain_ratios(corrected: Sequence[Channel], described: Sequence[Channel]) -> Floats:
    return np.array([new.instrument.gain / old.instrument.gain for new, old in zip(corrected, described, strict=True)])


def _found_rig(model: Model, finding: RigFinding, log: TrialLog, delay: float) -> FoundRig:
    unknowns = finding.unknowns
    vector = finding.belief.mean
    gross_gains = _gain_ratios(unknowns.channels, model.manifest.sensing_channels)
    is_own_rate = abs(np.log(log.rate / model.rate)) > SAME_RATE and log.rate < FASTEST_OWN_RATE * model.rate
    return FoundRig(
        finding=finding,
        stated_delay=delay,
        speed=unknowns.speed(vector),
        noise_factors=gross_gains * unknowns.noise_factors(vector),
        rate=float(f"{log.rate:.6g}") if is_own_rate and model.manifest.memory.has_history else model.rate,
    )


def _useful_refit(found: Commissioning, trained: Sequence[AsTrained], rig: FoundRig, log: TrialLog) -> Refit | None:
    """None if the model is as good as it is."""
    is_usual_day = _is_usual_day(found, rig, log)
    if is_usual_day and found.mounted_error <= HARMLESS_ERROR * found.trained_error:
        return None
    refit = Refit(found.model, trained, rig)
    at_best = np.sqrt(refit.square_error(log.condition) / trained[log.condition].energy) / rig.speed
    return None if is_usual_day and found.mounted_error <= at_best else refit


def _is_usual_day(found: Commissioning, rig: FoundRig, log: TrialLog) -> bool:
    """In speed, noise, stated delay and rate, of which the error as mounted takes no account."""
    memory = found.model.manifest.memory
    return bool(
        abs(np.log(rig.speed)) <= HARMLESS_SPEED
        and rig.noise_factors.max() <= HARMLESS_NOISE
        and not found.stated_delay
        and not (memory.has_history and 1 / log.rate > memory.bridge)
    )


def _require_plausible(model: Model, finding: RigFinding) -> None:
    """Enough noise would explain any log."""
    unknowns = finding.unknowns
    noisiest = int(np.argmax(noise := unknowns.noise_factors(finding.belief.mean.clip(-FURTHEST, FURTHEST))))
    if noise[noisiest] > MOST_NOISE:
        _refuse(
            model, f"{unknowns.channels[noisiest].probe} would have to be over {MOST_NOISE} times as noisy as stated"
        )
    if np.abs(finding.belief.mean).max() > FURTHEST:
        _refuse(model, "they would have to be off by far more than can be looked for")


def _require_explained(model: Model, t: Floats, samples: Floats, described: Model | None = None) -> None:
    """Refuse to hand out a model that does not trust the very log that it was made for."""
    frames = model.estimate(samples, t)
    rejected = (frames.health > Health.MISSING).mean(0)
    distrusted = np.mean((frames.status == Status.OUT_OF_RANGE) | (frames.doubt > 0))
    if max(distrusted, rejected.max()) <= MOST_UNTRUSTED:
        return
    worst = model.channels[int(rejected.argmax())].name
    sign = f"{distrusted:.0%} of its frames stay unlike the training flow"
    if rejected.max() > distrusted:
        sign = f"{worst} stays set aside in {rejected.max():.0%} of it"
    _refuse(described or model, sign)


def _refuse(model: Model, sign: str) -> NoReturn:
    raise FlumecastError(
        f"No mounting of the probes near their places explains the log: {sign}. Is it of the flow that "
        f"{model.name} was trained on, with its times in the right unit? `flumecast check` looks for "
        "wrong wiring, which must be mended first."
    )
