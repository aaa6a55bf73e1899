"""A trained model: the only way from samples to fields."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model.bundle.folder import Bundle, damaged, read_bundle
from flumecast.model.bundle.tensors import Statistics
from flumecast.model.channels import channel_weights
from flumecast.model.estimates import Estimates
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.engine import CPU, THREADS, Engine
from flumecast.model.inference.gaussian import by_mask
from flumecast.model.inference.moving import field_from_points
from flumecast.model.streaming.stream import Stream, checked, window_of
from flumecast.model.trust.agreement import MOST_SUSPECTS
from flumecast.model.trust.causes import diagnose

FRAMES_A_DECODE = 128


def load(folder: str | PathLike[str], threads: int = THREADS, provider: str = CPU) -> "Model":
    """Open and verify the bundle in `folder`. `threads` and `provider` are onnxruntime's, for decoding fields."""
    path, engine = Path(folder), Engine(threads, provider)
    bundle, digest = read_bundle(path)
    try:
        return Model(bundle, engine, path, digest)
    except FlumecastError as error:
        raise damaged(path, str(error)) from None


class Model:
    """Thread-safe. Samples are `(time, channel)`, NaN where missing; fields are `(time, component, y, x)`."""

    def __init__(self, bundle: Bundle, engine: Engine, path: Path = Path(), digest: str = "") -> None:
        self.manifest = manifest = bundle.manifest
        self.path, self.name, self.digest = path, path.absolute().name, digest
        self.grid, self.components, self.channels = manifest.grid, manifest.grid.components, manifest.channels
        self.x, self.y = np.array(self.grid.x), np.array(self.grid.y)
        self.rate, self.time_unit, self.lead = manifest.rate, manifest.time_unit, manifest.lead
        self.n_modes, self.conditions = manifest.n_modes, manifest.conditions
        self.window, self.calm_window = window_of(manifest, MOST_SUSPECTS), window_of(manifest, 1)
        self._conditions = [Condition(bundle, index, engine) for index in range(len(manifest.conditions))]

    def reconstruct(self, samples: ArrayLike, t: ArrayLike | None = None) -> Floats:
        """The field at each sample. Without `t`, samples are `1 / rate` apart."""
        return self.decode(self.estimate(samples, t))

    def uncertainty(self, samples: ArrayLike, t: ArrayLike | None = None) -> Floats:
        """The standard deviation of the error of `reconstruct`."""
        return self.spread(self.estimate(samples, t))

    def reconstruct_points(
        self, x: ArrayLike, y: ArrayLike, components: Sequence[str], values: ArrayLike, condition: int = 0
    ) -> Floats:
        """One field `(component, y, x)` from `values` of the named `components` at any points."""
        return field_from_points(self.grid, self._conditions[condition], x, y, components, values)

    def stream(self) -> Stream:
        return Stream(self.manifest, self._conditions)

    def estimate(self, samples: ArrayLike, t: ArrayLike | None = None) -> Estimates:
        values, stream = checked(samples, len(self.channels)), Stream(self.manifest, self._conditions, report=False)
        if not len(values):
            return stream.push(np.full((1, len(self.channels)), np.nan), [0.0])[:0]
        return stream.push(values, np.arange(len(values)) / self.rate if t is None else t)

    def diagnose(self, samples: ArrayLike, t: ArrayLike, condition: int = 0) -> str:
        """The likely cause of the misfit in `samples`, which must have one; "" if they are too few to tell."""
        values = checked(samples, len(self.channels))[:, : self.manifest.n_probing]
        return diagnose(self.manifest, self._conditions[condition], np.asarray(t, float), values)

    def decode(self, estimates: Estimates) -> Floats:
        if len(self._conditions) == 1 and not self.manifest.freestream and 0 < len(estimates) <= FRAMES_A_DECODE:
            return self._conditions[0].decode(estimates.coefficients)
        fields = np.empty((len(estimates), *self.grid.shape), np.float32)
        for condition, rows in self._batches(estimates):
            scale = estimates.scale[rows, None]
            decoded = condition.decode(estimates.coefficients[rows] / scale)
            fields[rows] = decoded * scale[..., None, None] if self.manifest.freestream else decoded
        return fields

    def decode_cells(self, estimates: Estimates, cells: Ints) -> Floats:
        """`(frame, cell)` for flat indices into `(component, y, x)`."""
        return self._decode_part(estimates, lambda own: (own.mean.take(cells), own.modes.take(cells, 1)))

    def decode_points(self, estimates: Estimates, x: ArrayLike, y: ArrayLike) -> Floats:
        """Virtual probes: `(frame, component, point)`, interpolated; NaN in a solid."""
        places = np.array((x, y), float).tobytes()
        values = self._decode_part(estimates, lambda condition: condition.at_points(places))
        return values.reshape(len(estimates), len(self.components), np.size(x))

    def expand(self, coefficients: Floats, condition: int = 0) -> Floats:
        """The fields of bare coefficients `(frame, mode)`."""
        return self._conditions[condition].decode(coefficients)

    def spread(self, estimates: Estimates) -> Floats:
        spreads = np.empty((len(estimates), self.grid.size), np.float32)
        for index, condition in enumerate(self._conditions):
            own = np.flatnonzero(estimates.condition == index)
            for mask, rows in by_mask(estimates.absent[own]):
                spreads[own[rows]] = condition.spread(mask)
        spreads *= estimates.scale[:, None]
        return spreads.reshape(-1, *self.grid.shape)

    def basis(self, condition: int = 0) -> tuple[Floats, Floats]:
        """The mean `(component, y, x)`, NaN in solids, and the modes `(mode, component, y, x)`."""
        return self.mean(condition), self._conditions[condition].modes.reshape(-1, *self.grid.shape)

    def mean(self, condition: int = 0) -> Floats:
        return self._conditions[condition].mean

    def fluctuation(self, condition: int = 0) -> Floats:
        """The training frames' r.m.s. fluctuation `(component, y, x)`."""
        return self._conditions[condition].statistics.fluctuation.reshape(self.grid.shape)

    def statistics(self, condition: int = 0) -> Statistics:
        return self._conditions[condition].statistics

    def read_channels(self, fields: Floats) -> Floats:
        """The samples that perfect probes would give in `fields`. A free-stream channel reads the training speed."""
        fluid = np.logical_and.reduce([condition.fluid for condition in self._conditions])
        cells, weights = channel_weights(self.grid, self.channels[: self.manifest.n_probing], fluid)
        samples = np.full((len(fields), len(self.channels)), self.manifest.freestream or 0, np.float32)
        samples[:, : len(cells)] = (fields.reshape(len(fields), self.grid.size)[:, cells] * weights).sum(-1)
        return samples

    def _decode_part(self, estimates: Estimates, part: Callable[[Condition], tuple[Floats, Floats]]) -> Floats:
        """From the mean `(value,)` and modes `(mode, value)` that `part` picks of each condition."""
        mean, modes = part(self._conditions[0])
        values: Floats = estimates.scale[:, None] * mean + estimates.coefficients @ modes
        for index, condition in enumerate(self._conditions[1:], 1):
            if (rows := estimates.condition == index).any():
                mean, modes = part(condition)
                values[rows] = estimates.scale[rows, None] * mean + estimates.coefficients[rows] @ modes
        return values

    def _batches(self, estimates: Estimates) -> Iterator[tuple[Condition, Ints]]:
        for index, condition in enumerate(self._conditions):
            rows = np.flatnonzero(estimates.condition == index)
            for start in range(0, len(rows), FRAMES_A_DECODE):
                yield condition, rows[start : start + FRAMES_A_DECODE]
