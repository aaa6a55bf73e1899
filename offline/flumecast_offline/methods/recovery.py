"""Method 1 of Carter et al. (2021), equation 5: invert the modes at the probes.

Choose it with Q-DEIM's placement and many probes. With probes at random the inverse is unsafe.
"""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.methods.estimator import Estimator, LinearChain
from flumecast_offline.methods.instant import AerofoilMethod
from flumecast_offline.probes.examples import Examples

SINGULAR = 1e-12  # of the largest singular value: the paper inverts everything, so only exact zeros are left out


class Recovery(AerofoilMethod):
    name = "recovery"

    def estimator(self, probed: Floats, examples: Examples, basis: Basis) -> Estimator:
        return LinearChain({"sparse_inverse": np.linalg.pinv(probed, SINGULAR).T})
