"""Moves two flows' fields half-way towards each other, so that their solids and shear layers meet."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from flumecast.arrays import Bools, Floats, Ints
from flumecast_offline.flows.flow import Flow
from flumecast_offline.interpolation.registration import displacement, read_at_cells

SOLID_WEIGHT = 3  # in r.m.s. fluctuations: a solid's edge must be matched above all
LEAST_FLUID = 0.501  # of a point, in the two moved masks together: where they disagree it is solid


@dataclass(frozen=True)
class Warp:
    matrix: sparse.csr_array  # (point, point)

    def __call__(self, fields: Floats) -> Floats:
        """Of flat fields `(..., value)`. Their solids are not read, and are filled from the nearest fluid."""
        components = fields.reshape(-1, self.matrix.shape[1])
        return np.asarray((self.matrix @ components.T).T.reshape(fields.shape))


def half_way(first: Flow, second: Flow) -> tuple[Warp, Warp, Bools]:
    """Each one's warp, and the points that are fluid there."""
    geometry = first.geometry
    shape = geometry.point_shape
    cells = np.indices(shape).astype(float)
    moved = np.zeros_like(cells)  # scattered points have no neighbours to be smooth among
    if len(shape) > 1:
        moved = displacement(_pictures(first, second), _pictures(second, first))

    warps = []
    fluid_share = np.zeros(geometry.n_points)
    for flow, source in ((first, cells - moved / 2), (second, cells + moved / 2)):
        places = read_at_cells(geometry.positions().T.reshape(-1, *shape), source).reshape(-1, geometry.n_points).T
        warps.append(_reading_at(flow, places))
        fluid_share += read_at_cells(flow.fluid.reshape(1, *shape).astype(float), source).ravel() / 2
    return warps[0], warps[1], fluid_share > LEAST_FLUID


def fluctuation(flow: Flow) -> float:
    """Its r.m.s. over the fluid."""
    return _rms(np.sqrt(flow.pod.variance), flow)


def _pictures(flow: Flow, other: Flow) -> Floats:
    """The mean, the r.m.s. and the mask, scaled so that a flow which is only faster has the same ones."""
    mean_size = _rms(flow.pod.mean, flow)
    usual_contrast = (mean_size + _rms(other.pod.mean, other)) / (fluctuation(flow) + fluctuation(other))
    mean = flow.pod.mean * usual_contrast / (mean_size or 1)
    pictures = np.concatenate((mean, np.sqrt(flow.pod.variance) / fluctuation(flow), SOLID_WEIGHT * flow.fluid))
    return pictures.astype(float).reshape(-1, *flow.geometry.point_shape)


def _rms(field: Floats, flow: Flow) -> float:
    return float(np.sqrt(np.square(field[flow.snapshots.fluid], dtype=np.float64).mean()))


def _reading_at(flow: Flow, places: Floats) -> Warp:
    points, weights = flow.geometry.stencil(places, flow.fluid)
    in_solid = np.isnan(weights).any(1)
    fluid_points: Ints = np.flatnonzero(flow.fluid)
    _, nearest = KDTree(flow.geometry.positions()[fluid_points]).query(places[in_solid])
    points[in_solid] = fluid_points[nearest, None]
    weights[in_solid] = 1 / weights.shape[1]
    rows = np.repeat(np.arange(len(places)), points.shape[1])
    entries = weights.ravel().astype(np.float32), (rows, points.ravel())
    return Warp(sparse.csr_array(entries, shape=(len(places), len(places))))
