"""outputs.onnx: one condition's outputs from the same inputs as its coefficients, and how far to trust them."""

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.tensors import OutputStatistics
from flumecast.model.inference.cache import Cache
from flumecast.model.inference.estimator import EstimatorGraph
from flumecast.model.inference.gaussian import Gaussian, by_mask


class OutputEstimator:
    """`gaussian` is that of the inputs."""

    def __init__(self, graph: EstimatorGraph, statistics: OutputStatistics, gaussian: Gaussian) -> None:
        self._graph = graph
        self._statistics = statistics
        self._gaussian = gaussian
        self._of_imputing: Cache[Floats] = Cache()

    def __call__(self, fluctuations: Floats, absent: Bools) -> tuple[Floats, Floats]:
        """The outputs and the variance of their errors, both `(frame, output)`."""
        stored = self._statistics
        network_is_off = absent.sum(1) > stored.output_network_tolerance * absent.shape[1]
        variance = stored.output_variance + network_is_off[:, None] * stored.output_network_variance
        if absent.any():
            for mask, rows in by_mask(absent):
                variance[rows] += self._added_variance(mask)
        return self._graph(fluctuations, absent, ~network_is_off), variance

    def _added_variance(self, mask: Bools) -> Floats:
        def of_mask() -> Floats:
            gain = self._statistics.output_gain[mask]
            return np.asarray((gain * (self._gaussian.missing_covariance(mask) @ gain)).sum(0))

        return self._of_imputing.get(mask.tobytes(), of_mask)
