"""`flumecast export`."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import ValidationError
from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from flumecast.analysis.paraview import write_series
from flumecast.errors import FlumecastError, explain
from flumecast.model import Channel, Estimates, Manifest, Model, load
from flumecast.model.bundle.folder import read_bundle
from flumecast.server.library import pinned_path
from flumecast.server.runs.intervals import Interval
from flumecast.server.settings import DATA
from flumecast.store.record import Record, record_path
from flumecast.store.replay import Replay

_STEP = 1024


def command(
    run: Annotated[str, Argument(help="The run's name.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="FILE.nc, or a new folder for a ParaView series.  [default: RUN.nc]")
    ] = None,
    data: Annotated[Path, Option(envvar="FLUMECAST_DATA", help="The server's data folder.")] = DATA,
    first: Annotated[int | None, Option("--from", help="The first seq.")] = None,
    to: Annotated[int | None, Option(help="The last seq.")] = None,
    start: Annotated[float | None, Option(help="The earliest time.")] = None,
    end: Annotated[float | None, Option(help="The latest time.")] = None,
    every: Annotated[int, Option(min=1, help="Keep every Nth frame.")] = 1,
    model: Annotated[Path | None, Option(help="Another model with the same probes, in place of the run's own.")] = None,
    uncertainty: Annotated[bool, Option("--uncertainty", help="Add the standard deviation of the error.")] = False,
) -> None:
    """Write a recorded run as NetCDF or a ParaView series. The server may be running, or not."""
    path = record_path(data, run)
    if not path.exists():
        runs = ", ".join(sorted(file.stem for file in path.parent.glob("*.sqlite"))[:20]) or "none"
        raise FlumecastError(f"There is no run {run!r} in {data} (it has {runs}). --data names the server's folder.")
    if output is None:
        output = Path(f"{run}.nc")
        if output.exists():
            raise FlumecastError(f"{output} exists. Name it with -o to replace it, or give another name.")
    if output.suffix.lower() in (".pvd", ".vtk", ".series", ".mat", ".csv", ".npy", ".h5"):
        raise FlumecastError(f"{output.name}: give FILE.nc for NetCDF, or a new folder for a ParaView series.")
    try:
        interval = Interval.model_validate({"from": first, "to": to, "start": start, "end": end})
    except ValidationError as error:
        raise FlumecastError(explain(error)) from None
    console = Console(stderr=True)
    with closing(Record(path)) as record, Progress(console=console, disable=not console.is_terminal) as progress:
        info = record.info()
        own = pinned_path(data, info.digest)
        chosen = load(model or own)
        replay = Replay(record, chosen, _columns(read_bundle(own).manifest, chosen) if model else slice(None))
        latest = -1 if info.last_seq is None else info.last_seq
        low, high = interval.seqs(latest, *(None if t is None else record.near(t) for t in (start, end)))
        if not (total := record.count(low, high)):
            held = (
                f"seq {info.first_seq} to {latest}, t = {info.first_t} to {info.last_t}" if info.samples else "nothing"
            )
            raise FlumecastError(f"Run {run!r} has no frames in that interval; it holds {held}.")
        task = progress.add_task("Exporting", total=total)

        def frames(seq: int, seen: int = 0) -> Iterator[Estimates]:
            while batch := replay.read(seq, high, _STEP):
                if len(kept := batch.estimates[-seen % every :: every]):
                    yield kept
                seq, seen = batch.last + 1, seen + len(batch)
                progress.update(task, completed=seen)

        if output.suffix.lower() in (".nc", ".nc4"):
            from flumecast.analysis.netcdf import write_estimates

            notes = {
                "run": run,
                "model": chosen.name if model else info.model,
                "notes": info.notes,
                "recorded": info.created.isoformat(),
            }
            written = write_estimates(output, chosen, frames(low), attrs=notes, spread=uncertainty)
        else:
            written, output = write_series(output, run, chosen, frames(low), uncertainty)
    print(f"Wrote {written:,} frame{'s' * (written != 1)} to {output}")


def _columns(recorded: Manifest, model: Model) -> list[int]:
    """Where the run holds each of the model's channels: the same quantity at the same place, under whatever name."""
    if (model.time_unit, model.manifest.grid.length_unit) != (recorded.time_unit, recorded.grid.length_unit):
        raise FlumecastError(f"{model.name} has another unit of time or length than the run's own model.")
    reach = 0.01 * min(np.ptp(model.x) / len(model.x), np.ptp(model.y) / len(model.y))

    def same(a: Channel, b: Channel) -> bool:
        if a.x is None or a.y is None or b.x is None or b.y is None or a.component == "signal":
            return (a.name, a.unit) == (b.name, b.unit)
        alike = (a.component, a.angle or 0, a.unit) == (b.component, b.angle or 0, b.unit)
        return alike and math.hypot(a.x - b.x, a.y - b.y) <= reach

    columns = []
    for channel in model.channels:
        column = next((index for index, held in enumerate(recorded.channels) if same(held, channel)), None)
        if column is None:
            remedy = "Train it on the run's probes: their places are in the first model's probes.csv."
            raise FlumecastError(f"The run has no probe where {model.name} has its channel {channel.name}. {remedy}")
        columns.append(column)
    return columns
