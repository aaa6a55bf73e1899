"""statistics.onnx: what the runtime knows of one condition besides its two graphs.

An *input* is one sensing channel at one lag, lag-major, less its `centre` and over its `deviation`.
A tensor that a later release adds has a default, which stands for it in older bundles.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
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
class SparseLibrary(TensorGroup):
    """Only in a bundle whose manifest has a `sparsity`."""

    probed_modes: Floats  # (mode, channel)
