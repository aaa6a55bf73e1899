"""One flow condition of a model: its estimator, its decoder and its error."""

from functools import cached_property

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model.bundle.folder import OUTPUTS, Bundle
from flumecast.model.bundle.tensors import (
    AlarmLimits,
    Components,
    ErrorMaps,
    FieldStatistics,
    FrameErrors,
    HeldOutSpectra,
    InputStatistics,
    OutputStatistics,
    RigSigns,
    SpikeLimits,
    Unresolved,
)
from flumecast.model.inference.cache import Cache
from flumecast.model.inference.decoder import Decoder
from flumecast.model.inference.engine import Engine, Graph
from flumecast.model.inference.estimator import load_estimator
from flumecast.model.inference.gaussian import Gaussian
from flumecast.model.inference.outputs import OutputEstimator
from flumecast.model.inference.residuals import ChannelResiduals
from flumecast.model.inference.spikes import SpikeFinder
from flumecast.model.inference.traits import TraitReader

SHAPES_AT_ONCE = 64  # each is a whole field; this many read the modes efficiently and take little memory


class Condition:
    """*Readings* are `(frame, input)` in the data's units; *inputs* are the same, standardised and complete."""

    def __init__(self, bundle: Bundle, index: int, engine: Engine) -> None:
        manifest = bundle.manifest
        n_channels = len(manifest.sensing_columns)
        self.decoder = Decoder(bundle, index, engine)

        tensors = Graph(bundle.graph("statistics", index), Engine()).constants()
        self.inputs = InputStatistics.pick(tensors)
        self.limits = AlarmLimits.pick(tensors)
        self.field = FieldStatistics.pick(tensors)
        self.errors = ErrorMaps.pick(tensors)
        self.frame_errors = FrameErrors.pick_if_stored(tensors)
        self.unresolved = Unresolved.pick_if_stored(tensors)
        self.held_out_spectra = HeldOutSpectra.pick_if_stored(tensors)
        self.rig_signs = RigSigns.pick_if_stored(tensors)
        if self.inputs.gain.shape != (len(manifest.memory.lags) * n_channels, manifest.n_modes):
            raise FlumecastError("its manifest and its graphs disagree on the channels, lags or modes")

        self.gaussian = Gaussian(self.inputs.covariance, self.inputs.sensitivity)
        self.residuals = ChannelResiduals(self.gaussian.precision, n_channels, manifest.rules.residual_floor)
        self.signatures = Gaussian(self.limits.signature_covariance)
        components = Components.pick_if_stored(tensors)
        self.traits = TraitReader(components) if components else None
        spike_limits = SpikeLimits.pick_if_stored(tensors)
        self.spikes = (
            SpikeFinder(self.inputs.covariance, spike_limits.spike_size, n_channels, manifest.rules)
            if spike_limits
            else None
        )
        self._centre = self.inputs.by_input(self.inputs.centre)
        self._deviation = self.inputs.by_input(self.inputs.deviation)
        self._estimator = load_estimator(
            bundle.graph("estimator", index), self._centre, manifest.sparsity, tensors, manifest.rules
        )
        self._outputs: OutputEstimator | None = None
        self.output_statistics = OutputStatistics.pick(tensors) if manifest.fitted_outputs else None
        if self.output_statistics:
            graph = load_estimator(bundle.graph(OUTPUTS, index), self._centre, None, tensors, manifest.rules)
            self._outputs = OutputEstimator(graph, self.output_statistics, self.gaussian)
        self._tail_freedom = manifest.rules.tail_freedom
        self._network_tolerance = manifest.network_tolerance or 0

        fluid_values = max(1, np.isfinite(self.errors.error_variance).sum())
        self._usual_variance = np.nansum(self.errors.error_variance) / fluid_values
        self._network_variance = np.nansum(self.errors.network_variance) / fluid_values
        self._spreads: Cache[Floats] = Cache()

    def standardise(self, readings: Floats, absent: Bools) -> tuple[Floats, Floats]:
        """The inputs, with the absent ones imputed, and the mean square error that this adds to each field."""
        inputs = (readings - self._centre) / self._deviation
        return inputs, self.gaussian.fill(inputs, absent)

    def surprise(self, inputs: Floats, absent: Bools) -> Floats:
        """How unlikely each frame is here. Comparable between conditions, each of which has its own deviations."""
        return self.gaussian.surprise(inputs, absent, self._tail_freedom) + ~absent @ np.log(self._deviation)

    def estimate(self, inputs: Floats, absent: Bools, added_variance: Floats) -> tuple[Floats, Floats]:
        """Coefficients `(frame, mode)`, and the expected mean square error of each field."""
        network_is_off = self.network_is_off(absent)
        coefficients = self._estimator(inputs * self._deviation, absent, ~network_is_off)
        return coefficients, self._usual_variance + added_variance + network_is_off * self._network_variance

    def estimate_outputs(self, inputs: Floats, absent: Bools) -> tuple[Floats, Floats]:
        """For a model that has outputs: them and the variance of their errors, both `(frame, output)`."""
        assert self._outputs
        return self._outputs(inputs * self._deviation, absent)

    @cached_property
    def mean_square(self) -> float:
        """Of the mean field, which an error in the speed multiplies."""
        return float(np.nanmean(np.square(self.decoder.mean)))

    def spread(self, mask: Bools) -> Floats:
        """The error's standard deviation `(value,)` when the inputs in `mask` are imputed."""
        return self._spreads.get(mask.tobytes(), lambda: self._widened_spread(mask))

    def _widened_spread(self, mask: Bools) -> Floats:
        variance = self.errors.error_variance + self.network_is_off(mask) * self.errors.network_variance
        # Independent errors of the coefficients, as rows; the QR leaves no more of them than there are modes.
        errors = np.linalg.cholesky(self.gaussian.missing_covariance(mask)).T @ self.inputs.gain[mask]
        errors = np.asarray(np.linalg.qr(errors, mode="r"), np.float32)
        for start in range(0, len(errors), SHAPES_AT_ONCE):
            shapes = errors[start : start + SHAPES_AT_ONCE] @ self.decoder.modes
            variance += np.einsum("kv,kv->v", shapes, shapes)
        return np.sqrt(variance, dtype=np.float32)

    def network_is_off(self, absent: Bools) -> Bools:
        """For each frame, whether too many of its inputs are imputed for the network."""
        is_off: Bools = absent.sum(-1) > self._network_tolerance * absent.shape[-1]
        return is_off
