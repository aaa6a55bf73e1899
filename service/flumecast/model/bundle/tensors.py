"""statistics.onnx: what the runtime knows of one condition besides its two graphs.

An *input* is one sensing channel at one lag, lag-major, less its `centre` and over its `deviation`.
A tensor that a later release adds has a default, which stands for it in older bundles, or is in a group that they lack.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Self

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError


@dataclass(frozen=True)
class TensorGroup:
    """Tensors that serve one job, each stored under the name of its field."""

    @classmethod
    def pick(cls, stored: Mapping[str, Floats]) -> Self:
        """This group's tensors out of all that are `stored`."""
        for tensor in fields(cls):
            required = tensor.default is MISSING and tensor.default_factory is MISSING
            if required and tensor.name not in stored:
                raise FlumecastError(f"its statistics lack {tensor.name}")
        picked = {tensor.name: stored[tensor.name] for tensor in fields(cls) if tensor.name in stored}
        for values in picked.values():
            values.flags.writeable = False  # every stream shares them
        return cls(**picked)

    @classmethod
    def pick_if_stored(cls, stored: Mapping[str, Floats]) -> Self | None:
        """For a group that only some bundles have."""
        return cls.pick(stored) if fields(cls)[0].name in stored else None

    def by_name(self) -> dict[str, Floats]:
        """What is stored of this group."""
        return {tensor.name: getattr(self, tensor.name) for tensor in fields(self)}


@dataclass(frozen=True)
class InputStatistics(TensorGroup):
    """For standardising the inputs, and imputing those that are missing."""

    centre: Floats  # (channel,)
    deviation: Floats  # (channel,)
    covariance: Floats  # (input, input)
    gain: Floats  # (input, mode), the estimator's linear part
    sensitivity: Floats  # (input, input), the mean square field that inputs cause, as a quadratic form

    def by_input(self, by_channel: Floats) -> Floats:
        """`(channel,)` values, repeated for each lag."""
        return np.tile(by_channel, len(self.covariance) // len(self.centre))


@dataclass(frozen=True)
class AlarmLimits(TensorGroup):
    """Past these, a channel or the flow is distrusted."""

    reach: Floats  # (channel,) a value further from its centre is set aside
    jump: Floats  # (channel,) so is one further from its predecessors
    disagreement: Floats  # (channel,) the limit of a channel's mean residual
    quiet: Floats  # (channel,) the least variance of a live channel
    misfit: Floats  # () the limit of all channels' mean residual
    signature: Floats  # (feature,) the usual means and log r.m.s. of the first channels, over the settling time
    signature_covariance: Floats  # (feature, feature)
    strangeness: Floats  # () the limit of a signature's distance from the usual
    steady: Floats = field(default_factory=lambda: np.zeros(1))  # (channel,) 1 if it held its value in training too


@dataclass(frozen=True)
class ErrorMaps(TensorGroup):
    """The variance of the field's error, NaN in solids, scaled so that 1.96 deviations hold 95% of the errors."""

    error_variance: Floats  # (value,) with every input present
    network_variance: Floats  # (value,) added while the network is off


@dataclass(frozen=True)
class FieldStatistics(TensorGroup):
    """The training frames, for pictures and for sensors that move."""

    fluctuation: Floats  # (value,) r.m.s.
    mode_covariance: Floats  # (mode, mode)
    unexplained_variance: Floats  # (value,) probe noise and the modes left out


@dataclass(frozen=True)
class SpikeLimits(TensorGroup):
    """Only in a bundle with history."""

    spike_size: Floats  # (input,) a value further from what all the other inputs predict is a spike


@dataclass(frozen=True)
class Components(TensorGroup):
    """Only in a bundle that has one of the two groups below, which read the `Traits` of a window through these."""

    whitening: Floats  # (input, component), to the inputs' principal components, strongest first
    bands: Floats  # (component, band), each column an average


@dataclass(frozen=True)
class FrameErrors(TensorGroup):
    """The logarithm of a frame's r.m.s. error over the usual is linear in its traits."""

    error_of_components: Floats  # (component,), of the first few
    error_of_energies: Floats  # (band,)
    error_offset: Floats  # ()
    error_range: Floats  # (2,) which it is kept within


@dataclass(frozen=True)
class RigSigns(TensorGroup):
    """Sums of a window's features that show the flow's speed, a lag of all probes, and patterns of a loose mounting.

    The features are the newest inputs, the energies and the forms. The length of the patterns is the third *sign*.
    """

    sign_forms: Floats  # (component, form * component), of the first few
    sign_readout: Floats  # (feature, sum)
    usual_signs: Floats  # (sum,)
    usual_pattern: Floats  # () the patterns' square length on a sound rig, over the rig's watch
    sign_limits: Floats  # (sign,) over the same
    log_speeds: Floats  # (speed,) that can be followed
    signs_by_speed: Floats  # (speed, sign)
    speed_error_by_mounting: Floats  # () for each unit of that sign
    error_by_lag: Floats  # (2, any): values of that sign, and the mean square error added, over the usual
    error_by_mounting: Floats  # (2, any)


@dataclass(frozen=True)
class OutputStatistics(TensorGroup):
    """Only in a bundle with outputs. Variances are scaled so that 1.96 deviations hold 95% of the errors."""

    output_mean: Floats  # (output,) in training
    output_variance: Floats  # (output,) with every input present
    output_network_variance: Floats  # (output,) added while the outputs' network is off
    output_network_tolerance: Floats  # () it is off once a larger share of the inputs is imputed
    output_gain: Floats  # (input, output), the linear part


@dataclass(frozen=True)
class Unresolved(TensorGroup):
    """What the estimates lack of the true statistics. A *pair* is two components, as uu, uv and vv."""

    unresolved_stress: Floats  # (pair, point) the truth's less the estimates', with every input present
    unresolved_error: Floats  # (pair, point) its standard error
    unresolved_time: Floats  # (component, point) twice the time for which the error stays correlated
    network_stress: Floats  # (pair, point) more that they lack while the network is off
    mean_error: Floats  # (component, point) the standard error of the part of the mean that comes from training


@dataclass(frozen=True)
class HeldOutSpectra(TensorGroup):
    """Only where time was resolved. A *signal* is a component at one of the points, component-major, or an output."""

    band_frequencies: Floats  # (band,) their middles
    highest_frequency: Floats  # () half the rate of the training frames
    spectrum_points: Floats  # (any,) the numbers of the points
    log_true_density: Floats  # (band, signal) float16, as the next two
    log_resolved_share: Floats  # of the estimates' density over the truth's
    coherence: Floats  # the square of their correlation with the truth


@dataclass(frozen=True)
class SparseLibrary(TensorGroup):
    """Only in a bundle whose manifest has a `sparsity`."""

    probed_modes: Floats  # (mode, channel)


@dataclass(frozen=True)
class MomentCurve(TensorGroup):
    """parameter.onnx, of all conditions together. A *corner* is a recorded one; they are in order of rising value."""

    moment_channels: Floats  # (channel,), the places among the sensing channels of those that are read
    moment_centre: Floats  # (channel,)
    moment_deviation: Floats  # (channel,)
    moments: Floats  # (condition, moment), of the standardised channels; those in between too, by rising value
    moment_covariance: Floats  # (moment, moment), by chance within one condition
    position_error: Floats  # (corner,), r.m.s. over the span of recognition, in steps from corner to corner
    usual_distance: Floats  # (corner,), from the curve over the same, squared
    step_variance: Floats  # (corner - 1,), the mean square error of a field whose condition is a whole step off
