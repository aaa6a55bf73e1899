"""One layer of a run as an MP4 file, with axes, a colour bar, the time and the status. ffmpeg encodes it."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

import numpy as np
from pydantic import Field, model_validator

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.thinning import Thinning
from flumecast.analysis.views import Cut, FieldView
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.frozen import Frozen
from flumecast.model import Estimates, Status
from flumecast.model.geometry.derived import has_velocity
from flumecast.outputs.drafts import new_files
from flumecast.outputs.guard import OutputGuard

SUFFIX = ".mp4"
FRAMES_A_SECOND = 30
SURVEYED_FRAMES = 64  # at most, evenly spread: they set the colours and the digits of the time
WRITTEN_BY = "written by flumecast export"  # in the file's comment
HEADER_BYTES = 2**24  # the comment follows the index, which takes a few bytes a frame
ENCODING = ("-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-pix_fmt", "yuv420p", "-movflags", "+faststart")


class MovieOptions(Frozen):
    """What a movie shows."""

    layer: str | None = Field(None, max_length=200)  # by default the speed, or else the first component
    limits: tuple[float, float] | None = None
    every: int = Field(1, ge=1)
    fps: float = Field(FRAMES_A_SECOND, ge=0.1, le=240)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.limits and not self.limits[0] < self.limits[1]:
            raise ValueError("`limits=` must be the lower and then the higher")
        return self


def require_movie_output(path: Path, guard: OutputGuard) -> None:
    """Refuse a file that may not be written, or a computer that cannot encode it."""
    guard.require_file(path, (SUFFIX,), _is_earlier_movie)
    _ffmpeg()


def write_movie(
    path: Path, selection: Selection, options: MovieOptions, advance: Callable[[int], None] = lambda _: None
) -> int:
    """Gives the number of pictures, each of which is one frame. `advance` is told how many frames have been passed."""
    from flumecast.analysis.movie_picture import MoviePicture

    model = selection.model
    layer = options.layer or ("speed" if has_velocity(model.grid) else model.components[0])
    view = FieldView(model, Cut(layers=layer))
    if len(view.grid.components) != 1:
        raise FlumecastError(f"A movie shows one layer, and {layer!r} is {', '.join(view.grid.components)}.")
    surveyed, step = _survey(selection)
    picture = MoviePicture(
        model,
        view.grid,
        title=selection.source.name,
        limits=options.limits or _limits(view, surveyed),
        decimals=int(np.clip(math.ceil(-math.log10(step * options.every)) + 1, 0, 9)),
        markers=selection.source.markers(),
    )
    count = 0
    thinning = Thinning(options.every)
    comment = f"{WRITTEN_BY}; model {model.digest}"
    with new_files([path]) as (draft,), _encoder(draft, picture.size, options.fps, comment) as pipe:
        for frames in selection:
            kept = frames.estimates[thinning.rows(len(frames))]
            for row, values in enumerate(view.cuts(kept)):
                pipe.write(picture.draw(values[0], kept[row]))
                advance(options.every)
            count += len(kept)
    return count


def _survey(selection: Selection) -> tuple[Estimates, float]:
    """Some frames from all over the interval, and the least usual time between two."""
    kept: list[Estimates] = []
    every = 1
    seen = 0
    step = math.inf
    for frames in selection:
        if len(frames) > 1:
            step = min(step, float(np.median(np.diff(frames.t))))
        for row in range(len(frames)):
            if (seen + row) % every == 0:
                kept.append(frames.estimates[np.array([row])])
            if len(kept) > SURVEYED_FRAMES:
                kept = kept[::2]
                every *= 2
        seen += len(frames)
    if not kept:
        raise selection.no_frames()
    return Estimates.join(kept), step if math.isfinite(step) else 1 / selection.model.rate


def _limits(view: FieldView, frames: Estimates) -> tuple[float, float]:
    """Those of the trusted frames, if there are any."""
    trusted = frames[frames.status <= Status.DEGRADED]
    stride = 1 + view.grid.n_points // 2**16
    values: Floats = np.array([cut.ravel()[::stride].copy() for cut in view.cuts(trusted if len(trusted) else frames)])
    return colour_limits(values, signed=True if view.grid.components[0] in ("vorticity", "q") else None)


@contextmanager
def _encoder(path: Path, size: tuple[int, int], fps: float, comment: str) -> Iterator[IO[bytes]]:
    """Takes pictures as RGBA bytes."""
    source = ("-f", "rawvideo", "-pix_fmt", "rgba", "-s", f"{size[0]}x{size[1]}", "-r", f"{fps:g}", "-i", "pipe:")
    target = (*ENCODING, "-metadata", f"comment={comment}", "-f", "mp4", f"file:{path}")
    with tempfile.TemporaryFile() as log:
        command = [_ffmpeg(), "-loglevel", "error", *source, *target]
        with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as process:
            assert process.stdin
            yield process.stdin
        if process.wait():
            log.seek(0)
            cause = log.read().decode(errors="replace").strip().partition("\n")[0]
            raise FlumecastError(f"ffmpeg could not write the movie: {cause}. It needs libx264, and room on the disk.")


def _ffmpeg() -> str:
    if program := shutil.which("ffmpeg"):
        return program
    raise FlumecastError(
        "A movie needs the program ffmpeg, which is not on the PATH. Install it: `apt install ffmpeg`, "
        "`brew install ffmpeg`, `winget install ffmpeg` or `conda install -c conda-forge ffmpeg`."
    )


def _is_earlier_movie(path: Path) -> bool:
    with path.open("rb") as file:
        return WRITTEN_BY.encode() in file.read(HEADER_BYTES)
