"""`flumecast study`."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from flumecast.cli.reading import with_read_options
from flumecast.cli.recipe_flags import with_recipe_flags
from flumecast.errors import FlumecastError
from flumecast_offline.probes.options import MOST_CHANNELS
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.report.page import destinations, short_name, write_report
from flumecast_offline.report.study.sections import study_report
from flumecast_offline.study.fewest import doubling
from flumecast_offline.study.sweep import run_study

MOST_BY_DEFAULT = 64
NOT_FOR_TRAIN = ("data", "output", "target_error", "probes", "channels")


@with_read_options
@with_recipe_flags("channels", "probes", "probe_log", "clock_offset", "condition", "freestream")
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
    channels: Annotated[str | None, typer.Option(metavar="N[,N...]", help="Count single numbers instead.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of `train`'s options; flags override it.")] = None,
    *,
    scratch: Annotated[Path | None, typer.Option(help="Where a copy of the frames may go meanwhile.")] = None,
    flags: dict[str, Any],
    read: ReadOptions,
) -> None:
    """Find how many probes you need, where, and with which method. Writes an HTML report and its tables as CSV."""
    if not 0 < target_error < 1:
        raise FlumecastError(f"--target-error is {target_error:g}; it must be above 0 and below 1, as in 0.3 for 30%.")
    given = {unit: _counts(unit, text) for unit, text in (("probes", probes), ("channels", channels)) if text}
    counts = {unit: ladder[-1] for unit, ladder in given.items()} or {"probes": MOST_BY_DEFAULT}
    chosen = make_recipe(recipe, flags | counts | {"read": read.model_dump(exclude_unset=True)})
    _require_one_placed_flow(chosen, recipe)
    name = short_name(data[0])
    output = output or Path(f"{name}.study.html")
    page, tables = destinations(output)
    recordings = open_recordings(data, chosen.read)
    ladder = next(iter(given.values()), doubling(MOST_BY_DEFAULT))
    study = run_study(recordings, chosen, ladder, target_error, scratch, lambda line: print(line, file=sys.stderr))
    count = f"--{study.bench.unit}", str(study.search.best.count)
    train = shlex.join(["flumecast", "train", *map(str, data), "-o", f"models/{name}", *count, *_given_flags(context)])
    notes = [f"{own.name}: {note}" for own in recordings for note in (f"{len(own):,} frames.", *own.notes)]
    report = study_report(study, ", ".join(Path(own.name).name for own in recordings), train, notes)
    write_report(report, output)
    print(*notes, *study.answer.flow.notes, f"\n{report.headline}.", *report.summary, sep="\n")
    print(f"\nWrote {page}, with its tables in {tables}.\nNext: {train}")


def _counts(unit: str, text: str) -> list[int]:
    counts = sorted({int(part) if re.fullmatch(r"\s*[0-9]{1,9}\s*", part) else 0 for part in text.split(",")})
    if not 1 <= counts[0] <= counts[-1] <= MOST_CHANNELS:
        raise FlumecastError(
            f"--{unit} is {text!r}; give a number from 1 to {MOST_CHANNELS}, or a list such as 4,8,16."
        )
    return counts if counts[1:] else doubling(counts[0])


def _require_one_placed_flow(recipe: Recipe, file: Path | None) -> None:
    if recipe.conditions or recipe.freestream:
        raise FlumecastError(f"A study is of one condition at one speed: take conditions and freestream out of {file}.")


def _given_flags(context: typer.Context) -> Iterator[str]:
    """The options of this call that `train` must be given too."""
    for option in context.command.params:
        value = context.params[str(option.name)]
        if option.name in NOT_FOR_TRAIN or value is None:
            continue
        if isinstance(value, bool):
            yield from option.opts[:value]
        else:
            yield from (f"{option.opts[0]}={item}" for item in (value if isinstance(value, list | tuple) else [value]))
