"""What commissioning found, for people and for programs."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Channel, Model
from flumecast_offline.commissioning.finding.belief import believe
from flumecast_offline.commissioning.finding.finding import RigFinding
from flumecast_offline.commissioning.finding.unknowns import Quantity

SURE = 2.0  # standard errors
REMOUNT_GAIN = 0.02  # of the error: less is not worth opening the rig for


@dataclass(frozen=True)
class Measured:
    """A value and its standard error."""

    value: float
    error: float

    @property
    def is_sure(self) -> bool:
        """Whether it differs from zero beyond chance."""
        return abs(self.value) > SURE * self.error

    def __str__(self) -> str:
        digits = max(0, 1 - int(np.floor(np.log10(self.error)))) if self.error > 0 else 3
        return f"{round(self.value, digits) + 0:.{digits}f} ± {self.error:.{digits}f}"


@dataclass(frozen=True)
class ProbeFinding:
    """How one probe differs from its description. What could not be asked is None or empty."""

    name: str
    shift: tuple[Measured, ...]  # along each axis
    angle: Measured | None  # degrees
    gain: Measured  # over the described one, less 1
    offsets: dict[str, Measured]  # by channel
    delay: Measured | None  # after the earliest probe
    lag: Measured | None
    noise: Measured  # over the expected one, less 1
    remount_gain: float  # the share of the error that would go if it were as described

    @property
    def needs_remounting(self) -> bool:
        """Whether the refit cannot make up for it."""
        return self.remount_gain > REMOUNT_GAIN


@dataclass(frozen=True, repr=False)
class Commissioning:
    """From `commission`. Errors are over the r.m.s. fluctuation. They are foretold, since a log has no fields."""

    model: Model  # refitted, or the one that was given if the rig is as it describes
    described: Model
    probes: tuple[ProbeFinding, ...]
    speed: Measured | None  # over the training speed
    stated_delay: float
    trained_error: float  # with the probes as described
    mounted_error: float  # of the described model on this rig
    error: float  # of `model` on this rig
    duration: float  # of the log
    settling_duration: float | None  # of a log that would leave no doubt that matters; None if none would
    notes: tuple[str, ...]

    @property
    def is_refitted(self) -> bool:
        """False if the rig was left alone."""
        return self.model.digest != self.described.digest

    def __repr__(self) -> str:
        if not self.is_refitted:
            return f"<Commissioning: the rig is as {self.described.name!r} describes it>"
        return f"<Commissioning: expected error {self.mounted_error:.3f} as mounted, {self.error:.3f} refitted>"


def measure(finding: RigFinding, described: tuple[Channel, ...], gains: list[float]) -> list[ProbeFinding]:
    """Against the `described` channels. `gains` are each probe's `remount_gain`."""
    unknowns = finding.unknowns
    vector = finding.expected
    errors = standard_errors(finding)
    found = unknowns.rig(vector, zero_delay=0)

    def of_probe(probe: int) -> ProbeFinding:
        def measured(value: float, kind: Quantity, part: int = 0, unit: float = 1) -> Measured:
            return Measured(float(value), abs(unit) * unknowns.value(errors, kind, probe, part))

        def if_asked(value: float, kind: Quantity) -> Measured | None:
            return None if unknowns.index(kind, probe) is None else measured(value, kind)

        columns = unknowns.columns[probe]
        new = found[columns[0]]
        old = described[columns[0]]
        gain = new.instrument.gain / old.instrument.gain
        shifts = np.subtract(new.place, old.place) if new.place and old.place else ()
        offsets = {
            found[column].name: measured(
                found[column].instrument.offset - described[column].instrument.offset, Quantity.OFFSET, part
            )
            for part, column in enumerate(columns)
        }
        noise = float(np.exp(unknowns.value(vector, Quantity.NOISE, probe)))
        return ProbeFinding(
            name=new.probe,
            shift=tuple(measured(shift, Quantity.POSITION, axis) for axis, shift in enumerate(shifts)),
            angle=if_asked((new.angle or 0) - (old.angle or 0), Quantity.ANGLE),
            gain=measured(gain - 1, Quantity.GAIN, unit=gain),
            offsets=offsets,
            delay=if_asked(new.instrument.delay - old.instrument.delay, Quantity.DELAY),
            lag=if_asked(new.instrument.lag - old.instrument.lag, Quantity.LAG),
            noise=measured(noise - 1, Quantity.NOISE, unit=noise),
            remount_gain=gains[probe],
        )

    return [of_probe(probe) for probe in range(len(unknowns.columns))]


def standard_errors(finding: RigFinding) -> Floats:
    """Of the vector. An entry that was found in order gets the error that it would have had otherwise."""
    belief = believe(finding.likelihood, np.maximum(finding.belief.sizes, 1))
    return np.asarray(np.sqrt((belief.covariance + finding.hidden_covariance()).diagonal()))
