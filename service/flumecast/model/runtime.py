"""A bundle's graphs at work, on plain arrays: what the server and the trainer need beyond `Model`."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.folder import PARAMETER, SURROUNDINGS, Bundle
from flumecast.model.bundle.tensors import MomentCurve
from flumecast.model.channels import Role
from flumecast.model.estimates import Estimates
from flumecast.model.geometry.interface import Geometry
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.engine import Engine, Graph
from flumecast.model.inference.gaussian import by_mask
from flumecast.model.inference.moments import CurveReader
from flumecast.model.sensing import ChannelReader, Laws
from flumecast.model.streaming.commands import Commands
from flumecast.model.streaming.stream import Stream
from flumecast.model.streaming.window import window

FRAMES_A_DECODE = 128  # the modes are read once for this many, and onnxruntime keeps a buffer of their size


class Runtime:
    """Thread-safe. Arguments are not checked, and arrays that are handed out may be shared and read-only."""

    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        manifest = bundle.manifest
        self.engine = engine
        self.geometry: Geometry = manifest.grid
        self.conditions = [Condition(bundle, index, engine) for index in range(len(manifest.conditions))]
        idle = [name for each in self.conditions for name in each.decoder.idle_files]
        self.bundle = bundle.with_shelved(idle + [name for name in bundle.files if name.startswith(SURROUNDINGS)])
        watches_rig = all(condition.rig_signs for condition in self.conditions)
        self.window = window(manifest, watches_rig, manifest.rules.most_suspects)
        self.calm_window = window(manifest, watches_rig, suspects=1)  # enough for as long as `Stream.calm` holds
        self.laws = Laws(manifest.channels)
        self._commands = Commands(manifest) if manifest.columns(Role.INPUT) else None
        self._curve: CurveReader | None = None
        if manifest.parameter:
            self._curve = CurveReader(MomentCurve.pick(Graph(bundle.graph(PARAMETER, 0), Engine()).constants()))
        self._manifest = manifest

    def stream(self, report: bool = True) -> Stream:
        """A fresh stream. Without `report` it gives no events, and spends nothing on their causes."""
        return Stream(self._manifest, self.conditions, self.laws, self._commands, self._curve, report)

    def decode(self, estimates: Estimates) -> Floats:
        """Fields `(frame, *shape)`."""
        rescaled = bool((estimates.scale != 1).any())
        if len(self.conditions) == 1 and not rescaled and 0 < len(estimates) <= FRAMES_A_DECODE:
            return self.conditions[0].decoder(estimates.coefficients)
        fields = np.empty((len(estimates), self.geometry.size), np.float32)
        for condition, frames in self._by_condition(estimates):
            for start in range(0, len(frames), FRAMES_A_DECODE):
                rows = frames[start : start + FRAMES_A_DECODE]
                scale = estimates.scale[rows, None]
                decoded = condition.decoder(estimates.coefficients[rows] / scale).reshape(len(rows), -1)
                fields[rows] = decoded * scale if rescaled else decoded
        return fields.reshape(-1, *self.geometry.shape)

    def decode_places(self, estimates: Estimates, places: Floats) -> Floats:
        """Virtual probes at `places` `(place, axis)`: `(frame, component, place)`, interpolated; NaN in a solid."""
        mean, modes = self.conditions[0].decoder.at_places(places)
        values: Floats = estimates.scale[:, None] * mean + estimates.coefficients @ modes
        for index, condition in enumerate(self.conditions[1:], 1):
            rows = estimates.condition == index
            if rows.any():
                mean, modes = condition.decoder.at_places(places)
                values[rows] = estimates.scale[rows, None] * mean + estimates.coefficients[rows] @ modes
        return values.reshape(len(estimates), len(self.geometry.components), len(places))

    def expand(self, coefficients: Floats, condition: int = 0) -> Floats:
        """The fields of bare coefficients `(frame, mode)`."""
        return self.conditions[condition].decoder(coefficients)

    def spread(self, estimates: Estimates) -> Floats:
        """The standard deviation of the error of `decode`, in the same shape."""
        spreads = np.empty((len(estimates), self.geometry.size), np.float32)
        for condition, frames in self._by_condition(estimates):
            for mask, rows in by_mask(estimates.absent[frames]):
                spreads[frames[rows]] = condition.spread(mask)
            unsure = frames[estimates.speed_error[frames] > 0]
            of_speed = (estimates.speed_error / estimates.widening)[unsure, None] * condition.decoder.mean
            spreads[unsure] = np.hypot(spreads[unsure], of_speed)
        spreads *= (estimates.scale * estimates.widening)[:, None]
        return spreads.reshape(-1, *self.geometry.shape)

    def mean(self, condition: int = 0) -> Floats:
        """The training frames' mean field, NaN in solids."""
        return self.conditions[condition].decoder.mean.reshape(self.geometry.shape)

    def modes(self, condition: int = 0) -> Floats:
        """`(mode, *shape)`, zero in solids."""
        return self.conditions[condition].decoder.modes.reshape(-1, *self.geometry.shape)

    def fluctuation(self, condition: int = 0) -> Floats:
        """The training frames' r.m.s. fluctuation, as a field."""
        return self.conditions[condition].field.fluctuation.reshape(self.geometry.shape)

    def read_channels(self, fields: Floats) -> Floats:
        """The samples that its probes would give in fields, at once, without noise and at the training speed."""
        return self.whole_samples(self.sense(fields))

    def sense(self, fields: Floats) -> Floats:
        """What the sensing channels read in fields, flat or not, before any law. A field does not show an input."""
        channels = self._manifest.sensing_channels
        is_probe = np.array([channel.role is not Role.INPUT for channel in channels])
        reader = ChannelReader(self.geometry, list(compress(channels, is_probe)), self.fluid)
        sensed = np.full((len(fields), len(channels)), np.nan)
        sensed[:, is_probe] = reader.read(fields.reshape(len(fields), self.geometry.size)[:, reader.cells])
        return sensed

    @property
    def fluid(self) -> Bools:
        """`(point,)`, in every condition."""
        return np.asarray(np.logical_and.reduce([condition.decoder.fluid for condition in self.conditions]))

    def whole_samples(self, sensed: Floats, speed: float | None = None) -> Floats:
        """Samples as they are fed, from the sensing channels and a free-stream `speed`; by default the training one.

        Any parameter and any plan are missing.
        """
        samples = np.full((len(sensed), len(self._manifest.channels)), np.nan, np.float32)
        samples[:, self._manifest.sensing_columns] = sensed
        samples[:, self._manifest.columns(Role.FREE_STREAM)] = speed or self._manifest.freestream or np.nan
        return self.laws.readings(samples)

    def _by_condition(self, estimates: Estimates) -> Iterator[tuple[Condition, Ints]]:
        for index, condition in enumerate(self.conditions):
            yield condition, np.flatnonzero(estimates.condition == index)
