"""statistics.onnx: what the runtime knows of one condition besides its two graphs."""

from dataclasses import dataclass

from flumecast.arrays import Floats


@dataclass(frozen=True)
class Statistics:
    """An input is one channel at one lag, lag-major, less its `centre` and over its `deviation`."""

    centre: Floats  # (channel,)
    deviation: Floats  # (channel,)
    covariance: Floats  # (input, input)
    gain: Floats  # (input, mode), the estimator's linear part
    sensitivity: Floats  # (input, input), the mean square field that inputs cause, as a quadratic form
    reach: Floats  # (channel,) a value further from its centre is set aside
    jump: Floats  # (channel,) so is one further from its predecessors
    disagreement: Floats  # (channel,) the limit of a channel's mean residual
    quiet: Floats  # (channel,) the least variance of a live channel
    misfit: Floats  # () the limit of all channels' mean residual
    signature: Floats  # (feature,) the usual means and log r.m.s. of the first channels, over the settling time
    signature_covariance: Floats  # (feature, feature)
    strangeness: Floats  # () the limit of a signature's distance from the usual
    error_variance: Floats  # (value,) with every input present
    network_variance: Floats  # (value,) added while the network is off
    fluctuation: Floats  # (value,) r.m.s. over the training frames
    mode_covariance: Floats  # (mode, mode)
    unexplained_variance: Floats  # (value,) probe noise and the modes left out
    probed_modes: Floats  # (mode, channel), the library of `l1`; otherwise empty
