"""The three linear methods of Carter et al. (2021), section 3.3. They read the present sample only."""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.methods.method import Estimator

NEGLIGIBLE = 1e-6  # of the largest singular value: float32 data says nothing below it


def recovery(probed: Floats) -> Estimator:
    """Method 1, equation 5: invert the modes at the probes `(mode, channel)`. Best with Q-DEIM; unsafe at random."""
    return Estimator({"sparse_inverse": np.linalg.pinv(probed, 1e-12).T})


def extended_pod(probed: Floats, fluctuations: Floats, singular_values: Floats | None = None) -> Estimator:
    """Method 2, equation 6: the probes' own POD stands in for the field's, with the signs of equations 8 and 9.

    With the field's `singular_values` it is Method 3, equation 7, which also takes on the field's amplitudes.
    """
    _, probe_values, probe_basis = (part[: len(probed)] for part in np.linalg.svd(fluctuations, full_matrices=False))
    probe_basis *= np.where(probe_basis.max(1) >= -probe_basis.min(1), 1, -1)[:, None]
    chain = {"probe_basis": probe_basis}
    if singular_values is not None:
        real = probe_values > NEGLIGIBLE * probe_values[0]
        chain["rescaling"] = np.diag(real * singular_values / np.where(real, probe_values, 1))
    chain["sign_matrix"] = np.diag(np.where((probe_basis * probed).mean(1) < 0, -1.0, 1.0))
    return Estimator(chain)
