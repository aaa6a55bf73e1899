"""Method 2 of Carter et al. (2021), equation 6: the probes' own POD stands in for the field's.

It inverts nothing, so it is safe wherever the probes are, but its coefficients are too small.
"""

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.bases.basis import Basis
from flumecast_offline.methods.estimator import Estimator, LinearChain
from flumecast_offline.methods.instant import AerofoilMethod
from flumecast_offline.probes.examples import Examples


class ExtendedPod(AerofoilMethod):
    name = "epod"

    def refusal(self) -> str | None:
        if not self.options.basis_is_orthonormal:
            return (
                f"{self.name} pairs probe modes with orthogonal, ordered field modes: "
                'use `basis="pod"` or `basis="elm-gs"`'
            )
        return super().refusal()

    def wanted_modes(self, n_channels: int, n_values: int) -> int:
        count = super().wanted_modes(n_channels, n_values)
        if count > n_channels:
            raise FlumecastError(
                f"{self.name} has one probe mode a channel: `modes=` is {count}, and may be 1 to {n_channels}."
            )
        return count

    def estimator(self, probed: Floats, examples: Examples, basis: Basis) -> Estimator:
        _, strengths, probe_basis = np.linalg.svd(examples.inputs * examples.deviation, full_matrices=False)
        probe_basis = probe_basis[: len(probed)]
        probe_basis *= np.where(probe_basis.max(1) >= -probe_basis.min(1), 1, -1)[:, None]
        signs = np.where((probe_basis * probed).mean(1) < 0, -1.0, 1.0)  # equations 8 and 9
        between = self.rescaling(strengths[: len(probed)], basis)
        return LinearChain({"probe_basis": probe_basis, **between, "sign_matrix": np.diag(signs)})

    def rescaling(self, probe_strengths: Floats, basis: Basis) -> dict[str, Floats]:
        """The named matrices between the probes' basis and the signs: none here."""
        return {}
