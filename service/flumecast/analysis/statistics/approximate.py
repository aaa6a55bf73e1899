"""The unresolved stresses of a bundle that does not store them, from what it does store."""

import numpy as np

from flumecast.analysis.statistics.pairs import geometric_means, stress_of, variance_rows
from flumecast.model import Model
from flumecast.model.bundle.tensors import Unresolved

DOUBT = 0.15  # the standard error of the result, as a share of it
INDEPENDENT_FRAMES = 50  # that its training is taken to have had, for the error of its mean


def approximate_unresolved(model: Model, index: int) -> Unresolved:
    """The training frames' stresses, less those of the linear stage's estimates, less what a network adds to these.

    What the modes leave out is known only by its variances, so it adds no shear stress.
    """
    condition = model.runtime.conditions[index]
    by_point = (len(model.components), model.grid.n_points)
    variances = variance_rows(len(model.components))
    modes = condition.decoder.modes.reshape(-1, *by_point)
    gain = condition.inputs.gain
    in_modes = stress_of(condition.field.mode_covariance, modes)
    linear = in_modes - stress_of(gain.T @ condition.inputs.covariance @ gain, modes)
    linear[variances] += np.square(condition.field.fluctuation).reshape(by_point) - in_modes[variances]

    missed = linear[variances]
    of_network = condition.errors.network_variance.reshape(by_point)
    kept = 1 - np.divide(of_network, missed, out=np.zeros_like(missed), where=missed > 0)
    stress = linear * geometric_means(kept)
    return Unresolved(
        unresolved_stress=stress,
        unresolved_error=DOUBT * geometric_means(np.abs(stress[variances])),
        unresolved_time=np.full(by_point, 1 / model.rate),
        network_stress=linear - stress,
        mean_error=np.sqrt(condition.errors.error_variance.reshape(by_point) / INDEPENDENT_FRAMES),
    )
