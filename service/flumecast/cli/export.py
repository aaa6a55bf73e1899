"""`flumecast export`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from flumecast.analysis import movie
from flumecast.analysis.netcdf import SUFFIXES, claim_netcdf, marker_attributes, write_estimates
from flumecast.analysis.paraview import holds_only_a_series, write_series
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.thinning import Thinning
from flumecast.cli.common.files import Overwrite
from flumecast.errors import FlumecastError, checked
from flumecast.model import Estimates, load
from flumecast.outputs.guard import OutputGuard, require_folder_name
from flumecast.store.folder import DATA
from flumecast.store.interval import Interval
from flumecast.store.source import RecordedRun

REMEDY = "Give FILE.nc for NetCDF, FILE.mp4 for a movie, or a folder for a ParaView series."


def command(
    run: Annotated[str, Argument(help="The run's name.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="FILE.nc, FILE.mp4, or a folder for a ParaView series.  [default: RUN.nc]"),
    ] = None,
    data: Annotated[Path, Option(envvar="FLUMECAST_DATA", help="The server's data folder.")] = DATA,
    first: Annotated[int | None, Option("--from", help="The first seq.")] = None,
    to: Annotated[int | None, Option(help="The last seq.")] = None,
    start: Annotated[float | None, Option(help="The earliest time.")] = None,
    end: Annotated[float | None, Option(help="The latest time.")] = None,
    every: Annotated[int, Option(min=1, help="Keep every Nth frame.")] = 1,
    model: Annotated[Path | None, Option(help="Another model with the same probes, in place of the run's own.")] = None,
    uncertainty: Annotated[bool, Option("--uncertainty", help="Add the standard deviation of the error.")] = False,
    marker: Annotated[str | None, Option(metavar="NAME", help="Only the time under this marker.")] = None,
    layer: Annotated[
        str | None, Option(help="What a movie shows, such as vorticity or swirl.  [default: speed]")
    ] = None,
    limits: Annotated[str | None, Option(metavar="LOW,HIGH", help="The ends of a movie's colour bar.")] = None,
    fps: Annotated[float | None, Option(help=f"A movie's frames a second.  [default: {movie.FRAMES_A_SECOND}]")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a recorded run as NetCDF, a ParaView series or a movie. The server may be running, or not."""
    interval = Interval.checked({"from": first, "to": to, "start": start, "end": end, "marker": marker})
    source = RecordedRun(data, run, load(model) if model else None, interval)
    output = output or Path(f"{run}.nc")
    guard = OutputGuard([source.path], overwrite)
    is_netcdf = output.suffix.lower() in SUFFIXES
    is_movie = output.suffix.lower() == movie.SUFFIX
    given = {"layer": layer, "limits": limits and limits.split(","), "fps": fps}
    of_movie = {name: value for name, value in given.items() if value is not None}
    if of_movie and not is_movie:
        raise FlumecastError(f"--{min(of_movie)} is for a movie: give -o FILE.mp4.")
    if is_netcdf:
        mark = claim_netcdf(output, "flumecast export", guard)
    elif is_movie:
        if uncertainty:
            raise FlumecastError(
                "A movie shows one layer. For the uncertainty, give one such as --layer uncertainty_u."
            )
        movie.require_movie_output(output, guard)
    else:
        require_folder_name(output, remedy=REMEDY)
        guard.require_folder(output, holds_only_a_series)

    selection = Selection(source)
    console = Console(stderr=True)
    with Progress(console=console, disable=not console.is_terminal) as progress:
        advance = partial(progress.advance, progress.add_task("Exporting", total=source.count(selection.spans)))
        frames = _thinned(selection, every, advance)
        if is_netcdf:
            attributes = mark | marker_attributes(source.markers())
            attributes |= {
                "run": run,
                "model": source.model.name if model else source.info.model,
                "notes": source.info.notes,
                "recorded": source.info.created.isoformat(),
            }
            written = write_estimates(output, source.model, frames, attrs=attributes, spread=uncertainty)
        elif is_movie:
            options = checked(movie.MovieOptions, every=every, **of_movie)
            written = movie.write_movie(output, selection, options, advance)
        else:
            written, output = write_series(output, run, source.model, frames, spread=uncertainty)
    print(f"Wrote {written:,} {'frame' if written == 1 else 'frames'} to {output}")


def _thinned(selection: Selection, every: int, advance: Callable[[int], None]) -> Iterator[Estimates]:
    thinning = Thinning(every)
    for frames in selection:
        kept = frames.estimates[thinning.rows(len(frames))]
        if len(kept):
            yield kept
        advance(len(frames))
