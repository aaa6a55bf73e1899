"""What channels read in a field, at one instant."""

from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model.channels import Channel, Role
from flumecast.model.geometry.interface import Geometry

VELOCITY = ("u", "v", "w")
SPEED = "speed"  # the `component` of a channel that measures it
# Six points on a ring of this share of a disc's radius have, with its centre, the disc's own spread.
RING = np.sqrt(7 / 12)
_RING_ANGLES = np.radians(np.arange(0, 360, 60))
_DISC = np.vstack(([0, 0], RING * np.column_stack((np.cos(_RING_ANGLES), np.sin(_RING_ANGLES)))))


class ChannelReader:
    """Each instrument's place, angle, volume, quantity, gain and offset; not its timing, noise or law.

    Attributes:
        cells: the values of a flat field that it needs, ascending.
    """

    def __init__(self, geometry: Geometry, channels: Sequence[Channel], fluid: Bools) -> None:
        parts = [linear_parts(geometry, channel) for channel in channels]
        cells, weights = channel_weights(geometry, [part for group in parts for part in group], fluid)
        self.cells, rows = np.unique(cells, return_inverse=True)
        self._rows = rows.reshape(cells.shape)
        self._weights = weights
        self._first_parts = np.cumsum([0, *map(len, parts[:-1])])
        self._is_signless = np.array([channel.instrument.measures != "components" for channel in channels])
        self._gain = np.array([channel.instrument.gain for channel in channels])
        self._offset = np.array([channel.instrument.offset for channel in channels])

    def read(self, values: Floats) -> Floats:
        """`(time, channel)` from the `values` at `cells`, `(time, cell)`."""
        readings = read_cells(values, self._rows, self._weights)
        if self._is_signless.any():
            lengths = np.sqrt(np.add.reduceat(np.square(readings), self._first_parts, 1))
            readings = np.where(self._is_signless, lengths, readings[:, self._first_parts])
        return np.asarray(readings * self._gain + self._offset)


def linear_parts(geometry: Geometry, channel: Channel) -> list[Channel]:
    """The channels whose root sum of squares a speed is; any other is its own only part."""
    if channel.instrument.measures != "speed":
        return [channel]
    names = [geometry.components[index] for index in velocity_components(geometry)]
    return [channel.model_copy(update={"component": name}) for name in names]


def velocity_components(geometry: Geometry) -> list[int]:
    """The indices of those that make up a speed: u, v and w, or all if the field has other names."""
    named = [index for index, name in enumerate(geometry.components) if name in VELOCITY]
    return named or list(range(len(geometry.components)))


def can_move(geometry: Geometry, fluid: Bools, places: Floats, shift: Floats) -> Bools:
    """Which of `places` `(place, axis)` are still in the field and in its fluid after `shift`."""
    positions = geometry.positions()
    reached = (places + shift).clip(positions.min(0), positions.max(0))
    _, shares = geometry.stencil(reached, fluid)
    return np.asarray((reached == places + shift).all(1) & ~np.isnan(shares).any(1))


def channel_weights(geometry: Geometry, channels: Sequence[Channel], fluid: Bools) -> tuple[Ints, Floats]:
    """Each channel's component as a weighted sum of a flat field's values: indices and weights, `(channel, term)`.

    `fluid` is `(point,)`. A turned probe mixes the first two components.
    """
    if not channels:
        return np.zeros((0, 1), int), np.zeros((0, 1))
    require_in_flow(geometry, channels, fluid)
    places = np.array([channel.place for channel in channels])
    components = np.array([geometry.component_index(channel.component) for channel in channels])
    angles = np.array([channel.angle or 0 for channel in channels], float)
    diameters = np.array([channel.instrument.volume for channel in channels])
    return probe_weights(geometry, fluid, places, components, angles, diameters)


def require_in_flow(geometry: Geometry, channels: Sequence[Channel], fluid: Bools) -> None:
    """Refuse channels that have no place, or one outside the fluid."""
    for channel in channels:
        if channel.role is not Role.PROBE:
            raise FlumecastError(f"Channel {channel.name} cannot be read from a field; it needs its probe log.")
    if not channels:
        return
    _, shares = geometry.stencil(np.array([channel.place for channel in channels]), fluid)
    if (solid := np.isnan(shares).any(1)).any():
        lost = channels[int(solid.argmax())]
        place = ", ".join(f"{coordinate:g}" for coordinate in lost.place or ())
        raise FlumecastError(f"Channel {lost.name} at ({place}) is where there is no flow.")


def probe_weights(
    geometry: Geometry, fluid: Bools, places: Floats, components: Ints, angles: Floats, diameters: Floats
) -> tuple[Ints, Floats]:
    """`channel_weights` from arrays with one row a channel. The `places` are in the fluid."""
    if diameters.any():
        points, shares = _over_discs(geometry, places, diameters, fluid)
    else:
        points, shares = geometry.stencil(places, fluid)
    along = components[:, None]
    can_turn = (along < 2) & (len(geometry.components) >= 2)
    turn = np.radians(angles)[:, None] * can_turn
    across = np.where(turn != 0, 1 - along, along)
    cells = np.hstack((points + along * geometry.n_points, points + across * geometry.n_points))
    weights = np.hstack((shares * np.cos(turn), shares * np.sin(turn) * (across - along)))
    return cells, weights


def _over_discs(geometry: Geometry, places: Floats, diameters: Floats, fluid: Bools) -> tuple[Ints, Floats]:
    """The stencil of the mean over each disc's fluid. Its centre is in the fluid."""
    positions = geometry.positions()
    spots = (places[:, None] + diameters[:, None, None] / 2 * _DISC).clip(positions.min(0), positions.max(0))
    points, shares = geometry.stencil(spots.reshape(-1, places.shape[1]), fluid)
    points = points.reshape(len(places), -1)
    shares = shares.reshape(len(places), -1)
    points = np.where(np.isnan(shares), points[:, :1], points)
    shares = np.nan_to_num(shares)
    return points, shares / shares.sum(1, keepdims=True)


def read_cells(values: Floats, cells: Ints, weights: Floats) -> Floats:
    """What channels with these `channel_weights` read in flat fields or modes: `(row, value)` to `(row, channel)`."""
    readings: Floats = np.einsum("rct,ct->rc", values[:, cells], weights)
    return readings


def channel_noise(channels: Sequence[Channel], usual: Floats | float) -> Floats:
    """`(channel,)`: each instrument's own, or else the `usual`."""
    stated = np.array([channel.instrument.noise for channel in channels], float)
    return np.where(np.isnan(stated), usual, stated)


class Laws:
    """Between what instruments send and the velocities that the model works in. Samples are `(time, channel)`."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        laws = (channel.instrument.law for channel in channels)
        self._by_column = {column: law for column, law in enumerate(laws) if law}

    def velocities(self, samples: Floats) -> Floats:
        """`samples` itself if no channel has a law."""
        converted = samples.astype(np.float64) if self._by_column else samples
        for column, law in self._by_column.items():
            converted[:, column] = law.velocity(converted[:, column])
        return converted

    def readings(self, samples: Floats) -> Floats:
        """The inverse of `velocities`."""
        converted = samples.copy() if self._by_column else samples
        for column, law in self._by_column.items():
            converted[:, column] = law.reading(samples[:, column])
        return converted
