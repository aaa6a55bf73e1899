"""`flumecast evaluate`."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from flumecast.cli.reading import tell, with_log_options, with_read_options
from flumecast.cores import CORES
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.model import load
from flumecast_offline.evaluation.evaluation import Setup, evaluate
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.report.evaluation.sections import evaluation_report
from flumecast_offline.report.page import destinations, short_name, write_report


@with_log_options
@with_read_options
def command(
    model_folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model's folder.")],
    data: Annotated[list[Path], typer.Argument(help="PIV files or folders that it has not seen.", show_default=False)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="NAME.html or a folder. Default: MODEL.evaluate.html, here.")
    ] = None,
    noise: Annotated[
        float | None, typer.Option(min=0, metavar="STD", help="The simulated probes' noise. Default: as in training.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of that noise.")] = 0,
    clean: Annotated[Literal["auto", "none"], typer.Option(help="Leave outliers out of the truth.")] = "auto",
    probe_log: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="Real probe signals, logged with the PIV. One a recording.")
    ] = None,
    clock_offset: Annotated[
        float | None, typer.Option(metavar="T", help="Log time less PIV time. By default it is estimated.")
    ] = None,
    condition: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Each recording's true condition. Default: as recognised.")
    ] = None,
    freestream: Annotated[
        float | None, typer.Option(metavar="U", help="The data's free-stream speed. Default: the training speed.")
    ] = None,
    *,
    scratch: Annotated[Path | None, typer.Option(help="Where a copy of the frames may go meanwhile.")] = None,
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Score a model on new frames. Writes an HTML report and its tables as CSV."""
    if not all(math.isfinite(value or 0) for value in (noise, clock_offset, freestream)):
        raise FlumecastError("--noise, --clock-offset and --freestream must be finite.")
    if freestream is not None and freestream <= 0:
        raise FlumecastError(f"--freestream is {freestream:g}; it must be above 0.")
    if clock_offset is not None and not probe_log:
        raise FlumecastError("--clock-offset goes with --probe-log.")
    model = load(model_folder, threads=CORES)
    output = output or Path(f"{short_name(model_folder)}.evaluate.html")
    page, tables = destinations(output)
    recordings, evaluations = open_recordings(data, read), []
    several = len(recordings) > 1  # the logs of a single recording are merged
    for flag, given in (("--condition", condition), ("--probe-log", probe_log if several else None)):
        if given and len(given) != len(recordings):
            raise FlumecastError(f"{flag} is given {len(given)} times for {len(recordings)} recordings; give one each.")
    for index, recording in enumerate(recordings):
        logs = tuple((probe_log or [])[slice(index, index + 1) if several else slice(None)])
        label = condition[index] if condition else None
        setup = Setup(noise, seed, clean == "auto", label, freestream, logs, log, clock_offset)
        evaluations.append(evaluate(model, recording, setup, scratch))
        for note in evaluations[-1].notes:
            tell(note)
    report = evaluation_report(model, evaluations)
    write_report(report, output)
    print(f"{report.headline}.", *report.summary, f"Wrote {page}, with its tables in {tables}.", sep="\n")
