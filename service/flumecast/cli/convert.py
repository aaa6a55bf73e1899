"""`flumecast convert`"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from flumecast.analysis.netcdf import field_writer, frames_per_block
from flumecast.cli.reading import require_new, tell, with_read_options
from flumecast.errors import FlumecastError
from flumecast.progress import track
from flumecast_offline.readers import ReadOptions, open_recordings


@with_read_options
def command(
    data: Annotated[list[Path], typer.Argument(help="A folder of frames, the frames' files, or one file of many.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The NetCDF file to write.")],
    *,
    read: ReadOptions,
) -> None:
    """Write PIV files as one NetCDF file: u, v and w on (time, y, x), in their own units, NaN where flagged."""
    require_new(output, data)
    recording, *others = open_recordings(data, read)
    if others:
        names = ", ".join(one.name for one in (recording, *others)[:6])
        raise FlumecastError(f"These are {len(others) + 1} recordings ({names}). Convert each by itself.")
    for note in recording.notes:
        tell(note)
    grid, step, missing = recording.grid, frames_per_block(recording.grid), 0
    starts = range(0, len(recording), step)
    with field_writer(output, grid, recording.time_unit, {"source": recording.name}) as write:
        for start in track(starts, "Writing blocks of frames", len(starts)):
            fields = recording.read(start, min(start + step, len(recording)))
            missing += int(np.isnan(fields[:, 0]).sum())
            write(recording.times[start : start + step], fields)
    print(
        f"Wrote {output}: {len(recording)} frames of {', '.join(grid.components)} on {len(grid.y)} by {len(grid.x)} "
        f"points (y by x), with {missing} vectors missing."
    )
