"""`flumecast inspect`"""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from flumecast.cli.reading import require_new, with_log_options, with_read_options
from flumecast.errors import as_flags
from flumecast.instruments.options import LogOptions
from flumecast_offline.logs import read_log
from flumecast_offline.readers import ReadOptions, open_recordings


@with_log_options
@with_read_options
def command(
    data: Annotated[list[Path], typer.Argument(help="Folders of frames, the frames' files, or files of many.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The picture to write. Default: NAME.inspect.png, here.")
    ] = None,
    logs: Annotated[bool, typer.Option("--logs", help="The files are probe logs: show their columns.")] = False,
    *,
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Show what a PIV recording holds: grid, units, rate, gaps, outliers, whether it is time-resolved, a picture."""
    if logs:
        for path in data:
            _describe_log(path, log)
        return
    from flumecast_offline.flows.survey import survey
    from flumecast_offline.report.overview import describe, draw, findings

    recordings = open_recordings(data, read)
    for number, recording in enumerate(recordings, 1):
        print(recording.name)
        _show(describe(recording))
        found = survey(recording)
        picture = output or Path(re.sub(r"[^\w.-]", "_", Path(recording.name).stem) + ".inspect.png")
        picture = picture.with_stem(f"{picture.stem}-{number}") if recordings[1:] else picture
        require_new(picture, data)
        _show(findings(recording, found))
        draw(recording, found, picture)
        _show([("picture", str(picture))])


def _describe_log(path: Path, options: LogOptions) -> None:
    log = read_log(path, options)
    rows = [("rows", f"{len(log.values):,}"), ("time", "none: --log-rate gives one")]
    if log.t is not None:
        steps = np.diff(log.t)
        rows[1] = ("time", f"{log.t[0]:.12g} to {log.t[-1]:.12g} s")
        if len(steps):
            rows.append(("rate", f"{1 / steps.mean():.5g} Hz; intervals from {steps.min():.4g} to {steps.max():.4g} s"))
    for name, unit, column in zip(log.names, log.units, log.values.T, strict=True):
        known = column[np.isfinite(column)].astype(float)
        spread = (
            f"mean {known.mean():.6g}, standard deviation {known.std():.6g} {unit}".strip() if len(known) else "empty"
        )
        rows.append((name, f"{spread}; {len(column) - len(known):,} missing"))
    print(path.name)
    _show(rows + [("note", note) for note in log.notes])


def _show(rows: list[tuple[str, str]]) -> None:
    for name, text in rows:
        print(f"  {name:14} {as_flags(text)}", flush=True)
