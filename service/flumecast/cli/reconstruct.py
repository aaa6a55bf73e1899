"""`flumecast reconstruct`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from flumecast.analysis.netcdf import claim_netcdf, frames_per_block, write_estimates
from flumecast.analysis.sequence.thinning import Thinning
from flumecast.cli.common.files import Overwrite, input_files, read_calibration
from flumecast.cli.common.flags import with_log_options
from flumecast.cli.common.terminal import tell
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import stream_samples
from flumecast.instruments.track import Rows
from flumecast.model import Estimates, Model, Status, load
from flumecast.model.estimates import in_words
from flumecast.outputs.guard import OutputGuard
from flumecast.progress import track

MOST_EVENTS = 10  # that are printed; the file has every frame's status
MOST_AT_ONCE = 1024  # samples, however small the fields, so that progress shows


@with_log_options
def command(
    model_folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model's folder.")],
    logs: Annotated[list[Path], typer.Argument(help="Probe logs. Several are merged by time.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The NetCDF file to write.")],
    calibration: Annotated[Path | None, typer.Option(help="A file from `flumecast check --calibrate`.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Write one frame in this many. All samples are still used.")] = 1,
    uncertainty_maps: Annotated[
        bool, typer.Option("--uncertainty-maps", help="Also write the error's standard deviation at each point.")
    ] = False,
    *,
    overwrite: Overwrite = False,
    log: LogOptions,
) -> None:
    """Turn whole probe logs into fields, with each frame's status, misfit, condition and uncertainty."""
    model = load(model_folder)
    guard = OutputGuard(input_files(model, calibration, *logs), overwrite)
    attributes = claim_netcdf(output, "flumecast reconstruct", guard)
    attributes["source"] = ", ".join(path.name for path in logs)
    correction = read_calibration(calibration)
    if correction:
        correction.require(model.channels)
        attributes["calibration"] = correction.model_dump_json()

    # A first pass is cheap beside decoding. It finds a fault late in a log before the work is done, and the total.
    n_samples = sum(len(t) for t, _ in stream_samples(logs, model, log, tell))
    rows = stream_samples(logs, model, log, note=lambda _: None)
    if correction:
        rows = ((t, correction.apply(samples)) for t, samples in rows)

    step = min(MOST_AT_ONCE, frames_per_block(model.grid) * every)
    statuses: Counter[int] = Counter()
    blocks = _thinned(_estimated(model, rows, step), every, statuses)
    blocks = track(blocks, "Reconstructing blocks of frames", math.ceil(n_samples / step))
    n_frames = write_estimates(output, model, blocks, attributes, uncertainty_maps)
    counts = ", ".join(f"{statuses[status]} {in_words(status.name)}" for status in Status if statuses[status])
    print(f"Wrote {output}: {n_frames} frames ({counts}).")


def _estimated(model: Model, rows: Iterable[Rows], step: int) -> Iterator[Estimates]:
    """At most `step` frames at a time. The first few changes for the worse are printed."""
    stream = model.stream()
    n_told = 0
    for t, samples in rows:
        for start in range(0, len(t), step):
            block = stream.push(samples[start : start + step], t[start : start + step])
            for event in stream.events():
                if event.cause and n_told < MOST_EVENTS:
                    tell(f"From t = {event.t:.10g}, {in_words(event.status)}: {event.cause}")
                    n_told += 1
            yield block


def _thinned(blocks: Iterable[Estimates], every: int, statuses: Counter[int]) -> Iterator[Estimates]:
    """One frame in `every`, counted across the blocks. Their statuses are added to `statuses`."""
    thinning = Thinning(every)
    for block in blocks:
        kept = block[thinning.rows(len(block))]
        statuses.update(kept.status.tolist())
        yield kept
