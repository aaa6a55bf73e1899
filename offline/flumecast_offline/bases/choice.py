"""The basis that the options ask for."""

from dataclasses import replace

from flumecast.model import Geometry
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.elm import activations, elm_modes
from flumecast_offline.bases.gram_schmidt import gram_schmidt
from flumecast_offline.bases.options import BasisOptions
from flumecast_offline.bases.supplied import read_modes
from flumecast_offline.data.snapshots import Snapshots


def make_basis(
    options: BasisOptions, geometry: Geometry, snapshots: Snapshots, pod: Basis, count: int, orthonormal: bool = False
) -> Basis:
    """Up to `count` modes, fitted to the same frames as `pod`. `orthonormal` asks for that of a basis that is not."""
    orthonormal = orthonormal or options.basis_is_orthonormal
    if options.basis_file:
        modes = gram_schmidt(read_modes(options.basis_file, geometry, snapshots.fluid))[:count]
    elif options.basis == "pod":
        return pod.first(count)
    else:
        modes = elm_modes(snapshots, pod, activations(snapshots, pod, count, options.seed))
        if orthonormal:
            modes = gram_schmidt(modes)
    projections = snapshots.project(range(len(pod.coefficients)), pod.mean, modes)
    basis = Basis(pod.mean, pod.variance, modes, projections, orthonormal)
    return replace(basis, coefficients=basis.least_squares(projections))
