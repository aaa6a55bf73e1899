"""`flumecast study`."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from flumecast.analysis.pages.page import ReportFiles, short_name
from flumecast.cli.common.files import Overwrite
from flumecast.cli.common.flags import with_log_options, with_read_options
from flumecast.cli.common.recipe_flags import with_recipe_flags
from flumecast.cli.common.terminal import command_line
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.outputs.guard import OutputGuard
from flumecast_offline.data.recording import Recording, files_of
from flumecast_offline.options.files import read_toml
from flumecast_offline.probes.options import MOST_CHANNELS
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.recipe import make_recipe
from flumecast_offline.report.study.sections import STUDY, study_report
from flumecast_offline.study.fewest import doubling
from flumecast_offline.study.study import Study, run_study

MOST_BY_DEFAULT = 64  # probes, which makes a ladder of seven counts
# `train` lacks these, or gets other values.
NOT_FOR_TRAIN = ("data", "output", "overwrite", "target_error", "probes", "channels", "log_channels")


@with_log_options
@with_read_options
@with_recipe_flags("channels", "probes", "input", "plan", "predict", "aim", "no_interpolate")
def command(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(help="PIV files or folders.", show_default=False)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="NAME.html or a folder. Default: DATA.study.html, here.")
    ] = None,
    target_error: Annotated[float, typer.Option(help="R.m.s. error over r.m.s. fluctuation, between 0 and 1.")] = 0.5,
    probes: Annotated[
        str | None, typer.Option(metavar="N[,N...]", help=f"The most to try, or a list. Default: {MOST_BY_DEFAULT}.")
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="N[,N...]", help="Count single numbers instead, or a probe log's columns.")
    ] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of `train`'s options; flags override it.")] = None,
    *,
    scratch: Annotated[Path | None, typer.Option(help="Where a copy of the frames may go meanwhile.")] = None,
    overwrite: Overwrite = False,
    flags: dict[str, Any],
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Find how many probes you need, where, and with which method. Writes an HTML report and its tables as CSV."""
    if not 0 < target_error < 1:
        raise FlumecastError(f"--target-error is {target_error:g}; it must be above 0 and below 1, as in 0.3 for 30%.")
    ladders = {unit: _ladder(unit, text) for unit, text in (("probes", probes), ("channels", channels)) if text}
    ladders = ladders or {"probes": doubling(MOST_BY_DEFAULT)}
    largest_counts = {unit: ladder[-1] for unit, ladder in ladders.items()}
    tables = {"read": read.model_dump(exclude_unset=True), "log": log.model_dump(exclude_unset=True)}
    if len(ladders) > 1:
        raise FlumecastError("Give --channels or --probes, not both.")
    has_logs = flags.get("probe_logs") or (recipe and read_toml(recipe).get("probe_logs"))
    chosen = make_recipe(recipe, flags | tables | ({"probes": None} if has_logs else largest_counts))
    (ladder,) = ladders.values()
    files = ReportFiles(output or Path(f"{short_name(data[0])}.study.html"), STUDY)

    recordings = open_recordings(data, chosen.read)
    files.require_allowed(OutputGuard([*files_of(recordings), *chosen.probe_logs], overwrite))
    study = run_study(recordings, chosen, ladder, target_error, scratch=scratch, say=_show_progress)

    train_command = _train_command(context, data, study)
    data_name = ", ".join(Path(recording.name).name for recording in recordings)
    report = study_report(study, data_name, train_command, _reading_notes(recordings))
    files.write(report)
    print(*report.notes, f"\n{report.headline}.", *report.summary, sep="\n")
    print(f"\nWrote {files.page}, with its tables in {files.tables}.\nNext: {train_command}")


def _ladder(unit: str, text: str) -> list[int]:
    """The counts to try, ascending: those of a list, or doublings up to a single number."""
    parts = text.split(",")
    if not all(re.fullmatch(r"\s*[0-9]{1,9}\s*", part) and 1 <= int(part) <= MOST_CHANNELS for part in parts):
        raise FlumecastError(
            f"--{unit} is {text!r}; give a number from 1 to {MOST_CHANNELS}, or a list such as 4,8,16."
        )
    counts = sorted(set(map(int, parts)))
    return counts if len(counts) > 1 else doubling(counts[0])


def _show_progress(line: str) -> None:
    print(line, file=sys.stderr)


def _reading_notes(recordings: Sequence[Recording]) -> list[str]:
    notes = []
    for recording in recordings:
        notes.append(f"{recording.name}: {len(recording):,} frames.")
        notes += [f"{recording.name}: {note}" for note in recording.notes]
    return notes


def _train_command(context: typer.Context, data: Sequence[Path], study: Study) -> str:
    """The line that trains the study's answer."""
    folder = ["-o", f"models/{short_name(data[0])}"]
    count = [f"--{study.bench.unit}", str(study.search.best.count)]
    if columns := study.search.best.recipe.log_channels:
        count = [f"--log-channels={name}" for name in columns]
    return command_line(["flumecast", "train", *map(str, data), *folder, *count, *_flags_for_train(context)])


def _flags_for_train(context: typer.Context) -> Iterator[str]:
    """The options of this call that `train` must be given too."""
    for option in context.command.params:
        value = context.params[str(option.name)]
        if option.name in NOT_FOR_TRAIN or value is None or value is False:
            continue
        flag = option.opts[0]
        if value is True:
            yield flag
        elif isinstance(value, list | tuple):
            yield from (f"{flag}={item}" for item in value)
        else:
            yield f"{flag}={value}"
