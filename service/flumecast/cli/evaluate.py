"""`flumecast evaluate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from flumecast.analysis.pages.page import ReportFiles, short_name
from flumecast.cli.common.files import Overwrite, input_files
from flumecast.cli.common.flags import with_log_options, with_read_options
from flumecast.cli.common.terminal import tell
from flumecast.cores import CORES
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.model import load
from flumecast.outputs.guard import OutputGuard
from flumecast_offline.data.recording import files_of
from flumecast_offline.evaluation.evaluation import evaluate
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.options.keywords import validated
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.report.evaluation.sections import EVALUATION, evaluation_report


@with_log_options
@with_read_options
def command(
    model_folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model's folder.")],
    data: Annotated[list[Path], typer.Argument(help="PIV files or folders with new frames.", show_default=False)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="NAME.html or a folder. Default: MODEL.evaluate.html, here.")
    ] = None,
    noise: Annotated[
        float | None, typer.Option(min=0, metavar="STD", help="The simulated probes' noise. Default: as in training.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of that noise.")] = 0,
    clean: Annotated[Literal["auto", "none"], typer.Option(help="Leave out bad frames and outliers.")] = "auto",
    training_frames: Annotated[
        Literal["skip", "score"], typer.Option(help="Frames that the model was trained on, which flatter it.")
    ] = "skip",
    probe_log: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="Real probe signals, logged with the PIV. One a recording.")
    ] = None,
    clock_offset: Annotated[
        float | None,
        typer.Option(metavar="T", help="Log time less PIV time. Default: 0 if the clocks overlap, else estimated."),
    ] = None,
    condition: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Each recording's true condition. Default: as recognised.")
    ] = None,
    freestream: Annotated[
        float | None, typer.Option(metavar="U", help="The data's free-stream speed. Default: the training speed.")
    ] = None,
    *,
    scratch: Annotated[Path | None, typer.Option(help="Where a copy of the frames may go meanwhile.")] = None,
    overwrite: Overwrite = False,
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Score a model on new frames. Writes an HTML report and its tables as CSV."""
    model = load(model_folder, threads=CORES)
    files = ReportFiles(output or Path(f"{short_name(model_folder)}.evaluate.html"), EVALUATION)
    recordings = open_recordings(data, read)
    files.require_allowed(OutputGuard(input_files(model, *files_of(recordings), *probe_log or ()), overwrite))
    shared = {
        "noise": noise,
        "seed": seed,
        "clean": clean,
        "training_frames": training_frames,
        "clock_offset": clock_offset,
        "freestream": freestream,
        "scratch": scratch,
        "log": log,
    }
    all_options = [
        validated(EvaluationOptions, shared | particular)
        for particular in _by_recording(len(recordings), condition or [], probe_log or [])
    ]
    evaluations = []
    for recording, options in zip(recordings, all_options, strict=True):
        evaluations.append(evaluate(model, recording, options))
        for note in evaluations[-1].scores.notes:
            tell(note)
    report = evaluation_report(model, evaluations)
    files.write(report)
    print(f"{report.headline}.", *report.summary, sep="\n")
    print(f"Wrote {files.page}, with its tables in {files.tables}.")


def _by_recording(count: int, conditions: list[str], logs: list[Path]) -> list[dict[str, Any]]:
    """Each recording's own condition and logs. The logs of a single recording are merged."""
    logs_each = [logs] if count == 1 else [[log] for log in logs]
    for flag, given in (("--condition", conditions), ("--probe-log", logs_each)):
        if given and len(given) != count:
            raise FlumecastError(f"{flag} is given {len(given)} times for {count} recordings; give one each.")
    return [
        {"condition": conditions[index] if conditions else None, "probe_logs": logs_each[index] if logs else []}
        for index in range(count)
    ]
