"""A mean field and modes, with the frames' coefficients in them."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.arrays import Floats


@dataclass(frozen=True)
class Basis:
    mean: Floats  # (value,), zero in solids like the rest
    variance: Floats  # (value,) of the frames
    modes: Floats  # (mode, value)
    coefficients: Floats  # (frame, mode), least squares, for the first frames of the flow
    orthonormal: bool = True

    def __len__(self) -> int:
        return len(self.modes)

    @property
    def singular_values(self) -> Floats:
        norms: Floats = np.sqrt(np.square(self.coefficients).sum(0, np.float64))
        return norms

    @property
    def overlaps(self) -> Floats:
        """The modes' Gram matrix."""
        if self.orthonormal:
            return np.eye(len(self))
        modes = self.modes.astype(np.float64)
        return modes @ modes.T

    def first(self, count: int) -> "Basis":
        """The leading modes of an orthonormal basis."""
        return replace(self, modes=self.modes[:count], coefficients=self.coefficients[:, :count])

    def padded(self, count: int) -> "Basis":
        """With empty modes at the end if there are fewer than `count`."""
        if not (extra := count - len(self)):
            return self
        modes, coefficients = np.pad(self.modes, ((0, extra), (0, 0))), np.pad(self.coefficients, ((0, 0), (0, extra)))
        return replace(self, modes=modes, coefficients=coefficients)

    def least_squares(self, projections: Floats) -> Floats:
        """The coefficients of frames whose products with the modes are `projections`."""
        if self.orthonormal:
            return projections
        return (projections @ np.linalg.pinv(self.overlaps, 1e-11, hermitian=True)).astype(np.float32)

    def unexplained(self) -> Floats:
        """Each value's variance that the modes leave out."""
        covariance = self.coefficients.T @ self.coefficients / len(self.coefficients)
        if np.allclose(
            covariance, np.diag(covariance.diagonal()), atol=1e-4 * covariance[-1, -1] + 1e-6 * covariance[0, 0]
        ):
            explained = np.einsum("k,kv,kv->v", covariance.diagonal(), self.modes, self.modes)
        else:
            explained = np.einsum("kv,kv->v", covariance @ self.modes, self.modes)
        left: Floats = np.maximum(self.variance - explained, 0)
        return left
