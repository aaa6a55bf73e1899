"""A mean field and modes, with the frames' coefficients in them."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.arrays import Floats

NEGLIGIBLE_OVERLAP = 1e-11  # of the largest eigenvalue of the modes' Gram matrix: less is dependence, up to rounding
# Coefficients count as uncorrelated if their covariances are within the sum of these two.
SHARE_OF_LAST_VARIANCE = 1e-4
SHARE_OF_FIRST_VARIANCE = 1e-6  # room for float32 rounding


def inverse_overlaps(modes: Floats) -> Floats:
    """Turns a frame's products with `modes` into its coefficients. An ELM's modes need not be independent."""
    exact = modes.astype(np.float64)
    return np.linalg.pinv(exact @ exact.T, NEGLIGIBLE_OVERLAP, hermitian=True)


@dataclass(frozen=True)
class Basis:
    """A frame is about `mean + coefficients[frame] @ modes`."""

    mean: Floats  # (value,), zero in solids like the rest
    variance: Floats  # (value,) of the frames
    modes: Floats  # (mode, value)
    coefficients: Floats  # (frame, mode), least squares, for the first frames of the flow
    orthonormal: bool = True

    def __len__(self) -> int:
        return len(self.modes)

    @property
    def singular_values(self) -> Floats:
        """`(mode,)`: the norm of each mode's coefficients."""
        norms: Floats = np.sqrt(np.square(self.coefficients).sum(0, np.float64))
        return norms

    @property
    def overlaps(self) -> Floats:
        """The modes' Gram matrix, `(mode, mode)`."""
        if self.orthonormal:
            return np.eye(len(self))
        modes = self.modes.astype(np.float64)
        return modes @ modes.T

    def first(self, count: int) -> Basis:
        """The leading modes of an orthonormal basis."""
        return replace(self, modes=self.modes[:count], coefficients=self.coefficients[:, :count])

    def padded(self, count: int) -> Basis:
        """With empty modes at the end if there are fewer than `count`."""
        extra = count - len(self)
        if not extra:
            return self
        modes = np.pad(self.modes, ((0, extra), (0, 0)))
        coefficients = np.pad(self.coefficients, ((0, 0), (0, extra)))
        return replace(self, modes=modes, coefficients=coefficients)

    def least_squares(self, projections: Floats) -> Floats:
        """The coefficients of frames whose products with the modes are `projections`; both `(frame, mode)`."""
        if self.orthonormal:
            return projections
        return (projections @ inverse_overlaps(self.modes)).astype(np.float32)

    def unexplained(self) -> Floats:
        """`(value,)`: the variance that the modes leave out."""
        covariance = self.coefficients.T @ self.coefficients / len(self.coefficients)
        slack = SHARE_OF_LAST_VARIANCE * covariance[-1, -1] + SHARE_OF_FIRST_VARIANCE * covariance[0, 0]
        if np.allclose(covariance, np.diag(covariance.diagonal()), atol=slack):  # spares an array as large as the modes
            explained = np.einsum("k,kv,kv->v", covariance.diagonal(), self.modes, self.modes)
        else:
            explained = np.einsum("kv,kv->v", covariance @ self.modes, self.modes)
        left: Floats = np.maximum(self.variance - explained, 0)
        return left
