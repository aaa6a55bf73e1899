"""`flumecast train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from flumecast.cli.common.files import Overwrite
from flumecast.cli.common.flags import with_log_options, with_read_options
from flumecast.cli.common.recipe_flags import with_recipe_flags
from flumecast.cli.common.terminal import command_line, console, table
from flumecast.cli.train.budget import budget_report
from flumecast.cli.train.probes import channel_table, describe_kinds
from flumecast.errors import as_flags
from flumecast.field_options import ReadOptions
from flumecast.instruments.options import LogOptions
from flumecast.model import Manifest, Role
from flumecast.model.bundle.folder import PROBE_PICTURE, PROBE_TABLE
from flumecast.model.description import describe_stages
from flumecast_offline.export.probe_layout import has_kinds
from flumecast_offline.training import train


@with_log_options
@with_read_options
@with_recipe_flags()
def command(
    data: Annotated[list[Path], typer.Argument(help="PIV files or folders.", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's folder; its name is the model's.")],
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of these options; flags override it.")] = None,
    *,
    scratch: Annotated[Path | None, typer.Option(help="Where a copy of the frames may go meanwhile.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler, for the passes over the frames.")] = None,
    overwrite: Overwrite = False,
    flags: dict[str, Any],
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Learn a flow, place the probes and write a model."""
    manifest = train(
        data,
        recipe,
        output,
        scratch=scratch,
        scheduler=scheduler,
        overwrite=overwrite,
        say=lambda note: console.print(as_flags(note)),
        read=read.model_dump(exclude_unset=True),
        log=log.model_dump(exclude_unset=True),
        **flags,
    ).manifest
    console.print(_summary(manifest))
    console.print(_scores(manifest))
    if manifest.fitted_outputs:
        console.print(_output_scores(manifest))
    console.print("\nWhere to put the probes, in feed order:")
    console.print(channel_table(manifest))
    if has_kinds(manifest.channels):
        console.print("\nThe instruments were taken to be:", *describe_kinds(manifest), sep="\n")
    if isinstance(budget := manifest.provenance.get("budget"), dict):
        for part in budget_report(manifest, budget):
            console.print(part)
    console.print(f"\nWrote {output}, with {PROBE_TABLE} and {PROBE_PICTURE}.")
    console.print(f"Next: {command_line(['flumecast', 'serve', str(output.parent)])}")


def _summary(manifest: Manifest) -> str:
    provenance: dict[str, Any] = manifest.provenance
    probes = "the logged signals" if manifest.columns(Role.LOGGED) else f"probe noise {provenance['noise'][0]:.3g}"
    if has_kinds(manifest.channels):
        probes = "the described instruments"
    return (
        f"\nModel: {describe_stages(manifest)}.\n"
        f"Scores on the last {provenance['held_out'][0]} frames, with {probes}.\n"
        "They are from before the weights and the band were refitted on all frames."
    )


def _scores(manifest: Manifest) -> Table:
    headings = {"error": "error", "correlation": "correlation", "limit": f"{manifest.basis.upper()} limit"}
    if manifest.memory.has_history:
        headings["instant_error"] = "without history"
    shown = table("component", *headings.values(), "in 95% band")
    for condition, scores in manifest.scores.items():
        for component, score in scores.items():
            label = f"{condition}: {component}" if len(manifest.conditions) > 1 else component
            figures = [f"{getattr(score, name):.3f}" for name in headings]
            shown.add_row(label, *figures, f"{score.coverage:.1%}")
    return shown


def _output_scores(manifest: Manifest) -> Table:
    shown = table("output", "error", "correlation", "r.m.s. error", "in 95% band")
    units = {output.name: output.unit for output in manifest.outputs}
    for condition, scores in manifest.output_scores.items():
        for name, score in scores.items():
            label = f"{condition}: {name}" if len(manifest.conditions) > 1 else name
            size = f"{score.rms_error:.3g} {units[name]}".strip()
            shown.add_row(label, f"{score.error:.3f}", f"{score.correlation:.3f}", size, f"{score.coverage:.1%}")
    return shown
