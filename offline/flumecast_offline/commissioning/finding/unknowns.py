"""What a log is asked about a rig, as one vector in which zero is the rig as the model describes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model import Channel
from flumecast_offline.probes.mounting import Departure, departed, within_flow
from flumecast_offline.probes.surroundings import Surroundings, probe_columns


class Quantity(StrEnum):
    """Of an unknown. Times are on the log's clock."""

    POSITION = "position"  # along one axis
    ANGLE = "angle"  # degrees
    GAIN = "gain"  # its logarithm
    OFFSET = "offset"  # of one channel
    DELAY = "delay"
    LAG = "lag"  # beyond the shared one
    NOISE = "noise"  # its logarithm
    SHARED_LAG = "shared lag"  # its square, since that is what dulls a signal; its lateness cannot be seen
    SPEED = "speed"  # its logarithm
    LIVELINESS = "liveliness"  # the logarithm of all fluctuations: a short log meets a calm or a wild spell


# What a careful lab's rig is off by, as one standard deviation. The log chooses larger or smaller multiples.
USUAL_POSITION = 0.35  # of the radius within which a probe is looked for
USUAL_ANGLE = 3.5  # degrees
USUAL_GAIN = 0.05
USUAL_OFFSET = 0.06  # of the channel's r.m.s. fluctuation
USUAL_DELAY = 0.03  # flow periods; also of one probe's own lag
USUAL_SHARED_LAG = 0.1  # flow periods
USUAL_NOISE = 0.3
USUAL_SPEED = 0.1
USUAL_LIVELINESS = 0.1


@dataclass(frozen=True)
class Unknown:
    """One entry of the vector, which holds it in units of `usual`."""

    quantity: Quantity
    usual: float
    probe: int | None = None  # None for the whole rig
    part: int = 0  # the axis of a position, or the probe's channel of an offset


class Unknowns:
    """`deviation` `(channel,)` is the training flow's. Without a `period` nothing of time can be asked."""

    def __init__(
        self,
        surroundings: Surroundings,
        channels: Sequence[Channel],
        deviation: Floats,
        period: float | None,
        asks_speed: bool,
    ) -> None:
        self.surroundings = surroundings
        self.channels = tuple(channels)
        self.period = period
        self.columns = probe_columns(channels)
        self._known_points = [patch.points(surroundings.geometry) for patch in surroundings.patches]

        self.entries = [Unknown(Quantity.LIVELINESS, USUAL_LIVELINESS)]
        if asks_speed:
            self.entries.append(Unknown(Quantity.SPEED, USUAL_SPEED))
        if period:
            self.entries.append(Unknown(Quantity.SHARED_LAG, (USUAL_SHARED_LAG * period) ** 2))
        for probe in range(len(self.columns)):
            self.entries += self._of_probe(probe, deviation, period)
        self.usual = np.array([entry.usual for entry in self.entries])
        self._index = {(entry.quantity, entry.probe, entry.part): index for index, entry in enumerate(self.entries)}
        self._timing_entries = [self.of_quantity(each) for each in (Quantity.DELAY, Quantity.LAG, Quantity.SHARED_LAG)]

    def __len__(self) -> int:
        return len(self.entries)

    def _of_probe(self, probe: int, deviation: Floats, period: float | None) -> list[Unknown]:
        columns = self.columns[probe]
        channel = self.channels[columns[0]]
        entries = [Unknown(Quantity.GAIN, USUAL_GAIN, probe), Unknown(Quantity.NOISE, USUAL_NOISE, probe)]
        for part, column in enumerate(columns):
            entries.append(Unknown(Quantity.OFFSET, USUAL_OFFSET * deviation[column], probe, part))
        if channel.place:
            radius = self.surroundings.patches[probe].radius(self.surroundings.geometry)
            for axis in range(len(channel.place)):
                entries.append(Unknown(Quantity.POSITION, USUAL_POSITION * radius, probe, axis))
            if len(self.surroundings.geometry.components) > 1 and channel.instrument.measures != "speed":
                entries.append(Unknown(Quantity.ANGLE, USUAL_ANGLE, probe))
        if period:
            entries += [Unknown(quantity, USUAL_DELAY * period, probe) for quantity in (Quantity.DELAY, Quantity.LAG)]
        return entries

    def places_around(self, probe: int) -> Floats:
        """`(place, axis)`: the points at which the flow around a probe is known."""
        return self.surroundings.geometry.positions()[self._known_points[probe]]

    def of_quantity(self, *quantities: Quantity) -> Bools:
        """Which entries are of these quantities."""
        return np.array([entry.quantity in quantities for entry in self.entries])

    def common_moves(self) -> list[Bools]:
        """For each axis, the entries that move the probes along it."""
        positions = [entry.part if entry.quantity is Quantity.POSITION else -1 for entry in self.entries]
        return [np.equal(positions, axis) for axis in range(max(positions) + 1)]

    def index(self, quantity: Quantity, probe: int | None = None, part: int = 0) -> int | None:
        """Its place in the vector, if it is asked."""
        return self._index.get((quantity, probe, part))

    def value(self, vector: Floats, quantity: Quantity, probe: int | None = None, part: int = 0) -> float:
        """In its own unit; 0 if it is not asked."""
        index = self.index(quantity, probe, part)
        return 0.0 if index is None else float(vector[index] * self.usual[index])

    def put(self, vector: Floats, value: float, quantity: Quantity, probe: int | None = None, part: int = 0) -> None:
        """The inverse of `value`. An entry that is not asked stays out."""
        index = self.index(quantity, probe, part)
        if index is not None:
            vector[index] = value / self.usual[index]

    def usual_of(self, quantity: Quantity, probe: int | None = None) -> float:
        """The usual size of an entry that is asked."""
        return float(self.usual[self._index[quantity, probe, 0]])

    def speed(self, vector: Floats) -> float:
        """Over the training speed."""
        return float(np.exp(self.value(vector, Quantity.SPEED)))

    def noise_factors(self, vector: Floats) -> Floats:
        """`(channel,)`, over the noise that the model expects."""
        factors = np.empty(len(self.channels))
        for probe, columns in enumerate(self.columns):
            factors[columns] = np.exp(self.value(vector, Quantity.NOISE, probe))
        return factors

    def timings(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Delays and lags `(..., probe)` beyond those described. A lag cannot be negative: the rest is an advance."""
        if not self.period:
            return np.zeros(len(self.columns)), np.zeros(len(self.columns))
        delays, own_lags, shared_square = ((vectors * self.usual)[..., entries] for entries in self._timing_entries)
        described = np.array([self.channels[columns[0]].instrument.lag for columns in self.columns])
        lags = np.sqrt(np.maximum(described**2 + shared_square, 0)) + own_lags
        return delays + np.minimum(lags, 0), np.maximum(lags, 0) - described

    def probe(self, vector: Floats, probe: int, zero_delay: float) -> list[Channel]:
        """One probe's channels as `vector` has them, with delays counted from `zero_delay`."""
        channels = [self.channels[column] for column in self.columns[probe]]
        shift: tuple[float, ...] = ()
        if place := channels[0].place:
            wanted = np.array([self.value(vector, Quantity.POSITION, probe, axis) for axis in range(len(place))])
            shift = within_flow(self.surroundings.geometry, self._known_points[probe], place, wanted)
        delays, lags = self.timings(vector)
        return [
            departed(
                channel,
                Departure(
                    shift=shift,
                    turn=self.value(vector, Quantity.ANGLE, probe),
                    gain=float(np.exp(self.value(vector, Quantity.GAIN, probe))),
                    offset=self.value(vector, Quantity.OFFSET, probe, part),
                    delay=float(delays[probe] - zero_delay),
                    lag=float(lags[probe]),
                ),
            )
            for part, channel in enumerate(channels)
        ]

    def earliest_delays(self, vectors: Floats) -> Floats:
        """Of `vectors` `(rig, entry)`. A log shows only differences between delays, so this one is taken as none."""
        if not self.period:
            return np.zeros(len(vectors))
        return np.asarray(self.timings(vectors)[0].min(1))

    def rig(self, vector: Floats, zero_delay: float) -> tuple[Channel, ...]:
        """All the channels as `vector` has them, in their order."""
        by_name = {
            channel.name: channel
            for probe in range(len(self.columns))
            for channel in self.probe(vector, probe, zero_delay)
        }
        return tuple(by_name[channel.name] for channel in self.channels)
