"""`flumecast check`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.table import Table

from flumecast.arrays import Floats
from flumecast.cli.reading import read_calibration, require_new, tell, with_log_options
from flumecast.cli.terminal import console, table
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import read_samples
from flumecast.model import Calibration, Estimates, Health, Model, Status, load
from flumecast.model.trust.calibrating import propose_calibration
from flumecast.model.trust.causes import UNFAMILIAR

TOLERATED = 0.05  # of the frames out of range, or of a channel's values rejected


@with_log_options
def command(
    model_folder: Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model's folder.")],
    logs: Annotated[list[Path], typer.Argument(help="A short recording of the probes. Several are merged by time.")],
    calibrate: Annotated[bool, typer.Option("--calibrate", help="Propose offsets, gains and rotations.")] = False,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save them.")] = Path("calibration.json"),
    calibration: Annotated[Path | None, typer.Option(help="Check the log with this calibration applied.")] = None,
    *,
    log: LogOptions,
) -> None:
    """Test a short probe log against a model. Exits with 1 unless the probes and the flow look as in training."""
    model = load(model_folder)
    t, raw, notes = read_samples(logs, model.channels, model.rate, model.time_unit, log)
    for note in notes:
        tell(note)
    if given := read_calibration(calibration):
        given.require(model.channels)
    passed, condition = _report(model, given.apply(raw) if given else raw, t)
    if calibrate:
        require_new(output, logs)
        proposal = propose_calibration(model.manifest, model.runtime.conditions[condition].inputs, raw, t)
        console.print("\nProposed calibration, gain * turn(raw - offset):", _proposal(proposal), "\nWith it:", sep="")
        passed, _ = _report(model, proposal.apply(raw), t)
        output.write_text(proposal.model_dump_json(indent=1))
        console.print(f"Wrote {output}. It assumes the flow was as in training; use it with --calibration {output}.")
    raise typer.Exit(0 if passed else 1)


def _report(model: Model, samples: Floats, t: Floats) -> tuple[bool, int]:
    """Prints the findings; returns whether they pass, and the commonest condition."""
    frames = model.estimate(samples, t)
    condition = int(np.bincount(frames.condition).argmax())
    console.print(_channels(model, samples, frames, condition))
    shares = {status.name.lower().replace("_", " "): np.mean(frames.status == status) for status in Status}
    console.print(f"{len(t):,} samples: " + ", ".join(f"{share:.1%} {name}" for name, share in shares.items() if share))
    if len(model.conditions) > 1:
        console.print(f"Condition: {model.conditions[condition]}, in {np.mean(frames.condition == condition):.0%}.")
    rejected, missing = (frames.health > Health.MISSING).mean(0), (frames.health == Health.MISSING).mean(0)
    faults = [
        f"{channel.name} is set aside or missing in {share:.0%} of the samples"
        for channel, share, bad in zip(model.channels, rejected + missing, rejected, strict=True)
        if bad > TOLERATED or share > 0.5
    ]
    if shares["out of range"] > TOLERATED:
        faults = [model.runtime.diagnose(samples, t, condition) or UNFAMILIAR]
    elif faults and (cause := model.runtime.diagnose(samples, t, condition)) not in ("", UNFAMILIAR):
        faults.append(cause)
    if np.ptp(t) < (settle := model.manifest.memory.settle):
        faults.append(f"the log lasts {np.ptp(t):.3g}, and the tests need {settle:.3g} or more")
    elif np.median(np.diff(t)) > model.manifest.memory.bridge and len(model.manifest.memory.lags) > 1:
        console.print("The log is too slow for the model's memory; train with --probe-rate for this rate.")
    console.print(f"Not ready: {'; '.join(faults)}" if faults else "Ready: probes and flow look as in training.")
    return not faults, condition


def _channels(model: Model, samples: Floats, frames: Estimates, condition: int) -> Table:
    known, values = model.runtime.conditions[condition].inputs, np.ma.masked_invalid(samples.astype(np.float64))
    shown = table("channel", "mean", "in training", "r.m.s.", "in training", "not used")
    figures = zip(
        values.mean(0).filled(np.nan), known.centre, values.std(0).filled(np.nan), known.deviation, strict=False
    )
    for channel, own, health in zip(model.channels, figures, frames.health.T, strict=False):
        shares = np.bincount(health, minlength=len(Health)) / len(health)
        faults = [f"{shares[fault]:.1%} {fault.name.lower()}" for fault in Health if fault and shares[fault]]
        shown.add_row(channel.name, *(f"{figure:.4g}" for figure in own), ", ".join(faults))
    return shown


def _proposal(calibration: Calibration) -> Table:
    shown = table("channel", "offset", "gain", "rotation (degrees)")
    for probe in calibration.probes:
        for name, offset, gain in zip(probe.channels, probe.offset, probe.gain, strict=True):
            shown.add_row(name, f"{offset:g}", f"{gain:g}", f"{probe.rotation:g}")
    return shown
