"""`flumecast train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from flumecast.cli.reading import with_log_options, with_read_options
from flumecast.cli.recipe_flags import with_recipe_flags
from flumecast.cli.terminal import console, table
from flumecast.instruments.options import LogOptions
from flumecast.model import Model
from flumecast.model.bundle.folder import PROBE_PICTURE, PROBE_TABLE
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.recipe import make_recipe
from flumecast_offline.training import train

LISTED_CHANNELS = 60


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
    flags: dict[str, Any],
    read: ReadOptions,
    log: LogOptions,
) -> None:
    """Learn a flow, place the probes and write a model."""
    tables = {"read": read.model_dump(exclude_unset=True), "log": log.model_dump(exclude_unset=True)}
    chosen = make_recipe(recipe, flags | tables)
    recordings = open_recordings(data, chosen.read)
    for recording in recordings:
        components, (_, ny, nx) = ", ".join(recording.grid.components), recording.grid.shape
        console.print(
            f"{recording.name}: {len(recording):,} frames of {components} on {ny} x {nx} points.",
            *recording.notes,
            sep="\n",
        )
    model = train(recordings, chosen, output, scratch, scheduler, say=console.print)
    console.print(
        _summary(model), _scores(model), "\nWhere to put the probes, in feed order:", _channels(model), sep=""
    )
    console.print(f"\nWrote {output}, with {PROBE_TABLE} and {PROBE_PICTURE}.")
    console.print(f"Next: flumecast serve {shlex.quote(str(output.parent))}")


def _summary(model: Model) -> str:
    manifest, lags = model.manifest, model.manifest.memory.lags
    stages = [f"{manifest.method} on {manifest.n_modes} {manifest.basis} modes", f"{len(model.channels)} channels"]
    if len(lags) > 1:
        unit = "frames" if model.time_unit is None else model.time_unit
        stages.append(f"{len(lags)} samples from the last {lags[-1]:.4g} {unit}".strip())
    if manifest.network_tolerance or manifest.refine:
        stages.append("a network")
    held_out, noise = (manifest.provenance[key][0] for key in ("held_out", "noise"))  # type: ignore[index]
    probes = "the logged signals" if manifest.placement == "logged" else f"probe noise {noise:.3g}"
    return (
        f"\nModel: {'; '.join(stages)}.\n"
        f"Scores on the last {held_out} frames, with {probes}.\n"
        "They are from before the weights and the band were refitted on all frames."
    )


def _scores(model: Model) -> Table:
    several, memory = len(model.conditions) > 1, len(model.manifest.memory.lags) > 1
    columns = {"error": "error", "correlation": "correlation", "limit": f"{model.manifest.basis.upper()} limit"}
    columns |= {"instant_error": "without history"} if memory else {}
    shown = table("component", *columns.values(), "in 95% band")
    for condition, scores in model.manifest.scores.items():
        for component, score in scores.items():
            figures = (f"{getattr(score, name):.3f}" for name in columns)
            shown.add_row(f"{condition}: {component}" if several else component, *figures, f"{score.coverage:.1%}")
    return shown


def _channels(model: Model) -> Table:
    unit = f" ({model.grid.length_unit})" if model.grid.length_unit else ""
    shown = table("channel", "measures", f"x{unit}", f"y{unit}")
    for channel in model.channels[:LISTED_CHANNELS]:
        turned = f", turned {channel.angle:g} degrees" if channel.angle else ""
        shown.add_row(
            channel.name, channel.component + turned, *("" if a is None else f"{a:g}" for a in (channel.x, channel.y))
        )
    if len(model.channels) > LISTED_CHANNELS:
        shown.add_row(f"{len(model.channels) - LISTED_CHANNELS} more in {PROBE_TABLE}")
    return shown
