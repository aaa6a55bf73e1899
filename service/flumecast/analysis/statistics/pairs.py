"""Stresses are `(pair, point)`: one row for each pair of components, as uu, uv and vv."""

from itertools import combinations_with_replacement

import numpy as np

from flumecast.arrays import Floats, Ints

POINTS_A_STEP = 2048  # so that the products of all modes take little memory


def component_pairs(n_components: int) -> list[tuple[int, int]]:
    """In the order of a stress's rows."""
    return list(combinations_with_replacement(range(n_components), 2))


def variance_rows(n_components: int) -> Ints:
    """The rows that pair each component with itself."""
    return np.flatnonzero([first == second for first, second in component_pairs(n_components)])


def geometric_means(by_component: Floats) -> Floats:
    """`(pair, ...)`: the root of the product of its two components' values, each taken as at least zero."""
    roots = np.sqrt(np.maximum(by_component, 0))
    return np.array([roots[first] * roots[second] for first, second in component_pairs(len(roots))])


def products(one: Floats, other: Floats) -> Floats:
    """`(pair, point)`, summed over the rows of two arrays `(row, component, point)`."""
    return np.array([np.einsum("rp,rp->p", one[:, i], other[:, j]) for i, j in component_pairs(one.shape[1])])


def stress_of(covariance: Floats, shapes: Floats) -> Floats:
    """Of fields that weigh `shapes` `(shape, component, point)` by weights with this `covariance`."""
    covariance = covariance.astype(np.float32)
    steps = (shapes[..., start : start + POINTS_A_STEP] for start in range(0, shapes.shape[-1], POINTS_A_STEP))
    return np.hstack([products(step, np.tensordot(covariance, step, 1)) for step in steps])
