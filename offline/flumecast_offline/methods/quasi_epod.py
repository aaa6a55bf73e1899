"""Method 3 of Carter et al. (2021), equation 7: Method 2, with the amplitudes of the field's own modes.

Choose it over Method 2 when the field's energy matters more than the least error.
"""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.methods.epod import ExtendedPod

NEGLIGIBLE = 1e-6  # of the largest singular value: float32 data says nothing below it


class QuasiExtendedPod(ExtendedPod):
    name = "quasi-epod"

    def rescaling(self, probe_strengths: Floats, basis: Basis) -> dict[str, Floats]:
        is_real = probe_strengths > NEGLIGIBLE * probe_strengths[0]
        return {"rescaling": np.diag(is_real * basis.singular_values / np.where(is_real, probe_strengths, 1))}
