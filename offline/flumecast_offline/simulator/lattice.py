"""A 2-D tunnel by the lattice Boltzmann method: D2Q9, recursive regularised, Smagorinsky. All in lattice units.

The state is the *populations* `(direction, y, x)`: how much fluid moves from each cell in each of nine directions.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from flumecast.arrays import Bools, Floats, Ints

# The directions: rest, east, north, west, south, north-east, north-west, south-west, south-east.
CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36])
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])
MOMENTS = 8  # 1, x, y, xx, yy, xy, xxy, xyy

SPONGE_CELLS = 12  # along the inlet and the walls
OUTLET_SPONGE_CELLS = 60  # deeper, since it must absorb the wake
SPONGE_PULL = 0.05  # at the very edge: the share of the way to the free stream that is gone in a step
SEED_NOISE = 1e-3  # of the first populations, so that each seed gives another flow
STEPS_AT_ONCE = 200  # Ctrl-C is not heard inside the compiled kernel
F = np.float32  # a bare literal would widen the kernel's arithmetic to float64


class Tunnel:
    """Flow along x past `solid` `(y, x)`. Sponges at the edges hold the free stream and absorb sound.

    `smagorinsky` is the square of Smagorinsky's constant; 0 gives no eddy viscosity.
    """

    def __init__(self, solid: Bools, *, speed: float, viscosity: float, smagorinsky: float, seed: int) -> None:
        self._sponge = _sponge(solid.shape)
        # (direction, y, x) of each fluid cell that would receive from the solid.
        self._links = np.argwhere([~solid & np.roll(solid, shift, (0, 1)) for shift in zip(CY, CX, strict=True)])
        self._wall_push = np.zeros(len(self._links), F)  # what a moving wall adds to each link's population
        self._tau = F(0.5 + 3 * viscosity)  # the relaxation time
        self._eddy = F(18 * smagorinsky)
        self._speed = F(speed)
        self._populations = _noisy_free_stream(solid.shape, speed, seed)
        self._spare = self._populations.copy()

    def advance(self, steps: int) -> None:
        """Take an even number of steps."""
        for done in range(0, steps, STEPS_AT_ONCE):
            pairs = min(STEPS_AT_ONCE, steps - done) // 2
            wall = self._links, self._wall_push
            _advance(self._populations, self._spare, self._sponge, wall, pairs, self._tau, self._eddy, self._speed)

    def turn_wall(self, centre: tuple[int, int], rate: float) -> None:
        """Slide the surface of a round solid about its `centre` (row, column), anticlockwise in radians a step."""
        direction, y, x = self._links.T
        across = y - CY[direction] / 2 - centre[0]  # the wall lies halfway along each link
        along = x - CX[direction] / 2 - centre[1]
        self._wall_push = (6 * WEIGHTS[direction] * rate * (CY[direction] * along - CX[direction] * across)).astype(F)

    def force(self) -> tuple[float, float]:
        """On the solid, along x and y: the momentum that the links give it in the coming step."""
        direction, y, x = self._links.T
        arriving = self._populations[OPPOSITE[direction], y, x].astype(float) - WEIGHTS[direction]
        exchanged = 2 * arriving + self._wall_push
        return float(-exchanged @ CX[direction]), float(-exchanged @ CY[direction])

    def push_sideways(self, where: Bools, speed: float) -> None:
        """Add to v, to set off an instability that noise would take long to."""
        self._populations[:, where] += (3 * speed * WEIGHTS * CY).astype(F)[:, None]

    def velocity(self, rows: slice, columns: slice) -> Floats:
        """`(2, y, x)`; meaningless inside the solid."""
        populations = self._populations[:, rows, columns]
        _, east, north, west, south, north_east, north_west, south_west, south_east = populations
        rising = north_east - south_west
        falling = south_east - north_west
        momentum = np.stack([east - west + rising + falling, north - south + rising - falling])
        return np.asarray(momentum / populations.sum(0))

    def pressure(self, rows: Ints, columns: Ints) -> Floats:
        """Above the free stream's, at these cells."""
        density = self._populations[:, rows, columns].sum(0, dtype=float)
        return np.asarray((density - 1) / 3)


def _sponge(shape: tuple[int, ...]) -> Floats:
    """`(y, x)`: how hard each cell is pulled to the free stream."""
    rows, columns = shape
    y, x = np.indices(shape)
    from_inlet_or_wall = np.minimum.reduce([x, y, rows - 1 - y]) / SPONGE_CELLS
    from_outlet = (columns - 1 - x) / OUTLET_SPONGE_CELLS
    depth = 1 - np.minimum(from_inlet_or_wall, from_outlet)
    return np.asarray(SPONGE_PULL * depth.clip(0) ** 2, F)


def _noisy_free_stream(shape: tuple[int, ...], speed: float, seed: int) -> Floats:
    """The outermost cells have no noise, and never change."""
    rows, columns = shape
    along = CX * speed
    equilibrium = WEIGHTS * (1 + 3 * along + 4.5 * along**2 - 1.5 * speed**2)
    populations = np.tile(equilibrium.astype(F)[:, None, None], (1, rows, columns))
    noise = np.random.default_rng(seed).standard_normal((rows - 2, columns - 2))
    populations[:, 1:-1, 1:-1] *= 1 + SEED_NOISE * noise
    return populations


def _compiled[Kernel: Callable[..., Any]](kernel: Kernel) -> Kernel:
    return cast(Kernel, numba.njit(fastmath=True, error_model="numpy", nogil=True, cache=True)(kernel))


@_compiled
def _advance(
    populations: Floats, spare: Floats, sponge: Floats, wall: tuple[Ints, Floats], pairs: int, tau: F, eddy: F, speed: F
) -> None:
    """Each pair of steps goes to `spare` and back."""
    moments = np.empty((MOMENTS, populations.shape[2] - 2), F)
    links, wall_push = wall
    for _ in range(pairs):
        for source, target in ((populations, spare), (spare, populations)):
            for link, (direction, y, x) in enumerate(links):  # what streams out of the solid is what streamed into it
                bounced = source[OPPOSITE[direction], y, x] + wall_push[link]
                source[direction, y - CY[direction], x - CX[direction]] = bounced
            for y in range(1, populations.shape[1] - 1):
                _collide(source, y, sponge[y, 1:-1], tau, eddy, speed, moments)
                _expand(moments, target, y)


@_compiled
def _collide(populations: Floats, y: int, sponge: Floats, tau: F, eddy: F, speed: F, moments: Floats) -> None:
    """Stream into row `y` and relax, leaving its Hermite moments up to the third order in `moments` `(moment, x)`."""
    rest = populations[0, y, 1:-1]
    east = populations[1, y, :-2]
    north = populations[2, y - 1, 1:-1]
    west = populations[3, y, 2:]
    south = populations[4, y + 1, 1:-1]
    ne = populations[5, y - 1, :-2]
    nw = populations[6, y - 1, 2:]
    sw = populations[7, y + 1, 2:]
    se = populations[8, y + 1, :-2]
    for x in range(len(rest)):
        corners = ne[x] + nw[x] + sw[x] + se[x]
        rho = rest[x] + east[x] + north[x] + west[x] + south[x] + corners
        u = (east[x] - west[x] + ne[x] - nw[x] - sw[x] + se[x]) / rho
        v = (north[x] - south[x] + ne[x] + nw[x] - sw[x] - se[x]) / rho

        # The stress beyond equilibrium, and the share of it that outlasts the collision.
        xx = east[x] + west[x] + corners - rho * (F(1 / 3) + u * u)
        yy = north[x] + south[x] + corners - rho * (F(1 / 3) + v * v)
        xy = ne[x] - nw[x] + sw[x] - se[x] - rho * u * v
        stress = np.sqrt(F(2) * (xx * xx + yy * yy + F(2) * xy * xy))
        kept = F(1) - F(2) / (tau + np.sqrt(tau * tau + eddy * stress / rho))

        rho += sponge[x] * (F(1) - rho)
        u += sponge[x] * (speed - u)
        v -= sponge[x] * v

        normal = F(0.5) * (xx - yy) * kept
        shear = xy * kept
        moments[0, x] = rho
        moments[1, x] = rho * u
        moments[2, x] = rho * v
        moments[3, x] = rho * u * u + normal
        moments[4, x] = rho * v * v - normal
        moments[5, x] = rho * u * v + shear
        moments[6, x] = rho * u * u * v + F(2) * u * shear + v * normal
        moments[7, x] = rho * u * v * v + F(2) * v * shear - u * normal


@_compiled
def _expand(moments: Floats, populations: Floats, y: int) -> None:
    """Row `y` of the populations, from its moments. Each `h` is the weight of one moment in this direction."""
    for direction in range(len(WEIGHTS)):
        weight = F(WEIGHTS[direction])
        cx = F(CX[direction])
        cy = F(CY[direction])
        row = populations[direction, y, 1:-1]
        hx = F(3) * cx
        hy = F(3) * cy
        hxy = F(9) * cx * cy
        hxx = F(4.5) * cx * cx - F(1.5)
        hyy = F(4.5) * cy * cy - F(1.5)
        hxxy = hxx * hy
        hxyy = hyy * hx
        for x in range(len(row)):
            first = moments[0, x] + hx * moments[1, x] + hy * moments[2, x]
            second = hxx * moments[3, x] + hyy * moments[4, x] + hxy * moments[5, x]
            row[x] = weight * (first + second + hxxy * moments[6, x] + hxyy * moments[7, x])
