"""A stalled aerofoil. Its frames are in chords and in units of the free stream; the constants in lattice units."""

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast_offline.simulator.experiment import Experiment
from flumecast_offline.simulator.lattice import Tunnel
from flumecast_offline.simulator.limits import require_within_limits
from flumecast_offline.simulator.simulation import Simulation

TUNNEL_SHAPE = (200, 400)  # rows, columns
NOSE = (108, 90)  # row, column
VIEW_ROWS = (40, 172)
VIEW_COLUMNS = (80, 273)
CHORD = 90  # cells
FREE_STREAM = 0.08  # cells a step, at `speed=1`: Mach 0.14
REYNOLDS = 6_000
SMAGORINSKY = 0.03  # the lattice does not resolve the smallest eddies at this Reynolds number
SETTLING_STEPS = 20_000  # at `speed=1`: the stream travels 18 chords
STEPS_PER_FRAME = 22  # the stream travels 0.02 chords
LEAST_HALF_THICKNESS = 0.008  # chords: any thinner, and fluid would leak between lattice cells


def stall(
    frames: int = 14_468,
    *,
    alpha: float = 22.0,
    seed: int = 0,
    stride: int = 1,
    speed: float = 1.0,
    taps: int = 14,
    field_every: int = 1,
) -> Simulation:
    """A NACA 0012 at `alpha` degrees and Re = 6,000: a chaotic stall, 2 x 132 x 193 values a frame at stride 1.

    `speed` multiplies the free stream and so the Reynolds number; the units stay those of speed 1.
    `taps` pressure taps lie evenly along the upper surface. At 22 degrees the aerofoil blocks about 18% of the tunnel.
    """
    require_within_limits(
        frames=frames, alpha=alpha, seed=seed, stride=stride, speed=speed, taps=taps, field_every=field_every
    )
    aerofoil = _Aerofoil(alpha)

    def start() -> Tunnel:
        viscosity = FREE_STREAM * CHORD / REYNOLDS
        tunnel = Tunnel(
            aerofoil.solid, speed=speed * FREE_STREAM, viscosity=viscosity, smagorinsky=SMAGORINSKY, seed=seed
        )
        tunnel.advance(2 * round(SETTLING_STEPS / 2 / speed))  # an even number
        return tunnel

    experiment = Experiment(
        name="stall",
        note=f"Simulated: a NACA 0012 at {alpha:g} degrees, Re = {speed * REYNOLDS:,.0f}, 2-D, seed {seed}.",
        start=start,
        solid=aerofoil.solid,
        origin=NOSE,
        view=(slice(*VIEW_ROWS, stride), slice(*VIEW_COLUMNS, stride)),
        length=CHORD,
        length_unit="c",
        speed=FREE_STREAM,
        steps_per_frame=STEPS_PER_FRAME,
        taps={f"tap{index + 1}": aerofoil.cell_above((index + 0.5) / taps) for index in range(taps)},
    )
    return Simulation(experiment, frames, field_every)


class _Aerofoil:
    """A NACA 0012 at `alpha` degrees, on the tunnel's cells."""

    def __init__(self, alpha: float) -> None:
        y, x = np.indices(TUNNEL_SHAPE) - np.reshape(NOSE, (2, 1, 1))
        cos = np.cos(np.radians(alpha))
        sin = np.sin(np.radians(alpha))
        self._along = (x * cos - y * sin) / CHORD
        self._across = (x * sin + y * cos) / CHORD
        within_chord = (self._along >= 0) & (self._along <= 1)
        self.solid: Bools = within_chord & (abs(self._across) <= _half_thickness(self._along.clip(0, 1)))

    def cell_above(self, station: float) -> tuple[int, int]:
        """The fluid cell nearest to the upper surface, `station` chords behind the nose."""
        distance = np.hypot(self._along - station, self._across - _half_thickness(np.array(station)))
        distance[self.solid | (self._across < 0)] = np.inf
        row, column = np.unravel_index(distance.argmin(), TUNNEL_SHAPE)
        return int(row), int(column)


def _half_thickness(s: Floats) -> Floats:
    """Of a NACA 0012, `s` chords behind its nose, in chords."""
    profile: Floats = 0.6 * (0.2969 * s**0.5 - 0.126 * s - 0.3516 * s**2 + 0.2843 * s**3 - 0.1015 * s**4)
    return profile.clip(LEAST_HALF_THICKNESS)
