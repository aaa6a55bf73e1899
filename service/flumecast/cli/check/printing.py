"""What `flumecast check` prints."""

from rich.table import Table

from flumecast.analysis.checking import CalibrationProposal, ChannelFindings, LogFindings, Verdict
from flumecast.cli.common.terminal import console, table
from flumecast.errors import as_flags, listing
from flumecast.model import Model
from flumecast.model.estimates import in_words


def print_findings(model: Model, findings: LogFindings) -> None:
    """The channels beside their training figures, then the verdict."""
    console.print(_channel_table(findings.channels))
    statuses = ", ".join(f"{share:.1%} {in_words(status.name)}" for status, share in findings.statuses.items())
    console.print(f"{findings.n_samples:,} samples: {statuses}")
    if len(model.conditions) > 1:
        console.print(f"Condition: {model.conditions[findings.condition]}, in {findings.condition_share:.0%}.")
    for note in findings.notes:
        console.print(as_flags(note))
    console.print(_verdict_in_words(model, findings))
    if findings.has_wrong_times:
        console.print(
            "Give the unit of its times with --log-time-unit, or the rate of a log without any with --log-rate."
        )


def print_proposal(proposal: CalibrationProposal) -> None:
    """The corrections, and the probes that none explains."""
    if proposal.corrections:
        shown = table("channel", "offset", "gain", "rotation (degrees)")
        for probe in proposal.corrections:
            for name, offset, gain in zip(probe.channels, probe.offset, probe.gain, strict=True):
                shown.add_row(name, f"{offset:g}", f"{gain:g}", f"{probe.rotation:g}")
        console.print("\nProposed calibration, gain * turn(raw - offset):")
        console.print(shown)
    else:
        console.print("\nNo offset, gain or rotation is proposed.")
    if proposal.misplaced:
        verb = "seems" if len(proposal.misplaced) == 1 else "seem"
        console.print(f"{listing(proposal.misplaced)} {verb} misplaced or late: no calibration explains the readings.")


def _verdict_in_words(model: Model, findings: LogFindings) -> str:
    if findings.verdict is Verdict.NOT_READY:
        return f"Not ready: {'; '.join(findings.faults)}"
    if findings.verdict is Verdict.READY:
        return "Ready: probes and flow look as in training."
    unit = " frames" if model.time_unit is None else f" {model.time_unit}".rstrip()
    needed = float(f"{findings.needed_duration:.2g}")
    return (
        f"Too short to tell: no fault shows, but a log of {findings.duration:.3g}{unit} could hide a 30% gain error. "
        f"Record about {needed:,g}{unit}."
    )


def _channel_table(channels: list[ChannelFindings]) -> Table:
    shown = table("channel", "mean", "in training", "r.m.s.", "in training", "not used")
    for channel in channels:
        figures = (channel.mean, channel.training_mean, channel.rms, channel.training_rms)
        unused = ", ".join(f"{share:.1%} {in_words(health.name)}" for health, share in channel.unused.items())
        shown.add_row(channel.name, *(f"{figure:.4g}" for figure in figures), unused)
    return shown
