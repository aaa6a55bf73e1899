"""`flumecast reconstruct`"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from flumecast.analysis.netcdf import frames_per_block, write_estimates
from flumecast.cli.reading import read_calibration, require_new, tell, with_log_options
from flumecast.instruments.merging import Target
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import stream_samples
from flumecast.model import Estimates, Status, load
from flumecast.progress import track

MOST_EVENTS = 10
MOST_AT_ONCE = 1024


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
    log: LogOptions,
) -> None:
    """Turn whole probe logs into fields, with each frame's status, misfit, condition and uncertainty."""
    require_new(output, logs)
    model = load(model_folder)
    if correction := read_calibration(calibration):
        correction.require(model.channels)
    target = Target(model.channels, model.rate, model.time_unit)
    # A first pass is cheap beside decoding. It finds a fault late in a log before the work is done, and the total.
    total = sum(len(t) for t, _ in stream_samples(logs, target, log, tell))
    step = min(MOST_AT_ONCE, frames_per_block(model.grid) * every)
    statuses: Counter[int] = Counter()

    def estimates() -> Iterator[Estimates]:
        stream, done, told = model.stream(), 0, 0
        for t, samples in stream_samples(logs, target, log, lambda _: None):
            samples = correction.apply(samples) if correction else samples
            for at in range(0, len(t), step):
                block = stream.push(samples[at : at + step], t[at : at + step])
                for event in stream.events():
                    if event.cause and (told := told + 1) <= MOST_EVENTS:
                        tell(f"From t = {event.t:.10g}, {event.status.replace('_', ' ')}: {event.cause}")
                kept = block[-done % every :: every]
                done += len(block)
                statuses.update(kept.status.tolist())
                yield kept

    attrs = {"source": ", ".join(path.name for path in logs)}
    attrs |= {"calibration": correction.model_dump_json()} if correction else {}
    blocks = track(estimates(), "Reconstructing blocks of frames", -(-total // step))
    count = write_estimates(output, model, blocks, attrs, uncertainty_maps)
    shares = ", ".join(f"{n} {Status(status).name.lower().replace('_', ' ')}" for status, n in sorted(statuses.items()))
    print(f"Wrote {output}: {count} frames ({shares}).")
