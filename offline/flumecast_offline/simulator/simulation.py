"""Turns a tunnel into frames in the flow's own units, as a camera and a row of pressure taps would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from flumecast.analysis.netcdf import claim_netcdf, field_writer, was_written_by
from flumecast.arrays import Bools, Floats
from flumecast.model.geometry.derived import vorticity
from flumecast.model.geometry.grid import Grid
from flumecast.outputs.drafts import new_files
from flumecast.outputs.guard import OutputGuard
from flumecast.progress import track
from flumecast_offline.data.recording import Recording, held_recording
from flumecast_offline.simulator.lattice import Tunnel

WRITTEN_BY = "flumecast simulator"
FRAMES_PER_WRITE = 64  # held in memory between writes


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

    def coordinates(self) -> tuple[Floats, Floats]:
        """x of each column and y of each row of the tunnel, in the unit of length."""
        rows, columns = self.solid.shape
        origin_row, origin_column = self.origin
        return (np.arange(columns) - origin_column) / self.length, (np.arange(rows) - origin_row) / self.length


class Simulation:
    """A simulated flow on `grid`. Nothing is computed until frames are asked for.

    `taps` gives each pressure tap's (x, y). `pressures` `(time, tap)` fills as it runs, with the pressure coefficient
    at each of `times`. Fields are taken at every `field_every`-th time, as by a slow camera.
    """

    def __init__(self, experiment: Experiment, frames: int, field_every: int = 1, as_vorticity: bool = False) -> None:
        self._experiment = experiment
        self._field_every = field_every
        self._as_vorticity = as_vorticity
        x, y = experiment.coordinates()
        rows, columns = experiment.view
        length_unit = experiment.length_unit
        self._velocity_grid = Grid(
            components=("u", "v"), x=tuple(x[columns]), y=tuple(y[rows]), units=("U", "U"), length_unit=length_unit
        )
        self.grid = self._velocity_grid
        if as_vorticity:
            self.grid = self.grid.model_copy(update={"components": ("vorticity",), "units": (f"U/{length_unit}",)})
        self.time_unit = f"{length_unit}/U"
        self.times: Floats = np.arange(frames) * experiment.steps_per_frame * experiment.speed / experiment.length
        self._field_times = self.times[::field_every]
        self.taps = {name: (float(x[column]), float(y[row])) for name, (row, column) in experiment.taps.items()}
        self.pressures: Floats = np.full((frames, len(self.taps)), np.nan, np.float32)

    def __repr__(self) -> str:
        return f"<Simulation {self._experiment.name!r}: {len(self._field_times):,} frames of {self.grid.describe()}>"

    def fields(self) -> Iterator[Floats]:
        """Simulate from the start, yielding each `(component, y, x)` field. Other threads run meanwhile.

        When a field is yielded, `pressures` is filled up to the next one.
        """
        tunnel = self._experiment.start()
        for frame in range(0, len(self.times), self._field_every):
            self._step(tunnel, frame)
            filmed = self._film(tunnel)
            for unfilmed in range(frame + 1, min(frame + self._field_every, len(self.times))):
                self._step(tunnel, unfilmed)
            yield filmed

    def recording(self) -> Recording:
        """Simulate it all and hold it in memory."""
        fields = np.empty((len(self._field_times), *self.grid.shape), np.float32)
        for index, filmed in enumerate(self._fields_with_progress()):
            fields[index] = filmed
        return held_recording(
            self._experiment.name,
            self.grid,
            fields,
            times=self._field_times,
            time_unit=self.time_unit,
            notes=[self._experiment.note],
        )

    def write(self, path: str | Path, *, overwrite: bool = False) -> list[Path]:
        """Simulate into a NetCDF file in bounded memory, with any taps as a CSV log beside it. Returns the files.

        An earlier simulation is replaced. Any other file needs `overwrite`.
        """
        path = Path(path)
        guard = OutputGuard(overwrite=overwrite)
        attributes = claim_netcdf(path, WRITTEN_BY, guard) | {"title": self._experiment.note}
        log = path.with_suffix(".taps.csv")
        if self.taps:
            guard.require_file(log, (".csv",), lambda _: was_written_by(path, WRITTEN_BY))
        with field_writer(path, self.grid, self.time_unit, attributes) as write:
            fields = self._fields_with_progress()
            for start in range(0, len(self._field_times), FRAMES_PER_WRITE):
                times = self._field_times[start : start + FRAMES_PER_WRITE]
                write(times, np.stack(list(islice(fields, FRAMES_PER_WRITE))))
            if self.taps:  # inside the block, so that a failure leaves no fields without their log
                with new_files([log]) as (draft,):
                    self._write_taps(draft)
        return [path, log] if self.taps else [path]

    def _step(self, tunnel: Tunnel, frame: int) -> None:
        """Advance to `frame`, and read the taps."""
        experiment = self._experiment
        tunnel.advance(experiment.steps_per_frame)
        rows, columns = np.array(list(experiment.taps.values()), int).reshape(-1, 2).T
        self.pressures[frame] = tunnel.pressure(rows, columns) / (0.5 * experiment.speed**2)

    def _film(self, tunnel: Tunnel) -> Floats:
        view = self._experiment.view
        velocity = np.where(self._experiment.solid[view], np.nan, tunnel.velocity(*view) / self._experiment.speed)
        return vorticity(self._velocity_grid, velocity)[None] if self._as_vorticity else velocity

    def _fields_with_progress(self) -> Iterator[Floats]:
        return track(self.fields(), f"Simulating the {self._experiment.name}", len(self._field_times))

    def _write_taps(self, path: Path) -> None:
        table = np.column_stack([self.times, self.pressures])
        formats = ["%.12g", *("%.6g" for _ in self.taps)]
        np.savetxt(path, table, fmt=formats, delimiter=",", header=",".join(["time", *self.taps]), comments="")
