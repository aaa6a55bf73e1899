"""Records a simulated flow, as a camera, a row of pressure taps and a balance would."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from flumecast.analysis.netcdf import claim_netcdf, field_writer, was_written_by
from flumecast.arrays import Floats
from flumecast.model.geometry.derived import vorticity
from flumecast.model.geometry.grid import Grid
from flumecast.outputs.drafts import new_files
from flumecast.outputs.guard import OutputGuard
from flumecast.progress import track
from flumecast_offline.data.recording import Recording, held_recording
from flumecast_offline.simulator.experiment import Experiment, RunningFlow

WRITTEN_BY = "flumecast simulator"
FRAMES_PER_WRITE = 64  # held in memory between writes


class Simulation:
    """A simulated flow on `grid`. Nothing is computed until frames are asked for.

    `taps` gives each pressure tap's (x, y). `pressures` `(time, tap)` fills as it runs, with the pressure coefficient
    at each of `times`, and so do the coefficients `lift` and `drag`. `spin` is the cylinder's surface speed in the
    step up to each time, or None. Fields are taken at every `field_every`-th time, as by a slow camera.
    """

    def __init__(
        self,
        experiment: Experiment,
        frames: int,
        field_every: int = 1,
        as_vorticity: bool = False,
        spin: Floats | None = None,
    ) -> None:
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
        self.lift: Floats = np.full(frames, np.nan)
        self.drag: Floats = np.full(frames, np.nan)
        self.spin = spin

    def __repr__(self) -> str:
        return f"<Simulation {self._experiment.name!r}: {len(self._field_times):,} frames of {self.grid.describe()}>"

    def start(self) -> RunningFlow:
        """The settled flow, for stepping it by hand."""
        return RunningFlow(self._experiment)

    def fields(self) -> Iterator[Floats]:
        """Simulate from the start, yielding each `(component, y, x)` field. Other threads run meanwhile.

        When a field is yielded, `pressures`, `lift` and `drag` are filled up to the next one.
        """
        flow = self.start()
        for frame in range(0, len(self.times), self._field_every):
            self._step(flow, frame)
            filmed = self._film(flow)
            for unfilmed in range(frame + 1, min(frame + self._field_every, len(self.times))):
                self._step(flow, unfilmed)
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
        """Simulate into a NetCDF file in bounded memory, with CSV logs of any taps and of the forces beside it.

        Returns the files. An earlier simulation is replaced. Any other file needs `overwrite`.
        """
        path = Path(path)
        guard = OutputGuard(overwrite=overwrite)
        attributes = claim_netcdf(path, WRITTEN_BY, guard) | {"title": self._experiment.note}
        logs = {path.with_suffix(suffix): columns for suffix, columns in self._logs().items() if columns}
        for log in logs:
            guard.require_file(log, (".csv",), lambda _: was_written_by(path, WRITTEN_BY))
        with field_writer(path, self.grid, self.time_unit, attributes) as write:
            fields = self._fields_with_progress()
            for start in range(0, len(self._field_times), FRAMES_PER_WRITE):
                times = self._field_times[start : start + FRAMES_PER_WRITE]
                write(times, np.stack(list(islice(fields, FRAMES_PER_WRITE))))
            with new_files(list(logs)) as drafts:  # inside the block, so that a failure leaves no fields without logs
                for draft, columns in zip(drafts, logs.values(), strict=True):
                    self._write_log(draft, columns)
        return [path, *logs]

    def _step(self, flow: RunningFlow, frame: int) -> None:
        """Advance to `frame`, and read the taps and the balance."""
        flow.step(0 if self.spin is None else float(self.spin[frame]))
        self.pressures[frame] = flow.pressures()
        self.lift[frame], self.drag[frame] = flow.forces()

    def _film(self, flow: RunningFlow) -> Floats:
        velocity = flow.velocity()
        return vorticity(self._velocity_grid, velocity)[None] if self._as_vorticity else velocity

    def _fields_with_progress(self) -> Iterator[Floats]:
        return track(self.fields(), f"Simulating the {self._experiment.name}", len(self._field_times))

    def _logs(self) -> dict[str, dict[str, Floats]]:
        """Each log's columns by its suffix. They are views, which fill as it runs."""
        forces = {"lift": self.lift, "drag": self.drag} | ({} if self.spin is None else {"spin": self.spin})
        return {".taps.csv": dict(zip(self.taps, self.pressures.T, strict=True)), ".forces.csv": forces}

    def _write_log(self, path: Path, columns: dict[str, Floats]) -> None:
        table = np.column_stack([self.times, *columns.values()])
        formats = ["%.12g", *("%.6g" for _ in columns)]
        np.savetxt(path, table, fmt=formats, delimiter=",", header=",".join(["time", *columns]), comments="")
