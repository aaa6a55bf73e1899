"""Regularised least squares: Jayaraman and Al Mamun (2020), equations 4 and 5.

Choose it for any basis, orthogonal or not, when there are more channels than modes.
"""

from typing import ClassVar

from flumecast.arrays import Floats
from flumecast.model.inference.sparse import ridge_inverse
from flumecast_offline.bases.basis import Basis
from flumecast_offline.methods.estimator import Estimator, LinearChain
from flumecast_offline.methods.instant import InstantMethod
from flumecast_offline.probes.examples import Examples

LEAST_NOISE = 1e-12  # of the largest variance, so that noiseless probes still give a solvable system


class L2(InstantMethod):
    name = "l2"
    extra_options: ClassVar[tuple[str, ...]] = ("ridge",)

    def default_modes(self, n_channels: int, n_values: int) -> int:
        """Two thirds of the channels: a square system is badly conditioned."""
        return max(1, 2 * n_channels // 3)

    def estimator(self, probed: Floats, examples: Examples, basis: Basis) -> Estimator:
        return LinearChain({"regularised_inverse": ridge_inverse(probed, self.ridge(examples, basis)).T})

    def ridge(self, examples: Examples, basis: Basis) -> float:
        """By default, the value that is best if all modes are as strong as their mean."""
        noise_variance = max(examples.signals.typical_noise**2, LEAST_NOISE * float(basis.variance.max()))
        return float(self.options.ridge or noise_variance / basis.coefficients.var())
