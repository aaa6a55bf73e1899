"""Bases for the field: POD, ELM, ELM-GS, or the user's own."""

from dataclasses import replace

from flumecast.model import Grid
from flumecast_offline.bases.basis import Basis
from flumecast_offline.bases.elm import activations, elm_modes
from flumecast_offline.bases.gram_schmidt import gram_schmidt
from flumecast_offline.bases.supplied import read_modes
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.recipe import Recipe

__all__ = ["Basis", "make_basis"]


def make_basis(recipe: Recipe, grid: Grid, snapshots: Snapshots, pod: Basis, count: int) -> Basis:
    """Up to `count` modes of the recipe's kind, fitted to the same frames as `pod`."""
    if recipe.basis_file:
        modes = gram_schmidt(read_modes(recipe.basis_file, grid, snapshots.fluid))[:count]
    elif recipe.basis == "pod":
        return pod.first(count)
    else:
        modes = elm_modes(snapshots, pod, activations(snapshots, pod, count, recipe.seed))
    # `auto` finds the same field in any basis of one span, and needs an orthonormal one to weigh its errors.
    orthonormal = recipe.basis != "elm" or recipe.method == "auto"
    if orthonormal and not recipe.basis_file:
        modes = gram_schmidt(modes)
    projections = snapshots.project(range(len(pod.coefficients)), pod.mean, modes)
    basis = Basis(pod.mean, pod.variance, modes, projections, orthonormal)
    return replace(basis, coefficients=basis.least_squares(projections))
