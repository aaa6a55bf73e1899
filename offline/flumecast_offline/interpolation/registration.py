"""The smooth displacement that carries one set of pictures to another: optical flow, after Horn and Schunck.

Pictures are `(picture, *shape)`, with any number of axes, and a displacement is `(axis, *shape)`, in cells.
"""

from functools import reduce
from math import ceil, prod

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from flumecast.arrays import Floats

BLURS = (8, 4, 2, 1, 1, 0.5, 0.5)  # cells, one a round: a blurred picture shows a larger move
STIFFNESS = 3  # against the pictures' square difference; the result is the same from a third to three times this
ANCHOR = 1e-3  # where the pictures say nothing, a displacement dies away over some thirty cells
MOST_POINTS = 10_000  # a finer grid is thinned, since the displacement is smooth and a solve is slow


def displacement(first: Floats, second: Floats) -> Floats:
    """Such that `first`, read half of it back from each point, is like `second`, read half of it on."""
    shape = first.shape[1:]
    stride = ceil((prod(shape) / MOST_POINTS) ** (1 / len(shape)))
    if stride == 1:
        return _solved(first, second)
    thinned = (slice(None), *[slice(None, None, stride)] * len(shape))
    coarse = _solved(_blurred(first, stride / 2)[thinned], _blurred(second, stride / 2)[thinned])
    return read_at_cells(stride * coarse, np.indices(shape) / stride)


def read_at_cells(pictures: Floats, cells: Floats) -> Floats:
    """At fractional `cells` `(axis, ...)`. Past an edge, a picture is as at that edge."""
    return np.stack([ndimage.map_coordinates(picture, cells, order=1, mode="nearest") for picture in pictures])


def _solved(first: Floats, second: Floats) -> Floats:
    """By rounds of Gauss and Newton's method."""
    shape = first.shape[1:]
    cells = np.indices(shape).astype(float)
    moved = np.zeros_like(cells)
    roughness = STIFFNESS * sparse.block_diag([_laplacian(shape) + ANCHOR * sparse.eye_array(prod(shape))] * len(shape))
    for blur in BLURS:
        behind = read_at_cells(_blurred(first, blur), cells - moved / 2)
        ahead = read_at_cells(_blurred(second, blur), cells + moved / 2)
        slopes = np.stack([_slope((behind + ahead) / 2, 1 + axis) for axis in range(len(shape))])
        slopes = slopes.reshape(len(shape), len(first), -1)
        pull = (slopes * (behind - ahead).reshape(len(first), -1)).sum(1).ravel()
        curvature = sparse.block_array([[sparse.diags_array((a * b).sum(0)) for b in slopes] for a in slopes])
        moved += spsolve((curvature + roughness).tocsc(), pull - roughness @ moved.ravel()).reshape(moved.shape)
    return moved


def _blurred(pictures: Floats, cells: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter(pictures, cells, mode="nearest", axes=range(1, pictures.ndim)))


def _slope(pictures: Floats, axis: int) -> Floats:
    return np.asarray(np.gradient(pictures, axis=axis)) if pictures.shape[axis] > 1 else np.zeros_like(pictures)


def _laplacian(shape: tuple[int, ...]) -> sparse.sparray:
    """As a quadratic form, it sums the square differences between neighbours."""
    differences = [sparse.eye_array(n - 1, n, k=1) - sparse.eye_array(n - 1, n) for n in reversed(shape)]
    return reduce(sparse.kronsum, [difference.T @ difference for difference in differences])
