"""What each column of a training log is for: a logged instrument, a known input, or an output to learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from flumecast.errors import FlumecastError, listing
from flumecast.labels import key, split_unit
from flumecast.model import Channel, Output
from flumecast_offline.logs import Log
from flumecast_offline.probes.alignment import varies
from flumecast_offline.probes.options import MOST_CHANNELS, SignalOptions

PRESSURE_UNITS = ("pa", "hpa", "kpa", "mpa", "bar", "mbar", "psi")
LOAD_UNITS = ("n", "kn", "mn", "nm", "nmm", "lbf")  # of forces and moments, without their punctuation
ANGLE_UNITS = ("deg", "degree", "degrees", "°", "rad")
SPEED_UNITS = ("m/s", "cm/s", "mm/s")


@dataclass(frozen=True)
class LogColumns:
    """`names` are the columns that are used: the instruments', then the inputs', then the outputs'."""

    names: tuple[str, ...]
    instruments: tuple[Channel, ...]
    inputs: tuple[Channel, ...]  # whose ranges are not yet known
    outputs: tuple[Output, ...]

    @classmethod
    def of(cls, logs: Sequence[Log], source: str, options: SignalOptions) -> Self:
        """From the `logs` of one recording, which messages call `source`."""
        units: dict[str, str] = {}
        for log in logs:
            if repeated := units.keys() & set(log.names):
                raise FlumecastError(
                    f"{source} both have a column {min(repeated)}. Give one probe log for each recording, in order, "
                    "or as many for each with different columns."
                )
            units |= zip(log.names, log.units, strict=True)
        definitions = [definition for definition in options.output_definitions if definition.is_logged]
        inputs = [_column(name, list(units), source) for name in options.inputs]
        predicted = [_column(each.column or each.name, list(units), source) for each in definitions]
        if repeated := set(inputs) & set(predicted):
            raise FlumecastError(f"{min(repeated)} is given as known and as an output to learn. Keep it as one.")
        if twice := [name for names in (inputs, predicted) for name in names if names.count(name) > 1]:
            raise FlumecastError(f"The column {twice[0]} is named twice among the inputs or outputs.")

        varying = [log.names[column] for log in logs for column in np.flatnonzero(varies(log.values))]
        sensed = [name for name in varying if name not in (*inputs, *predicted)] * options.has_logged_instruments
        if options.has_logged_instruments and not 1 <= len(sensed) <= MOST_CHANNELS:
            others = " other" * bool(inputs or predicted)
            remedy = " Or place probes, with `probes=N`." * bool(others)
            raise FlumecastError(
                f"{source} has {len(sensed)}{others} columns that vary; a model takes 1 to {MOST_CHANNELS}.{remedy}"
            )
        sensed = _chosen(sensed, options.log_channels)

        rescaled = options.freestream is not None
        outputs = []
        for definition, name in zip(definitions, predicted, strict=True):
            unit = definition.unit or units[name]
            power = _speed_power(unit) if definition.speed_power is None else definition.speed_power
            outputs.append(Output(name=definition.name if definition.column else name, unit=unit, speed_power=power))
        return cls(
            names=(*sensed, *inputs, *predicted),
            instruments=tuple(_instrument(name, units[name], rescaled) for name in sensed),
            inputs=tuple(_input(name, units[name], rescaled) for name in inputs),
            outputs=tuple(outputs),
        )


def matching_column(wanted: str, names: Sequence[str]) -> str | None:
    """The one of that name, in any case and with or without its unit."""
    alike = [name for name in names if key(name) in (key(wanted), key(split_unit(wanted)[0]))]
    if wanted in names:
        return wanted
    return alike[0] if len(alike) == 1 else None


def _column(wanted: str, names: Sequence[str], source: str) -> str:
    if found := matching_column(wanted, names):
        return found
    raise FlumecastError(f"{source} has no column {wanted!r}; it has {listing(names)}.")


def _chosen(names: list[str], chosen: Sequence[str]) -> list[str]:
    """In the log's order. An entry of `chosen` is one name, or several with commas between."""
    wanted = {name.strip() for entry in chosen for name in ([entry] if entry in names else entry.split(","))}
    if unknown := sorted(wanted - set(names)):
        raise FlumecastError(f"`log_channels=` names {unknown[0]!r}; the log's columns that vary are {listing(names)}.")
    return [name for name in names if name in wanted or not chosen]


def _speed_power(unit: str) -> float | None:
    """How a quantity in this unit grows with the flow's speed, if that is certain. A pressure's zero is not."""
    if unit.lower() in ANGLE_UNITS:
        return 0
    if key(unit) in LOAD_UNITS:
        return 2
    return 1 if unit in SPEED_UNITS else None


def _instrument(name: str, unit: str, rescaled: bool) -> Channel:
    is_pressure = unit.lower() in PRESSURE_UNITS
    if rescaled and not is_pressure and "/" not in unit:
        raise FlumecastError(f"`freestream=` rescales speeds and pressures, but {name} is in {unit or 'no unit'}.")
    return Channel.logged(name, unit, speed_power=2 if is_pressure else 1)


def _input(name: str, unit: str, rescaled: bool) -> Channel:
    power = _speed_power(unit)
    if rescaled and power is None:
        raise FlumecastError(
            f"`freestream=` rescales inputs that are angles, speeds or loads, but {name} is in {unit or 'no unit'}."
        )
    return Channel.input(name, (0, 0), unit, power or 0)
