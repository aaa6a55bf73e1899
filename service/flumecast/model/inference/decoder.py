"""One condition's mean and modes: from coefficients to fields, whole or at a few places."""

from functools import cached_property

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model.bundle.folder import Bundle, graph_name
from flumecast.model.geometry.interface import Geometry
from flumecast.model.inference.cache import Cache
from flumecast.model.inference.engine import CPU, Engine, Graph


class Decoder:
    """Its arrays are shared between callers, and so are read-only.

    Attributes:
        idle_files: the bundle's exact decoder, as large as the modes, if the fast one runs in its place.
    """

    def __init__(self, bundle: Bundle, condition: int, engine: Engine) -> None:
        self._geometry: Geometry = bundle.manifest.grid
        self._n_modes = bundle.manifest.n_modes
        self._is_quantised = engine.provider == CPU and bundle.has_graph("fast_decoder", condition)
        self._graph = Graph(bundle.graph("fast_decoder" if self._is_quantised else "global_basis", condition), engine)
        self.idle_files = [graph_name("global_basis", condition)] if self._is_quantised else []
        self._places: Cache[tuple[Floats, Floats]] = Cache()
        if self._graph.shapes != {"coefficients": (self._n_modes,), "field": self._geometry.shape}:
            raise FlumecastError("its manifest and its graphs disagree on the grid or the modes")

    def __call__(self, coefficients: Floats) -> Floats:
        """Fields `(frame, *shape)` from coefficients `(frame, mode)`."""
        return self._graph(coefficients=np.ascontiguousarray(coefficients, np.float32))

    @cached_property
    def mean(self) -> Floats:
        """`(value,)`, NaN in solids."""
        mean = self(np.zeros((1, self._n_modes))).ravel()
        mean.flags.writeable = False
        return mean

    @cached_property
    def fluid(self) -> Bools:
        """`(point,)`."""
        return np.asarray(np.isfinite(self.mean).reshape(-1, self._geometry.n_points).all(0))

    @cached_property
    def modes(self) -> Floats:
        """`(mode, value)`, zero in solids. They are those of the graph in use, so points agree with whole fields."""
        weights = self._graph.weights()
        if not self._is_quantised:
            return weights["global_basis"]
        strong = weights["strong_modes_and_mean"][:-1]
        modes = np.empty((self._n_modes, self._geometry.size), np.float32)
        modes[: len(strong)] = strong
        weak = np.multiply(weights["weak_modes"], weights["steps"], out=modes[len(strong) :])
        weak /= weights["balance"][:, None]
        modes.flags.writeable = False
        return modes

    def at_places(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean `(component * place,)` and modes `(mode, component * place)` at `places` `(place, axis)`."""
        return self._places.get(places.tobytes(), lambda: self._interpolate(places))

    def _interpolate(self, places: Floats) -> tuple[Floats, Floats]:
        points, weights = self._geometry.stencil(places, self.fluid)
        cells = points + np.arange(0, self._geometry.size, self._geometry.n_points)[:, None, None]
        mean = (self.mean.take(cells) * weights).sum(-1).astype(np.float32)
        modes = (self.modes.take(cells, 1) * weights).sum(-1).astype(np.float32)
        return mean.ravel(), modes.reshape(len(modes), -1)
