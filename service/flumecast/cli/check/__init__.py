"""`flumecast check`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from flumecast.cli.check.findings import ChannelFindings, LogFindings, judge
from flumecast.cli.common.files import Overwrite, input_files, read_calibration
from flumecast.cli.common.flags import with_log_options
from flumecast.cli.common.terminal import console, table, tell
from flumecast.errors import FlumecastError
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import read_samples
from flumecast.model import Calibration, Model, load
from flumecast.model.estimates import in_words
from flumecast.model.trust.calibrating import propose_calibration
from flumecast.outputs.drafts import new_files
from flumecast.outputs.guard import OutputGuard


@with_log_options
def command(
    model_folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model's folder.")],
    logs: Annotated[list[Path], typer.Argument(help="A short recording of the probes. Several are merged by time.")],
    calibrate: Annotated[bool, typer.Option("--calibrate", help="Propose offsets, gains and rotations.")] = False,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save them.")] = Path("calibration.json"),
    calibration: Annotated[Path | None, typer.Option(help="Check the log with this calibration applied.")] = None,
    *,
    overwrite: Overwrite = False,
    log: LogOptions,
) -> None:
    """Test a short probe log against a model. Exits with 1 unless the probes and the flow look as in training."""
    model = load(model_folder)
    if calibrate:
        guard = OutputGuard(input_files(model, calibration, *logs), overwrite)
        guard.require_file(output, (".json",), _is_calibration)
    t, raw, notes = read_samples(logs, model.channels, model.rate, model.time_unit, log)
    for note in notes:
        tell(note)
    samples = raw
    if correction := read_calibration(calibration):
        correction.require(model.channels)
        samples = correction.apply(raw)
    findings = judge(model, samples, t)
    _print_findings(model, findings)

    if calibrate:
        proposal = propose_calibration(model.manifest, model.runtime.conditions[findings.condition].inputs, raw, t)
        console.print("\nProposed calibration, gain * turn(raw - offset):")
        console.print(_calibration_table(proposal))
        console.print("\nWith it:")
        findings = judge(model, proposal.apply(raw), t)
        _print_findings(model, findings)
        with new_files([output]) as (draft,):
            draft.write_text(proposal.model_dump_json(indent=1), "utf-8")
        console.print(f"Wrote {output}. It assumes the flow was as in training; use it with --calibration {output}.")
    raise typer.Exit(1 if findings.faults else 0)


def _is_calibration(path: Path) -> bool:
    with suppress(FlumecastError):
        return read_calibration(path) is not None
    return False


def _print_findings(model: Model, findings: LogFindings) -> None:
    console.print(_channel_table(findings.channels))
    statuses = ", ".join(f"{share:.1%} {in_words(status.name)}" for status, share in findings.statuses.items())
    console.print(f"{findings.n_samples:,} samples: {statuses}")
    if len(model.conditions) > 1:
        console.print(f"Condition: {model.conditions[findings.condition]}, in {findings.condition_share:.0%}.")
    if findings.is_too_slow:
        console.print("The log is too slow for the model's memory; train with --probe-rate for this rate.")
    if findings.faults:
        console.print(f"Not ready: {'; '.join(findings.faults)}")
    else:
        console.print("Ready: probes and flow look as in training.")


def _channel_table(channels: list[ChannelFindings]) -> Table:
    shown = table("channel", "mean", "in training", "r.m.s.", "in training", "not used")
    for channel in channels:
        figures = (channel.mean, channel.training_mean, channel.rms, channel.training_rms)
        unused = ", ".join(f"{share:.1%} {in_words(health.name)}" for health, share in channel.unused.items())
        shown.add_row(channel.name, *(f"{figure:.4g}" for figure in figures), unused)
    return shown


def _calibration_table(calibration: Calibration) -> Table:
    shown = table("channel", "offset", "gain", "rotation (degrees)")
    for probe in calibration.probes:
        for name, offset, gain in zip(probe.channels, probe.offset, probe.gain, strict=True):
            shown.add_row(name, f"{offset:g}", f"{gain:g}", f"{probe.rotation:g}")
    return shown
