"""The two methods of Jayaraman and Al Mamun (2020), section 4. They want more channels than (kept) modes."""

from dataclasses import replace

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Sparsity
from flumecast.model.inference.sparse import ridge_inverse
from flumecast_offline.methods.method import Estimator


def regularised(probed: Floats, ridge: float) -> Estimator:
    """`l2`, equations 4 and 5, from the modes at the probes `(mode, channel)`."""
    return Estimator({"regularised_inverse": ridge_inverse(probed, ridge).T})


def thresholded(probed: Floats, ridge: float, kept: int) -> Estimator:
    """`l1`: the runtime solves it for each frame, so all that is fitted is its library."""
    return replace(regularised(probed, ridge), sparsity=Sparsity(kept=kept, ridge=ridge), library=probed)
