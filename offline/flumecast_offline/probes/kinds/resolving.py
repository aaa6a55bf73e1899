"""A described kind as an `Instrument` in the data's units. What the data cannot show is refused."""

from collections.abc import Sequence

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.labels import METRES_IN, SECONDS_IN, conversion
from flumecast.model.instrument import Instrument, Law, Tolerance
from flumecast.model.sensing import velocity_components
from flumecast_offline.flows.flow import Flow
from flumecast_offline.probes.kinds.options import RECIPE_OPTIONS, Kind

FASTEST_QUANTILE = 0.99  # of the mean speeds: the very fastest may be a spurious vector
LARGEST_LENGTH = 0.25  # of the field's longer side: a larger volume or tolerance is a slip of the unit
LONGEST_TIME = 0.1  # of the recording, likewise


def resolve(kind: Kind, flows: Sequence[Flow], model_rate: float | None) -> Instrument:
    """The same instrument serves all conditions. It states a rate only if it is slower than the model."""
    flow = flows[0]
    _require_units(kind, flow)
    instrument = Instrument(
        kind=kind.label,
        measures=kind.quantity,
        volume=_length(kind, "volume", flow),
        lag=kind.base.lag if kind.lag is None else kind.lag,
        delay=kind.delay or 0,
        rate=None if kind.own_rate == model_rate else kind.own_rate,
        noise=_noise(kind, flows),
        law=_law(kind, flow),
        tolerance=Tolerance(
            position=_length(kind, "position_tolerance", flow),
            angle=kind.base.angle_tolerance if kind.angle_tolerance is None else kind.angle_tolerance,
            gain=kind.base.gain_tolerance if kind.gain_tolerance is None else kind.gain_tolerance,
            delay=kind.delay_tolerance or 0,
        ),
    )
    for condition in flows:
        _require_timing_shown(instrument, condition)
    return instrument


def _require_units(kind: Kind, flow: Flow) -> None:
    """For all that it takes from its preset."""
    length_unit = flow.geometry.length_unit
    unusable = [] if length_unit in METRES_IN else ["volume", "position_tolerance"]
    if SECONDS_IN.get(flow.time_unit or "") != 1:
        unusable += ["rate", "lag"]
    lacking = [
        f"`{RECIPE_OPTIONS[key]}=`" for key in unusable if getattr(kind, key) is None and getattr(kind.base, key)
    ]
    if lacking:
        raise FlumecastError(
            f"The {kind.preset} preset is in metres and seconds, but the data's lengths are in "
            f"{length_unit or 'no unit'} and its times in {flow.time_unit or 'no unit'}. Give it physical units with "
            f"`length_scale=`, `length_unit=` and `rate=`, or give {', '.join(lacking)} in its own."
        )


def _length(kind: Kind, key: str, flow: Flow) -> float:
    unit = flow.geometry.length_unit
    length: float | None = getattr(kind, key)
    if length is None:
        metres: float = getattr(kind.base, key)
        length = metres / METRES_IN[unit] if metres else 0
    largest = LARGEST_LENGTH * np.ptp(flow.geometry.positions(), axis=0).max()
    if length > largest:
        raise FlumecastError(
            f"`{RECIPE_OPTIONS[key]}=` of {kind.label} is {length:g}; it may be 0 to {largest:.3g}, a quarter "
            f"of the field. Lengths are in the data's unit{f', {unit}' if unit else ''}."
        )
    return length


def _noise(kind: Kind, flows: Sequence[Flow]) -> float:
    if kind.noise is not None:
        return kind.noise
    if kind.base.noise is None:
        return float(np.mean([flow.probe_noise(None) for flow in flows]))
    # A faster rate averages fewer pings into each sample.
    haste = kind.rate / kind.base.rate if kind.rate and kind.base.rate else 1
    return float(kind.base.noise * np.sqrt(haste) * max(map(_fastest_mean_speed, flows)))


def _fastest_mean_speed(flow: Flow) -> float:
    mean = flow.pod.mean.reshape(-1, flow.geometry.n_points)[velocity_components(flow.geometry)]
    return float(np.quantile(np.linalg.norm(mean, axis=0)[flow.fluid], FASTEST_QUANTILE))


def _law(kind: Kind, flow: Flow) -> Law | None:
    """None for an instrument that is fed as velocities."""
    if kind.kings_law:
        return Law(**kind.kings_law.model_dump(), power=2, unit="V")
    if not kind.density:
        return None
    unit = flow.geometry.units[velocity_components(flow.geometry)[0]]
    metres_a_second = conversion(unit, "m/s") if unit else None
    if not metres_a_second:
        raise FlumecastError(
            f"`density=` turns pascals into m/s, and the data is in {unit or 'no unit'}. Give it a physical unit "
            "with `velocity_scale=` and `velocity_unit=`, or leave the density out and feed velocities."
        )
    return Law(b=kind.density / 2 * metres_a_second**2, n=2, unit="Pa")


def _require_timing_shown(instrument: Instrument, flow: Flow) -> None:
    times = {
        "probe_delay": instrument.delay,
        "probe_lag": instrument.lag,
        "delay_tolerance": instrument.tolerance.delay,
    }
    if not flow.timescale.resolved and (any(times.values()) or instrument.rate):
        faults = [f"`{option}=0`" for option, time in times.items() if time]
        if instrument.rate:
            faults.append("all kinds one rate")
        raise FlumecastError(
            f"The frames are not time-resolved, so they cannot show what {instrument.kind} reads by being late or "
            f"slow. If the flow hardly changes in that time, give {' and '.join(faults)}. "
            "Otherwise log the probes beside the PIV and train with `probe_logs=`."
        )
    longest = LONGEST_TIME * max(map(len, flow.recordings)) * flow.timescale.step
    unit = flow.time_unit or "frames"
    for option, time in times.items():
        if time > longest:
            raise FlumecastError(
                f"`{option}=` of {instrument.kind} is {time:g}; it may be 0 to {longest:.3g}, a tenth of the "
                f"recording. Times are in the data's unit, {unit}."
            )
    if instrument.rate and instrument.rate < 1 / longest:
        raise FlumecastError(
            f"The rate of {instrument.kind} is {instrument.rate:g}; it must be {1 / longest:.3g} or more, "
            "for ten samples in the recording."
        )
