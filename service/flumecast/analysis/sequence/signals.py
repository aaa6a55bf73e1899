"""What can be read of each frame without decoding its field: virtual probes, outputs and channels."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Self

import numpy as np

from flumecast.analysis.cropping import parse_places
from flumecast.analysis.labelled import Variable
from flumecast.analysis.sequence.source import Frames
from flumecast.analysis.views import frames_per_decode, layer_units, uncertainty_layers
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError, listing
from flumecast.model import Estimates, Health, Model
from flumecast.model.geometry import derived

AT = "@"  # between a layer and its place, as in v@1.5,0.2


def named_units(model: Model) -> dict[str, str]:
    """The unit of each output and channel, by its name."""
    return {each.name: each.unit for each in model.outputs} | {each.name: each.unit for each in model.channels}


class Signals:
    """`layers` at `points`, each given as "x,y", and the outputs and channels in `names`.

    Attributes:
        places: `(point, axis)`.
        layers, named: the unit of each, by its name.
    """

    def __init__(
        self, model: Model, points: Sequence[str] = (), layers: str | None = None, names: Sequence[str] = ()
    ) -> None:
        self.model = model
        self.places = parse_places(model.grid, points) if points else np.empty((0, len(model.grid.axes)))
        if layers and not points:
            raise FlumecastError("Layers are read at points: give at least one, as x,y.")
        self.layers = layer_units(model.grid, layers) if points else {}
        self.outputs = {output.name: index for index, output in enumerate(model.outputs)}
        self._channels = {channel.name: index for index, channel in enumerate(model.channels)}
        known = named_units(model)
        for name in names:
            if name not in known:
                raise FlumecastError(f"There is no output or channel {name[:100]!r}; this model has {listing(known)}.")
            if name in self.layers:
                raise FlumecastError(f"{name} is both a layer and a channel. Ask for them one at a time.")
        self.named = {name: known[name] for name in names}
        self._slope_shapes = cache(self._slopes_at_places)

    @classmethod
    def one(cls, model: Model, name: str) -> Self:
        """An output, a channel, or a layer at a place, as in "v@1.5,0.2"."""
        layer, at, place = name.rpartition(AT)
        if not at or name in named_units(model):
            return cls(model, names=[name])
        signals = cls(model, [place], layer)
        if len(signals) != 1:
            raise FlumecastError(f"{name[:100]!r} must name one layer at one place, as in v@1.5,0.2.")
        return signals

    def __len__(self) -> int:
        return len(self.layers) * len(self.places) + len(self.named)

    def coordinates(self) -> dict[str, Variable]:
        """Of the points, if there are any."""
        grid = self.model.grid
        along = zip(grid.axes, self.places.T, strict=True)
        return {axis: Variable(("point",), at, grid.coordinate_unit(axis)) for axis, at in along if len(at)}

    def read(self, frames: Frames) -> Floats:
        """`(frame, signal)`: each layer at every point, and then the named. A channel is NaN while it is set aside."""
        columns = [np.empty((len(frames), 0), np.float32)]
        if self.layers:
            components = self.model.runtime.decode_places(frames.estimates, self.places)
            columns += [self._layer(name, components, frames.estimates) for name in self.layers]
        for name in self.named:
            if name in self.outputs:
                columns.append(frames.estimates.outputs[:, [self.outputs[name]]])
            else:
                column = [self._channels[name]]
                is_used = frames.estimates.health[:, column] == Health.OK
                columns.append(np.where(is_used, frames.samples[:, column], np.nan))
        return np.concatenate(columns, 1, dtype=np.float32)

    def split(self, values: Floats) -> dict[str, Floats]:
        """`(..., signal)` by name: `(..., point)` for a layer, and `(...)` for the others."""
        n_points = len(self.places)
        parts = {name: values[..., i * n_points : (i + 1) * n_points] for i, name in enumerate(self.layers)}
        return parts | {name: values[..., i] for i, name in enumerate(self.named, len(self.layers) * n_points)}

    def interpolate(self, values: Floats, condition: int) -> Floats:
        """From `(..., point)` of the whole geometry to `(..., place)`."""
        points, weights = self.model.grid.stencil(self.places, self.model.runtime.conditions[condition].decoder.fluid)
        return np.asarray((values[..., points] * weights).sum(-1))

    def _layer(self, name: str, components: Floats, estimates: Estimates) -> Floats:
        grid = self.model.grid
        if name in grid.components:
            return components[:, grid.component_index(name)]
        if name == "speed":
            velocity = [grid.component_index(each) for each in derived.velocity_names(grid)]
            return np.asarray(np.linalg.norm(components[:, velocity], axis=1))
        if name in derived.OF_SLOPES:
            return derived.from_slopes(grid, partial(self._slope, estimates), name)
        return self._spread(grid.component_index(uncertainty_layers(grid)[name]), estimates)

    def _slope(self, estimates: Estimates, of: str, along: str) -> Floats:
        """A derivative is linear in the coefficients, as a component is."""
        weights = np.column_stack((estimates.scale, estimates.coefficients))
        slopes = np.empty((len(estimates), len(self.places)), np.float32)
        for condition in np.unique(estimates.condition).tolist():
            rows = estimates.condition == condition
            slopes[rows] = weights[rows] @ self._slope_shapes(condition, of, along)
        return slopes

    def _slopes_at_places(self, condition: int, of: str, along: str) -> Floats:
        """`(1 + mode, place)`, of the mean and of each mode."""
        grid = self.model.grid
        mean = self.model.runtime.mean(condition)
        modes = self.model.runtime.modes(condition)
        step = frames_per_decode(grid)
        pieces = [mean[None], *(modes[start : start + step] for start in range(0, len(modes), step))]
        slopes = (derived.slope(grid, piece + 0 * mean, of, along) for piece in pieces)  # NaN marks the solids
        return np.vstack([self.interpolate(piece.reshape(len(piece), -1), condition) for piece in slopes])

    def _spread(self, component: int, estimates: Estimates) -> Floats:
        spreads = np.empty((len(estimates), len(self.places)), np.float32)
        step = frames_per_decode(self.model.grid)
        for condition in np.unique(estimates.condition).tolist():
            frames = np.flatnonzero(estimates.condition == condition)
            for rows in np.array_split(frames, range(step, len(frames), step)):
                whole = self.model.runtime.spread(estimates[rows])[:, component]
                spreads[rows] = self.interpolate(whole.reshape(len(rows), -1), condition)
        return spreads
