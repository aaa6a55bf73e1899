"""`flumecast commission`."""

from pathlib import Path
from typing import Annotated

import typer

from flumecast.analysis.pages.page import ReportFiles, short_name
from flumecast.cli.common.files import Overwrite, input_files
from flumecast.cli.common.flags import with_log_options
from flumecast.cli.common.terminal import command_line, console, table, tell
from flumecast.instruments.options import LogOptions
from flumecast.model import load
from flumecast.outputs.guard import OutputGuard
from flumecast_offline.report.commissioning import COMMISSIONING, commissioning_report
from flumecast_offline.report.findings import findings_tables
from flumecast_offline.rig_fitting import commission


@with_log_options
def command(
    model_folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model's folder.")],
    logs: Annotated[list[Path], typer.Argument(help="The mounted probes' raw readings. Several are merged by time.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new model's folder.")],
    delay: Annotated[
        float, typer.Option(metavar="T", help="A delay that all the probes share. No log can show it.")
    ] = 0,
    report: Annotated[
        Path | None, typer.Option(help="NAME.html or a folder. Default: the new model's NAME.commission.html, here.")
    ] = None,
    *,
    overwrite: Overwrite = False,
    log: LogOptions,
) -> None:
    """Find each probe's true place, angle, gain and timing from a log with no PIV beside it, and refit the model."""
    model = load(model_folder)
    files = ReportFiles(report or Path(f"{short_name(output)}.commission.html"), COMMISSIONING)
    files.require_allowed(OutputGuard(input_files(model, *logs), overwrite))
    found = commission(model, logs, output, overwrite=overwrite, delay=delay, **log.model_dump(exclude_unset=True))
    for note in found.notes:
        tell(note)
    page = commissioning_report(found)
    files.write(page)

    console.print(f"{page.headline}.\n")
    for findings in findings_tables(found) if found.is_refitted else ():
        shown = table(*findings.columns)
        for row in findings.rows:
            shown.add_row(*map(str, row))
        console.print(shown, "")
    console.print(*page.summary, sep="\n")
    console.print(f"\nWrote {output}, and {files.page} with its tables in {files.tables}.")
    console.print(f"Next: {command_line(['flumecast', 'serve', str(output)])}")
