"""One flow condition of a model: its estimator, its decoder and its error."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cached_property
from typing import TypeVar

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model.bundle.folder import Bundle, file_name
from flumecast.model.bundle.tensors import Statistics
from flumecast.model.inference.engine import CPU, Engine, Graph
from flumecast.model.inference.estimator import EstimatorGraph
from flumecast.model.inference.gaussian import Gaussian

T = TypeVar("T")
CACHED, SHAPES_A_DECODE = 16, 16
PROBING_AMPLITUDE = 2.0**32  # so large that the mean's rounding vanishes beside a mode


class Condition:
    def __init__(self, bundle: Bundle, index: int, engine: Engine) -> None:
        self._manifest = manifest = bundle.manifest
        fast = engine.provider == CPU and file_name("fast_decoder", index) in bundle.graphs
        self._decoder = Graph(bundle.graph("fast_decoder" if fast else "global_basis", index), engine)
        tensors = Graph(bundle.graph("statistics", index), Engine()).constants()
        if wrong := set(tensors) ^ {field.name for field in fields(Statistics)}:
            raise FlumecastError(f"its statistics are not those of its format, in {min(wrong)}")
        self.statistics = known = Statistics(**tensors)
        inputs = len(manifest.memory.lags) * manifest.n_probing
        if self._decoder.shapes["field"] != manifest.grid.shape or known.gain.shape != (inputs, manifest.n_modes):
            raise FlumecastError("its manifest and its graphs disagree on the grid, channels, lags or modes")
        self.gaussian = Gaussian(known.covariance, manifest.n_probing, known.sensitivity)
        self.signatures = Gaussian(known.signature_covariance, 1)
        self._centre, self._deviation = (np.tile(a, len(manifest.memory.lags)) for a in (known.centre, known.deviation))
        estimator = bundle.graph("estimator", index)
        self._estimator = EstimatorGraph(estimator, self._centre, manifest.sparsity, known.probed_modes)
        fluid = max(1, np.isfinite(known.error_variance).sum())
        self._error, self._network = (np.nansum(v) / fluid for v in (known.error_variance, known.network_variance))
        self._spreads: dict[bytes, Floats] = {}
        self._points: dict[bytes, tuple[Floats, Floats]] = {}

    def standardise(self, readings: Floats, absent: Bools) -> tuple[Floats, Floats]:
        """Inputs `(frame, input)` with the absent ones imputed, and the mean square field that costs."""
        inputs = (readings - self._centre) / self._deviation
        return inputs, self.gaussian.fill(inputs, absent)

    def surprise(self, inputs: Floats, absent: Bools) -> Floats:
        """Comparable between conditions, each of which has its own deviations."""
        return self.gaussian.surprise(inputs, absent) + ~absent @ np.log(self._deviation)

    def estimate(self, inputs: Floats, absent: Bools, lost: Floats) -> tuple[Floats, Floats]:
        """Coefficients `(frame, mode)` and the expected mean square error of each frame."""
        off = self._network_is_off(absent)
        return self._estimator(inputs * self._deviation, absent, ~off), self._error + lost + off * self._network

    def decode(self, coefficients: Floats) -> Floats:
        return self._decoder(coefficients=np.ascontiguousarray(coefficients, np.float32))

    @cached_property
    def mean(self) -> Floats:
        mean: Floats = self.decode(np.zeros((1, self._manifest.n_modes)))[0]
        return mean

    @cached_property
    def fluid(self) -> Bools:
        return np.asarray(np.isfinite(self.mean).all(0))

    @cached_property
    def modes(self) -> Floats:
        """`(mode, value)`, zero in solids; read through the decoder, so that the two always agree."""
        modes = np.empty((self._manifest.n_modes, self.mean.size), np.float32)
        for start, block in self._shapes(np.eye(len(modes))):
            modes[start : start + len(block)] = block
        return modes

    def at_points(self, places: bytes) -> tuple[Floats, Floats]:
        """The mean `(component * point,)` and modes `(mode, component * point)` at `places`: float64 x, then y."""

        def interpolate() -> tuple[Floats, Floats]:
            x, y = np.frombuffer(places).reshape(2, -1)
            cells, weights = self._manifest.grid.stencil(x, y, self.fluid)
            cells = cells + np.arange(0, self.mean.size, self.fluid.size)[:, None, None]
            mean, modes = ((a.take(cells, -1) * weights).sum(-1).astype("f4") for a in (self.mean.ravel(), self.modes))
            return mean.ravel(), modes.reshape(len(modes), -1)

        return _remembered(self._points, places, interpolate)

    def spread(self, mask: Bools) -> Floats:
        """The error's standard deviation `(value,)` when the inputs in `mask` are imputed."""

        def widen() -> Floats:
            variance = self.statistics.error_variance + self._network_is_off(mask) * self.statistics.network_variance
            factor = np.linalg.cholesky(self.gaussian.doubt(mask)).T @ self.statistics.gain[mask]
            for _, shapes in self._shapes(np.asarray(np.linalg.qr(factor, mode="r"))):
                variance += np.einsum("kv,kv->v", shapes, shapes)
            return np.sqrt(variance, dtype=np.float32)

        return _remembered(self._spreads, mask.tobytes(), widen)

    def _shapes(self, coefficients: Floats) -> Iterator[tuple[int, Floats]]:
        """`coefficients @ modes`, in blocks with their first rows."""
        for start in range(0, len(coefficients), SHAPES_A_DECODE):
            block = coefficients[start : start + SHAPES_A_DECODE]
            size = np.float32(PROBING_AMPLITUDE / (np.abs(block).max() or 1))
            shapes = ((self.decode(block * size) - self.mean) / size).reshape(len(block), -1)
            shapes[:, np.isnan(self.mean.ravel())] = 0
            yield start, shapes

    def _network_is_off(self, absent: Bools) -> Bools:
        off: Bools = absent.sum(-1) > (self._manifest.network_tolerance or 0) * absent.shape[-1]
        return off


def _remembered(cache: dict[bytes, T], key: bytes, work: Callable[[], T]) -> T:
    """`lru_cache` on a method would tie a cycle, and keep a model's memory until the collector happens by."""
    if (found := cache.get(key)) is None:
        if len(cache) >= CACHED:
            cache.clear()
        found = cache[key] = work()
    return found
