"""A 2-D tunnel by the lattice Boltzmann method: D2Q9, recursive regularised, Smagorinsky. All in lattice units."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from flumecast.arrays import Bools, Floats, Ints

CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])
SPONGE_CELLS, OUTLET_SPONGE_CELLS = 12, 60
STEPS_AT_ONCE = 200  # Ctrl-C is not heard inside the compiled kernel
F = np.float32  # a bare literal would widen the kernel's arithmetic to float64

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class Tunnel:
    """Flow along x past `solid` `(y, x)`. Sponges at the edges hold the free stream and absorb sound."""

    def __init__(self, solid: Bools, speed: float, viscosity: float, smagorinsky: float, seed: int) -> None:
        rows, columns = solid.shape
        y, x = np.indices(solid.shape)
        walls = np.minimum.reduce([x, y, rows - 1 - y]) / SPONGE_CELLS
        depth = 1 - np.minimum(walls, (columns - 1 - x) / OUTLET_SPONGE_CELLS)
        self._sponge = (0.05 * depth.clip(0) ** 2).astype(F)
        self._links = np.argwhere([~solid & np.roll(solid, shift, (0, 1)) for shift in zip(CY, CX, strict=True)])
        self._constants = F(0.5 + 3 * viscosity), F(18 * smagorinsky), F(speed)
        along = CX * speed
        free_stream = WEIGHTS * (1 + 3 * along + 4.5 * along**2 - 1.5 * speed**2)
        self._populations = np.tile(free_stream.astype(F)[:, None, None], (1, rows, columns))
        noise = np.random.default_rng(seed).standard_normal((rows - 2, columns - 2))
        self._populations[:, 1:-1, 1:-1] *= 1 + 1e-3 * noise
        self._spare = self._populations.copy()

    def advance(self, steps: int) -> None:
        """Take an even number of steps."""
        for done in range(0, steps, STEPS_AT_ONCE):
            pairs = min(STEPS_AT_ONCE, steps - done) // 2
            _advance(self._populations, self._spare, self._sponge, self._links, pairs, *self._constants)

    def push_sideways(self, where: Bools, speed: float) -> None:
        """Add to v, to set off an instability that noise would take long to."""
        self._populations[:, where] += (3 * speed * WEIGHTS * CY).astype(F)[:, None]

    def velocity(self, rows: slice, columns: slice) -> Floats:
        """`(2, y, x)`; meaningless inside the solid."""
        f = self._populations[:, rows, columns]
        rising, falling = f[5] - f[7], f[8] - f[6]
        return np.asarray(np.stack([f[1] - f[3] + rising + falling, f[2] - f[4] + rising - falling]) / f.sum(0))

    def pressure(self, rows: Ints, columns: Ints) -> Floats:
        """Above the free stream's, at these cells."""
        return np.asarray((self._populations[:, rows, columns].sum(0, dtype=float) - 1) / 3)


def _compiled(kernel: Kernel) -> Kernel:
    return cast(Kernel, numba.njit(fastmath=True, error_model="numpy", nogil=True, cache=True)(kernel))


@_compiled
def _advance(f: Floats, g: Floats, sponge: Floats, links: Ints, pairs: int, tau: F, eddy: F, speed: F) -> None:
    moments = np.empty((8, f.shape[2] - 2), F)
    for _ in range(pairs):
        for source, target in ((f, g), (g, f)):
            for i, y, x in links:  # what would stream out of the solid is what streamed into it
                source[i, y - CY[i], x - CX[i]] = source[OPPOSITE[i], y, x]
            for y in range(1, f.shape[1] - 1):
                _collide(source, y, sponge[y, 1:-1], tau, eddy, speed, moments)
                _expand(moments, target, y)


@_compiled
def _collide(f: Floats, y: int, sponge: Floats, tau: F, eddy: F, speed: F, moments: Floats) -> None:
    """Stream into row `y` and relax, leaving its Hermite moments up to the third order."""
    rest, east, north, west = f[0, y, 1:-1], f[1, y, :-2], f[2, y - 1, 1:-1], f[3, y, 2:]
    south, ne, nw, sw, se = f[4, y + 1, 1:-1], f[5, y - 1, :-2], f[6, y - 1, 2:], f[7, y + 1, 2:], f[8, y + 1, :-2]
    for x in range(len(rest)):
        corners = ne[x] + nw[x] + sw[x] + se[x]
        rho = rest[x] + east[x] + north[x] + west[x] + south[x] + corners
        u = (east[x] - west[x] + ne[x] - nw[x] - sw[x] + se[x]) / rho
        v = (north[x] - south[x] + ne[x] + nw[x] - sw[x] - se[x]) / rho
        xx = east[x] + west[x] + corners - rho * (F(1 / 3) + u * u)
        yy = north[x] + south[x] + corners - rho * (F(1 / 3) + v * v)
        xy = ne[x] - nw[x] + sw[x] - se[x] - rho * u * v
        stress = np.sqrt(F(2) * (xx * xx + yy * yy + F(2) * xy * xy))
        kept = F(1) - F(2) / (tau + np.sqrt(tau * tau + eddy * stress / rho))
        rho += sponge[x] * (F(1) - rho)
        u += sponge[x] * (speed - u)
        v -= sponge[x] * v
        normal, shear = F(0.5) * (xx - yy) * kept, xy * kept
        moments[0, x] = rho
        moments[1, x] = rho * u
        moments[2, x] = rho * v
        moments[3, x] = rho * u * u + normal
        moments[4, x] = rho * v * v - normal
        moments[5, x] = rho * u * v + shear
        moments[6, x] = rho * u * u * v + F(2) * u * shear + v * normal
        moments[7, x] = rho * u * v * v + F(2) * v * shear - u * normal


@_compiled
def _expand(m: Floats, f: Floats, y: int) -> None:
    """Row `y` of the populations, from its moments."""
    for i in range(9):
        weight, cx, cy, row = F(WEIGHTS[i]), F(CX[i]), F(CY[i]), f[i, y, 1:-1]
        hx, hy, hxy = F(3) * cx, F(3) * cy, F(9) * cx * cy
        hxx, hyy = F(4.5) * cx * cx - F(1.5), F(4.5) * cy * cy - F(1.5)
        hxxy, hxyy = hxx * hy, hyy * hx
        for x in range(len(row)):
            first = m[0, x] + hx * m[1, x] + hy * m[2, x]
            second = hxx * m[3, x] + hyy * m[4, x] + hxy * m[5, x]
            row[x] = weight * (first + second + hxxy * m[6, x] + hxyy * m[7, x])
