"""The simulated flows. Lengths are in chords or diameters, velocities in units of the free stream U."""

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast_offline.simulator.lattice import Tunnel
from flumecast_offline.simulator.simulation import Rig, Simulation

LIMITS = {
    "frames": (1, 10_000_000),
    "alpha": (0, 35),
    "seed": (0, 2**32 - 1),
    "stride": (1, 16),
    "speed": (0.5, 1.5),  # any faster, and the lattice fluid is too compressible
    "taps": (0, 64),
    "field_every": (1, 10_000),
}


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
    _check(frames=frames, alpha=alpha, seed=seed, stride=stride, speed=speed, taps=taps, field_every=field_every)
    chord, free_stream, reynolds, nose = 90, 0.08, 6_000, (108, 90)
    y, x = np.indices((200, 400)) - np.reshape(nose, (2, 1, 1))
    cos, sin = np.cos(np.radians(alpha)), np.sin(np.radians(alpha))
    along, across = (x * cos - y * sin) / chord, (x * sin + y * cos) / chord
    solid = (along >= 0) & (along <= 1) & (abs(across) <= _half_thickness(along.clip(0, 1)))

    def cell_above(station: float) -> tuple[int, int]:
        distance = np.hypot(along - station, across - _half_thickness(np.array(station)))
        row, column = np.unravel_index(np.where(solid | (across < 0), np.inf, distance).argmin(), solid.shape)
        return int(row), int(column)

    def start() -> Tunnel:
        tunnel = Tunnel(solid, speed * free_stream, free_stream * chord / reynolds, smagorinsky=0.03, seed=seed)
        tunnel.advance(2 * round(10_000 / speed))
        return tunnel

    rig = Rig(
        name="stall",
        note=f"Simulated: a NACA 0012 at {alpha:g} degrees, Re = {speed * reynolds:,.0f}, 2-D, seed {seed}.",
        start=start,
        solid=solid,
        origin=nose,
        view=np.s_[40:172:stride, 80:273:stride],
        length=chord,
        length_unit="c",
        speed=free_stream,
        steps_per_frame=22,
        taps={f"tap{index + 1}": cell_above((index + 0.5) / taps) for index in range(taps)},
    )
    return Simulation(rig, frames, field_every)


def cylinder(frames: int = 1_000, *, seed: int = 0, stride: int = 1, vorticity: bool = False) -> Simulation:
    """The periodic wake of a cylinder at Re = 100, about 30 frames a period, 81 x 181 points at stride 1.

    The cylinder blocks 5% of the tunnel.
    """
    _check(frames=frames, seed=seed, stride=stride)
    diameter, free_stream, reynolds, centre = 20, 0.1, 100, (200, 200)
    y, x = np.indices((401, 520)) - np.reshape(centre, (2, 1, 1))
    solid = np.hypot(x, y) < diameter / 2

    def start() -> Tunnel:
        tunnel = Tunnel(solid, free_stream, free_stream * diameter / reynolds, smagorinsky=0, seed=seed)
        tunnel.push_sideways(np.hypot(x - 1.5 * diameter, y) < diameter, free_stream)
        tunnel.advance(14_000)
        return tunnel

    rig = Rig(
        name="cylinder",
        note="Simulated: a cylinder at Re = 100, 2-D, with 5% blockage.",
        start=start,
        solid=solid,
        origin=centre,
        view=np.s_[160:241:stride, 180:361:stride],
        length=diameter,
        length_unit="D",
        speed=free_stream,
        steps_per_frame=40,
    )
    return Simulation(rig, frames, as_vorticity=vorticity)


def _half_thickness(s: Floats) -> Floats:
    """Of a NACA 0012, in chords; never so thin that fluid leaks between lattice cells."""
    profile: Floats = 0.6 * (0.2969 * s**0.5 - 0.126 * s - 0.3516 * s**2 + 0.2843 * s**3 - 0.1015 * s**4)
    return profile.clip(0.008)


def _check(**settings: float) -> None:
    for name, value in settings.items():
        low, high = LIMITS[name]
        if not low <= value <= high:
            raise FlumecastError(f"{name} is {value}; it must be from {low:,} to {high:,}.")
