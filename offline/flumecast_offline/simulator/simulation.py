"""Turns a tunnel into frames in the flow's own units, as a camera and a row of pressure taps would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from flumecast.analysis.netcdf import field_writer
from flumecast.arrays import Bools, Floats
from flumecast.model.geometry.derived import vorticity
from flumecast.model.geometry.grid import Grid
from flumecast.progress import track
from flumecast_offline.data.recording import Recording
from flumecast_offline.simulator.lattice import Tunnel

FRAMES_PER_WRITE = 64


@dataclass(frozen=True)
class Rig:
    """A body in a tunnel and how it is filmed. Places, lengths and speeds are in lattice units."""

    name: str
    note: str
    start: Callable[[], Tunnel]  # a tunnel in which the flow has settled; the same every time
    solid: Bools
    origin: tuple[int, int]  # row, column
    view: tuple[slice, slice]
    length: float  # the unit of length, named `length_unit`
    length_unit: str
    speed: float  # the unit of velocity, named U
    steps_per_frame: int
    taps: dict[str, tuple[int, int]] = field(default_factory=dict)


class Simulation:
    """Nothing is computed until frames are asked for.

    `pressures` `(time, tap)` fills as it runs, with the pressure coefficient at each of `times`.
    Fields are taken at every `field_every`-th time, as by a slow camera.
    """

    def __init__(self, rig: Rig, frames: int, field_every: int = 1, as_vorticity: bool = False) -> None:
        self._rig, self._field_every, self._as_vorticity = rig, field_every, as_vorticity
        y, x = ((np.arange(size) - at) / rig.length for size, at in zip(rig.solid.shape, rig.origin, strict=True))
        rows, columns = rig.view
        self.grid = self._velocity_grid = Grid(
            components=("u", "v"), x=tuple(x[columns]), y=tuple(y[rows]), units=("U", "U"), length_unit=rig.length_unit
        )
        if as_vorticity:
            self.grid = self.grid.model_copy(update={"components": ("vorticity",), "units": (f"U/{rig.length_unit}",)})
        self.time_unit = f"{rig.length_unit}/U"
        self.times: Floats = np.arange(frames) * rig.steps_per_frame * rig.speed / rig.length
        self._field_times = self.times[::field_every]
        self.taps = {name: (float(x[column]), float(y[row])) for name, (row, column) in rig.taps.items()}
        self.pressures: Floats = np.full((frames, len(self.taps)), np.nan, np.float32)

    def recording(self) -> Recording:
        """Simulate it all and hold it in memory."""
        fields = np.empty((len(self._field_times), *self.grid.shape), np.float32)
        for index, frame in enumerate(self._tracked()):
            fields[index] = frame

        def read(start: int, stop: int) -> Floats:
            return fields[start:stop].copy()

        return Recording(self._rig.name, self.grid, self._field_times, self.time_unit, read, (self._rig.note,))

    def write(self, path: str | Path) -> list[Path]:
        """Simulate into a NetCDF file in bounded memory, with any taps as a CSV log beside it. Returns the files."""
        path = Path(path)
        with field_writer(path, self.grid, self.time_unit, attrs={"title": self._rig.note}) as write:
            fields = self._tracked()
            for start in range(0, len(self._field_times), FRAMES_PER_WRITE):
                times = self._field_times[start : start + FRAMES_PER_WRITE]
                write(times, np.stack(list(islice(fields, FRAMES_PER_WRITE))))
        if not self.taps:
            return [path]
        log, table = path.with_suffix(".taps.csv"), np.column_stack([self.times, self.pressures])
        formats = ["%.12g"] + ["%.6g"] * len(self.taps)
        np.savetxt(log, table, formats, ",", header=",".join(["time", *self.taps]), comments="")
        return [path, log]

    def _tracked(self) -> Iterator[Floats]:
        return track(self.fields(), f"Simulating the {self._rig.name}", len(self._field_times))

    def fields(self) -> Iterator[Floats]:
        """Simulate from the start, yielding each `(component, y, x)` field. Other threads run meanwhile."""
        rig, tunnel = self._rig, self._rig.start()
        rows, columns = np.array(list(rig.taps.values()), int).reshape(-1, 2).T
        for first in range(0, len(self.times), self._field_every):
            for frame in range(len(self.times))[first : first + self._field_every]:
                tunnel.advance(rig.steps_per_frame)
                self.pressures[frame] = tunnel.pressure(rows, columns) / (0.5 * rig.speed**2)
                if frame == first:
                    velocity = np.where(rig.solid[rig.view], np.nan, tunnel.velocity(*rig.view) / rig.speed)
            yield vorticity(self._velocity_grid, velocity)[None] if self._as_vorticity else velocity
