"""A body in a tunnel, and the running of it frame by frame in the flow's own units."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast_offline.simulator.lattice import Tunnel
from flumecast_offline.simulator.limits import require_within_limits


@dataclass(frozen=True)
class Experiment:
    """A body in a tunnel and how it is filmed. Places are (row, column), and lengths and speeds in lattice units."""

    name: str
    note: str
    start: Callable[[], Tunnel]  # a tunnel in which the flow has settled; the same every time
    solid: Bools
    origin: tuple[int, int]
    view: tuple[slice, slice]
    length: float  # the unit of length, named `length_unit`
    length_unit: str
    speed: float  # the unit of velocity, named U
    steps_per_frame: int
    taps: dict[str, tuple[int, int]] = field(default_factory=dict)
    can_spin: bool = False  # the body is round, about `origin`, and `length` across

    def coordinates(self) -> tuple[Floats, Floats]:
        """x of each column and y of each row of the tunnel, in the unit of length."""
        rows, columns = self.solid.shape
        origin_row, origin_column = self.origin
        return (np.arange(columns) - origin_column) / self.length, (np.arange(rows) - origin_row) / self.length


class RunningFlow:
    """A settled flow that goes on one frame at each `step`, as a controller needs it. From `Simulation.start`."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._tunnel = experiment.start()
        self._dynamic_pressure = 0.5 * experiment.speed**2

    def step(self, spin: float = 0) -> None:
        """Advance one frame, with the cylinder's surface moving anticlockwise at `spin` times the free stream."""
        experiment = self._experiment
        if experiment.can_spin:
            require_within_limits(spin=abs(spin))
            self._tunnel.turn_wall(experiment.origin, spin * experiment.speed / (experiment.length / 2))
        elif spin:
            raise FlumecastError(f"Only the cylinder can spin, not the {experiment.name}.")
        self._tunnel.advance(experiment.steps_per_frame)

    def velocity(self) -> Floats:
        """`(component, y, x)`, NaN in the body."""
        view = self._experiment.view
        return np.where(self._experiment.solid[view], np.nan, self._tunnel.velocity(*view) / self._experiment.speed)

    def pressures(self) -> Floats:
        """The pressure coefficient at each tap."""
        rows, columns = np.array(list(self._experiment.taps.values()), int).reshape(-1, 2).T
        return self._tunnel.pressure(rows, columns) / self._dynamic_pressure

    def forces(self) -> tuple[float, float]:
        """The coefficients of lift and drag."""
        drag, lift = self._tunnel.force()
        reference = self._dynamic_pressure * self._experiment.length
        return lift / reference, drag / reference
