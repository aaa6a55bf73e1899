"""`flumecast export`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from flumecast.analysis.netcdf import SUFFIXES, claim_netcdf, write_estimates
from flumecast.analysis.paraview import holds_only_a_series, write_series
from flumecast.cli.common.files import Overwrite
from flumecast.errors import FlumecastError, explain
from flumecast.model import Estimates, load
from flumecast.model.bundle.folder import read_bundle
from flumecast.outputs.guard import OutputGuard, require_folder_name
from flumecast.store.batch import Batch
from flumecast.store.entries import RunInfo
from flumecast.store.folder import DATA, pinned_path, record_path, record_paths
from flumecast.store.interval import Interval, Thinning
from flumecast.store.other_model import recorded_columns
from flumecast.store.record import Record
from flumecast.store.replay import Replay

MOST_RUNS_NAMED = 20  # in the message for a run that is not there


def command(
    run: Annotated[str, Argument(help="The run's name.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="FILE.nc, or a folder for a ParaView series.  [default: RUN.nc]")
    ] = None,
    data: Annotated[Path, Option(envvar="FLUMECAST_DATA", help="The server's data folder.")] = DATA,
    first: Annotated[int | None, Option("--from", help="The first seq.")] = None,
    to: Annotated[int | None, Option(help="The last seq.")] = None,
    start: Annotated[float | None, Option(help="The earliest time.")] = None,
    end: Annotated[float | None, Option(help="The latest time.")] = None,
    every: Annotated[int, Option(min=1, help="Keep every Nth frame.")] = 1,
    model: Annotated[Path | None, Option(help="Another model with the same probes, in place of the run's own.")] = None,
    uncertainty: Annotated[bool, Option("--uncertainty", help="Add the standard deviation of the error.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a recorded run as NetCDF or a ParaView series. The server may be running, or not."""
    path = _existing_record(data, run)
    output = output or Path(f"{run}.nc")
    guard = OutputGuard([path], overwrite)
    is_netcdf = output.suffix.lower() in SUFFIXES
    if is_netcdf:
        mark = claim_netcdf(output, "flumecast export", guard)
    else:
        require_folder_name(output, remedy="Give FILE.nc for NetCDF, or a folder for a ParaView series.")
        guard.require_folder(output, holds_only_a_series)
    try:
        interval = Interval.model_validate({"from": first, "to": to, "start": start, "end": end})
    except ValidationError as error:
        raise FlumecastError(explain(error)) from None

    console = Console(stderr=True)
    with closing(Record(path)) as record, Progress(console=console, disable=not console.is_terminal) as progress:
        info = record.info()
        pinned = pinned_path(data, info.digest)
        chosen = load(model or pinned)
        columns = recorded_columns(read_bundle(pinned).manifest, chosen) if model else None
        first_seq, last_seq = interval.seqs_in(record)
        total = record.count(first_seq, last_seq)
        if not total:
            raise FlumecastError(f"Run {run!r} has no frames in that interval; it holds {_extent(info)}.")
        frames = _thinned(Replay(record, chosen, columns).batches(first_seq, last_seq), every, progress, total)

        if is_netcdf:
            attributes = mark | {
                "run": run,
                "model": chosen.name if model else info.model,
                "notes": info.notes,
                "recorded": info.created.isoformat(),
            }
            written = write_estimates(output, chosen, frames, attrs=attributes, spread=uncertainty)
        else:
            written, output = write_series(output, run, chosen, frames, spread=uncertainty)
    print(f"Wrote {written:,} {'frame' if written == 1 else 'frames'} to {output}")


def _existing_record(data: Path, run: str) -> Path:
    path = record_path(data, run)
    if not path.exists():
        names = sorted(file.stem for file in record_paths(data))
        listed = ", ".join(names[:MOST_RUNS_NAMED]) or "none"
        raise FlumecastError(f"There is no run {run!r} in {data} (it has {listed}). --data names the server's folder.")
    return path


def _extent(info: RunInfo) -> str:
    if not info.samples:
        return "nothing"
    return f"seq {info.first_seq} to {info.last_seq}, t = {info.first_t} to {info.last_t}"


def _thinned(batches: Iterator[Batch], every: int, progress: Progress, total: int) -> Iterator[Estimates]:
    bar = progress.add_task("Exporting", total=total)
    thinning = Thinning(every)
    for batch in batches:
        kept = batch.estimates[thinning.rows(len(batch))]
        if len(kept):
            yield kept
        progress.advance(bar, len(batch))
