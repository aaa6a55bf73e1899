"""`flumecast analyse`."""

from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Argument, Option

from flumecast.analysis.averages.phase_average import BINS
from flumecast.analysis.markers import Marker
from flumecast.analysis.pages.page import short_name
from flumecast.analysis.report.files import AnalysisFiles
from flumecast.analysis.report.request import ReportRequest
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.source import Source
from flumecast.cli.common.files import Overwrite, input_files, read_calibration
from flumecast.cli.common.flags import with_log_options
from flumecast.cli.common.terminal import tell
from flumecast.errors import FlumecastError, checked
from flumecast.instruments.options import LogOptions
from flumecast.model import load
from flumecast.opening import log_files
from flumecast.outputs.guard import OutputGuard
from flumecast.store.folder import DATA, record_path
from flumecast.store.source import RecordedRun

SIGNAL = "a channel, an output, a marker, a virtual probe as v@X,Y, or `modes` for the leading pair"


@with_log_options
def command(
    subject: Annotated[str, Argument(metavar="RUN|MODEL", help="A run's name, or with logs a model's folder.")],
    logs: Annotated[list[Path] | None, Argument(help="Probe logs. Several are merged by time.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="NAME.html, or a folder.  [default: RUN-analysis.html]")
    ] = None,
    data: Annotated[Path, Option(envvar="FLUMECAST_DATA", help="The server's data folder.")] = DATA,
    model: Annotated[Path | None, Option(help="Another model with the same probes, in place of the run's own.")] = None,
    calibration: Annotated[Path | None, Option(help="For logs: a file from `flumecast check --calibrate`.")] = None,
    mark: Annotated[
        list[str] | None, Option(metavar="NAME=START[:END]", help="For logs: a marker. May be repeated.")
    ] = None,
    start: Annotated[float | None, Option(help="The earliest time.")] = None,
    end: Annotated[float | None, Option(help="The latest time.")] = None,
    marker: Annotated[str | None, Option(metavar="NAME", help="Only the time under this marker.")] = None,
    against: Annotated[
        str | None, Option(metavar="MARKER|START:END", help="Compare with this interval, of --against-run if given.")
    ] = None,
    against_run: Annotated[str | None, Option(metavar="RUN|LOG", help="Compare with another run, or log.")] = None,
    point: Annotated[
        list[str] | None, Option(metavar="X,Y", help="A virtual probe. May be repeated.  [default: the liveliest]")
    ] = None,
    resolution: Annotated[float | None, Option(help="The spacing of the spectra's frequencies.")] = None,
    phase: Annotated[str | None, Option(metavar="SIGNAL", help=f"Take the phase of {SIGNAL} (the default).")] = None,
    bins: Annotated[int, Option(help="The number of phases.")] = BINS,
    frequency: Annotated[float | None, Option(help="That of --phase's cycle.  [default: its peak]")] = None,
    when: Annotated[
        str | None, Option(metavar="SIGNAL", help="Add a conditional average on this, as for --phase.")
    ] = None,
    above: Annotated[float | None, Option(help="Only the frames in which --when is above this.")] = None,
    below: Annotated[float | None, Option(help="Only those in which it is below this.")] = None,
    *,
    overwrite: Overwrite = False,
    log: LogOptions,
) -> None:
    """Statistics, spectra and averages of a recorded run, or of a model and a log: a report and a NetCDF file."""
    request = checked(
        ReportRequest,
        point=tuple(point or ()),
        resolution=resolution,
        phase=phase,
        bins=bins,
        frequency=frequency,
        when=when,
        above=above,
        below=below,
    )

    if logs:
        if model:
            raise FlumecastError("With logs the model is the first argument. Leave --model out.")
        of_logs = load(subject)
        inputs = input_files(of_logs, calibration, *logs, Path(against_run) if against_run else None)
        files = AnalysisFiles(output or Path(f"{short_name(logs[0])}-analysis.html"), OutputGuard(inputs, overwrite))
        correction = read_calibration(calibration)
        markers = [_marker(text) for text in mark or ()]

        def opened(paths: list[Path]) -> Source:
            of_paths = log_files(of_logs, paths, log, correction, tell)
            for each in markers:
                of_paths.mark(each)
            return of_paths

        source = opened(logs)
        other = opened([Path(against_run)]) if against_run else source
    else:
        if calibration or mark or log != LogOptions() or (Path(subject) / "manifest.json").exists():
            raise FlumecastError("That goes with a log: flumecast analyse MODEL LOG. A run needs only its name.")
        guard = OutputGuard([record_path(data, subject)], overwrite)
        files = AnalysisFiles(output or Path(f"{subject}-analysis.html"), guard)
        other_model = load(model) if model else None
        source = RecordedRun(data, subject, other_model)
        other = RecordedRun(data, against_run, other_model) if against_run else source

    selection = Selection(source).between(start, end)
    reference = _interval(Selection(other), against) if against or against_run else None
    report = files.write(selection.during(marker) if marker else selection, reference, request)
    print(f"{report.headline}.", *report.summary, sep="\n")
    print(f"Wrote {files.page}, {files.netcdf} and the tables in {files.tables}")


def _interval(selection: Selection, text: str | None) -> Selection:
    if text is None:
        return selection
    if ":" not in text or any(marker.name == text for marker in selection.source.markers()):
        return selection.during(text)
    return selection.between(*_times(text, "--against"))


def _marker(text: str) -> Marker:
    name, _, times = text.rpartition("=")
    start, end = _times(times, "--mark")
    try:
        return Marker.model_validate({"name": name, "start": start, "end": end})
    except ValidationError:
        raise FlumecastError(f"--mark {text!r} must be NAME=START, or NAME=START:END with the earlier first.") from None


def _times(text: str, flag: str) -> tuple[float | None, float | None]:
    start, _, end = text.partition(":")
    try:
        return float(start) if start else None, float(end) if end else None
    except ValueError:
        raise FlumecastError(f"{flag} has {text!r} where it needs times, as in 10:25.5.") from None
