"""A cylinder's wake. Its frames are in diameters and in units of the free stream; the constants in lattice units."""

import numpy as np

from flumecast_offline.simulator.experiment import Experiment
from flumecast_offline.simulator.forcing import forcing
from flumecast_offline.simulator.lattice import Tunnel
from flumecast_offline.simulator.limits import require_within_limits
from flumecast_offline.simulator.simulation import Simulation

TUNNEL_SHAPE = (401, 520)  # rows, columns
CENTRE = (200, 200)  # row, column
VIEW_ROWS = (160, 241)
VIEW_COLUMNS = (180, 361)
DIAMETER = 20  # cells
FREE_STREAM = 0.1  # cells a step: Mach 0.17
REYNOLDS = 100
PUSH_BEHIND = 1.5  # diameters: where the wake is pushed sideways to start the shedding
SETTLING_STEPS = 14_000  # the stream travels 70 diameters
STEPS_PER_FRAME = 40  # the stream travels 0.2 diameters
FRAMES_A_PERIOD = 30  # of the shedding, about


def cylinder(
    frames: int = 1_000, *, seed: int = 0, stride: int = 1, vorticity: bool = False, spin: float = 0.0
) -> Simulation:
    """The periodic wake of a cylinder at Re = 100, about 30 frames a period, 81 x 181 points at stride 1.

    The cylinder blocks 5% of the tunnel. With `spin` it is turned to and fro as for training a model: in rests, steps
    and swings that `seed` draws, with its surface at up to `spin` times the free stream.
    """
    require_within_limits(frames=frames, seed=seed, stride=stride, spin=spin)
    y, x = np.indices(TUNNEL_SHAPE) - np.reshape(CENTRE, (2, 1, 1))
    solid = np.hypot(x, y) < DIAMETER / 2

    def start() -> Tunnel:
        tunnel = Tunnel(solid, speed=FREE_STREAM, viscosity=FREE_STREAM * DIAMETER / REYNOLDS, smagorinsky=0, seed=seed)
        tunnel.push_sideways(np.hypot(x - PUSH_BEHIND * DIAMETER, y) < DIAMETER, FREE_STREAM)
        tunnel.advance(SETTLING_STEPS)
        return tunnel

    experiment = Experiment(
        name="cylinder",
        note=f"Simulated: a cylinder at Re = {REYNOLDS}, 2-D, with 5% blockage.",
        start=start,
        solid=solid,
        origin=CENTRE,
        view=(slice(*VIEW_ROWS, stride), slice(*VIEW_COLUMNS, stride)),
        length=DIAMETER,
        length_unit="D",
        speed=FREE_STREAM,
        steps_per_frame=STEPS_PER_FRAME,
        can_spin=True,
    )
    commands = spin * forcing(frames, FRAMES_A_PERIOD, seed) if spin else None
    return Simulation(experiment, frames, as_vorticity=vorticity, spin=commands)
